"""Exact integer sums over stored bytes. Being exact, they are the same whichever way they are computed."""

from types import ModuleType

import numpy as np

from regionseek import warmup
from regionseek.features.grid import WINDOW_BLOCKS, WINDOW_PAIRS
from regionseek.search.methods import Metric


def _kernels(work: int) -> ModuleType | None:
    if not warmup.compiling_pays(work):
        return None
    from regionseek.search.grid import kernels

    return kernels


def gap_sums(stored: np.ndarray, rows: np.ndarray, slots: np.ndarray, query: np.ndarray, metric: Metric) -> np.ndarray:
    """(slots, rows): the sum of a metric's gaps between query[i] and stored[row, slots[i]]."""
    if kernels := _kernels(len(rows) * query.size):
        return kernels.gap_sums(stored, rows, slots, query, int(metric))
    ours, theirs = query[:, None].astype(np.int32), stored[rows, slots[:, None]].astype(np.int32)
    gaps = ours - theirs if metric == Metric.EUCLIDEAN else ours * ours - theirs * theirs
    if metric == Metric.FREQUENCY_MANHATTAN:
        return np.abs(gaps).sum(axis=2, dtype=np.float64)
    return np.einsum("srd,srd->sr", gaps, gaps, dtype=np.int64).astype(np.float64)


def window_products(stored: np.ndarray, rows: np.ndarray, zero: int, query: np.ndarray) -> np.ndarray:
    """(queries + 1, rows, 36): each window's dot product with each query vector, and last with itself."""
    if kernels := _kernels(len(rows) * stored[0].size):
        return kernels.window_products(stored, rows, zero, query)
    # float32 holds these integers exactly: no vector's squared length comes near 2 ** 24.
    blocks = np.subtract(stored[rows], zero, dtype=np.float32)
    with_query = np.einsum("rbd,qd->qrb", blocks, np.subtract(query, zero, dtype=np.float32))
    mutual = (blocks @ blocks.transpose(0, 2, 1)).reshape(1, len(rows), -1)
    return np.concatenate([with_query @ WINDOW_BLOCKS.T, mutual @ WINDOW_PAIRS])
