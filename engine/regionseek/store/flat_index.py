"""FAISS flat indexes: the mapped copy of a segment's vectors."""

from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from regionseek.features.family import GridFamily
from regionseek.threads import one_faiss_thread


def new_index(family: GridFamily, count: int) -> tuple[Any, np.ndarray]:
    """An index with room for `count` vectors, and a view to fill it through, valid while the index lives."""
    import faiss

    if family.dtype == "uint8":
        index = faiss.IndexScalarQuantizer(family.dimensions, faiss.ScalarQuantizer.QT_8bit_direct)
    else:
        index = faiss.IndexFlatL2(family.dimensions)
    index.codes.resize(count * index.code_size)
    index.ntotal = count
    return index, faiss.rev_swig_ptr(index.codes.data(), count * index.code_size).view(family.dtype)


def write_index(index: Any, file: BinaryIO) -> None:
    import faiss

    faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


def stored_vectors(buffer: pa.Buffer, family: GridFamily, rows: int, slots: int) -> np.ndarray:
    """The vectors in place, as (rows, slots, dimensions). A flat index ends with them, so FAISS is not needed."""
    size = rows * slots * family.dimensions * np.dtype(family.dtype).itemsize
    return np.frombuffer(buffer, family.dtype, offset=buffer.size - size).reshape(rows, slots, family.dimensions)


def nearest(buffer: pa.Buffer, query: np.ndarray, count: int, allowed: np.ndarray) -> np.ndarray:
    """Positions of the `count` nearest allowed vectors."""
    import faiss

    data = np.frombuffer(buffer, np.uint8)
    index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size))
    index.ntotal = len(allowed)
    bitmap = np.packbits(allowed, bitorder="little")
    parameters = None if allowed.all() else faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
    with one_faiss_thread():
        _, found = index.search(query.reshape(1, -1).astype("f4"), min(count, len(allowed)), params=parameters)
    return found[found >= 0]
