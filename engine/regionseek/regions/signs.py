"""A FAISS flat index of one bit for each leading value of a region's vector. It nominates regions."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np

from regionseek.threads import one_faiss_thread

BITS = 128  # a whitened vector's first axes say the most, and half of them are scanned in about half the time


def _signs(vectors: np.ndarray) -> np.ndarray:
    return np.packbits(vectors[:, :BITS] > 0, axis=-1)


def write(batches: Iterable[np.ndarray], dimensions: int, file: BinaryIO) -> None:
    import faiss

    index = faiss.IndexBinaryFlat(min(dimensions, BITS))
    for vectors in batches:
        index.add(_signs(vectors))
    faiss.write_index_binary(index, faiss.PyCallbackIOWriter(file.write))


def nearest(buffer: Any, query: np.ndarray, count: int, allowed: np.ndarray | None) -> np.ndarray:
    """The `count` allowed regions whose signs agree most with the query's. None allows all."""
    import faiss

    data = np.frombuffer(buffer, np.uint8)
    index = faiss.read_index_binary(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size))
    bitmap = None if allowed is None else np.packbits(allowed, bitorder="little")
    parameters = None if bitmap is None else faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
    with one_faiss_thread():
        _, found = index.search(_signs(query[None]), max(1, min(count, index.ntotal)), params=parameters)
    return found[found >= 0]
