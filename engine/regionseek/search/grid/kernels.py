"""The compiled form of `sums`. Importing this loads Numba.

The casts keep the arithmetic narrow, so that it uses wide vector instructions. Arrays are indexed in full, because
each slice would cost more in reference counting than its sum does.
"""

import numpy as np
from numba import float64, int64, njit, types, uint8

from regionseek.compiling import compiled, prefetch_bytes
from regionseek.features.grid import BLOCKS, WINDOW_PAIRS
from regionseek.search.methods import Metric

_STORED = types.Array(uint8, 3, "C", readonly=True)
_QUERY = types.Array(uint8, 2, "C", readonly=True)
_INDICES = types.Array(int64, 1, "C", readonly=True)
_ROWS_AHEAD = 6
_EUCLIDEAN, _FREQUENCY_EUCLIDEAN = int(Metric.EUCLIDEAN), int(Metric.FREQUENCY_EUCLIDEAN)


@njit(inline="always")
def _frequency_gap(first: int, second: int) -> np.int32:
    return np.int32(np.int32(first) * np.int32(first) - np.int32(second) * np.int32(second))


@njit(inline="always")
def gap_sum(stored: np.ndarray, row: int, slot: int, query: np.ndarray, place: int, metric: int) -> int:
    narrow, wide = np.int32(0), np.int64(0)
    if metric == _EUCLIDEAN:
        for i in range(stored.shape[2]):
            gap = np.int32(np.int16(np.int16(query[place, i]) - np.int16(stored[row, slot, i])))
            narrow = np.int32(narrow + gap * gap)
    elif metric == _FREQUENCY_EUCLIDEAN:
        for i in range(stored.shape[2]):
            gap = _frequency_gap(query[place, i], stored[row, slot, i])
            wide += np.int64(gap) * np.int64(gap)
    else:
        for i in range(stored.shape[2]):
            narrow = np.int32(narrow + abs(_frequency_gap(query[place, i], stored[row, slot, i])))
    return narrow + wide  # type: ignore[return-value]


@compiled(float64[:, ::1](_STORED, _INDICES, _INDICES, _QUERY, int64))
def gap_sums(stored: np.ndarray, rows: np.ndarray, slots: np.ndarray, query: np.ndarray, metric: int) -> np.ndarray:
    sums = np.empty((len(slots), len(rows)))
    first, size = np.int64(stored.ctypes.data), stored.shape[2]
    for position in range(len(rows)):
        row, ahead = rows[position], rows[min(position + _ROWS_AHEAD, len(rows) - 1)]
        for place in range(len(slots)):
            prefetch_bytes(first + (ahead * stored.shape[1] + slots[place]) * size, size)
            sums[place, position] = gap_sum(stored, row, slots[place], query, place, metric)
    return sums


@compiled(float64[:, :, ::1](_STORED, _INDICES, int64, _QUERY))
def window_products(stored: np.ndarray, rows: np.ndarray, zero: int, query: np.ndarray) -> np.ndarray:
    windows, size = WINDOW_PAIRS.shape[1], stored.shape[2]
    products = np.zeros((len(query) + 1, len(rows), windows))
    vectors = np.empty((BLOCKS + len(query), size), np.int16)  # an image's blocks, then the query
    for vector in range(len(query)):
        for i in range(size):
            vectors[BLOCKS + vector, i] = query[vector, i] - zero
    first = np.int64(stored.ctypes.data)
    for position in range(len(rows)):
        row, ahead = rows[position], rows[min(position + 1, len(rows) - 1)]
        for block in range(BLOCKS):
            for i in range(size):
                vectors[block, i] = stored[row, block, i] - zero
        for block in range(BLOCKS):
            prefetch_bytes(first + (ahead * BLOCKS + block) * size, size)
            for other in range(block, len(vectors)):
                dot = np.int32(0)
                for i in range(size):
                    dot = np.int32(dot + np.int32(vectors[block, i]) * np.int32(vectors[other, i]))
                if other < BLOCKS:
                    target, pair, value = len(query), block * BLOCKS + other, float(dot) * (1 + (other != block))
                else:
                    target, pair, value = other - BLOCKS, block * BLOCKS + block, float(dot)
                for window in range(windows):
                    products[target, position, window] += value * WINDOW_PAIRS[pair, window]
    return products
