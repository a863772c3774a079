"""A FAISS flat index of one bit for each value of a region's vector. It nominates regions."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from regionseek.threads import one_faiss_thread


def _signs(vectors: np.ndarray) -> np.ndarray:
    return np.packbits(vectors > 0, axis=-1)


def write(batches: Iterable[np.ndarray], dimensions: int, file: BinaryIO) -> None:
    import faiss

    index = faiss.IndexBinaryFlat(dimensions)
    for vectors in batches:
        index.add(_signs(vectors))
    faiss.write_index_binary(index, faiss.PyCallbackIOWriter(file.write))


def nearest(buffer: Any, query: np.ndarray, count: int, allowed: np.ndarray) -> np.ndarray:
    """The `count` allowed regions whose signs agree most with the query's, among the first len(allowed)."""
    import faiss

    data = np.frombuffer(buffer, np.uint8)
    index = faiss.read_index_binary(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size))
    index.ntotal = len(allowed)
    bitmap = None if allowed.all() else np.packbits(allowed, bitorder="little")
    parameters = None if bitmap is None else faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
    with one_faiss_thread():
        _, found = index.search(_signs(query[None]), max(1, min(count, len(allowed))), params=parameters)
    return found[found >= 0]
