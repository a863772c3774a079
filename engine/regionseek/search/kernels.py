"""The compiled form of `sums`. Importing this loads Numba.

The casts keep the arithmetic narrow, so that it uses wide vector instructions. Arrays are indexed in full, because
each slice would cost more in reference counting than its sum does.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64, int64, njit, types, uint8
from numba.core import cgutils
from numba.extending import intrinsic

from regionseek.compiling import compiled
from regionseek.features.grid import BLOCKS, WINDOW_PAIRS
from regionseek.search.methods import Metric

_STORED = types.Array(uint8, 3, "C", readonly=True)
_QUERY = types.Array(uint8, 2, "C", readonly=True)
_INDICES = types.Array(int64, 1, "C", readonly=True)
_CACHE_LINE = 64
_ROWS_AHEAD = 6
_EUCLIDEAN, _FREQUENCY_EUCLIDEAN = int(Metric.EUCLIDEAN), int(Metric.FREQUENCY_EUCLIDEAN)


@intrinsic
def _prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.void(address), generate


@njit(inline="always")
def _fetch(address: int, size: int) -> None:
    """Rows that survive the bound are scattered, so the processor cannot guess the next."""
    for offset in range(0, size + _CACHE_LINE - 1, _CACHE_LINE):
        _prefetch(address + offset)


@njit(inline="always")
def _frequency_gap(first: int, second: int) -> np.int32:
    return np.int32(np.int32(first) * np.int32(first) - np.int32(second) * np.int32(second))


@compiled(float64[:, ::1](_STORED, _INDICES, _INDICES, _QUERY, int64))
def gap_sums(stored: np.ndarray, rows: np.ndarray, slots: np.ndarray, query: np.ndarray, metric: int) -> np.ndarray:
    sums = np.empty((len(slots), len(rows)))
    first, size = np.int64(stored.ctypes.data), stored.shape[2]
    for position in range(len(rows)):
        row, ahead = rows[position], rows[min(position + _ROWS_AHEAD, len(rows) - 1)]
        for place in range(len(slots)):
            slot, narrow, wide = slots[place], np.int32(0), np.int64(0)
            _fetch(first + (ahead * stored.shape[1] + slot) * size, size)
            if metric == _EUCLIDEAN:
                for i in range(size):
                    gap = np.int32(np.int16(np.int16(query[place, i]) - np.int16(stored[row, slot, i])))
                    narrow = np.int32(narrow + gap * gap)
            elif metric == _FREQUENCY_EUCLIDEAN:
                for i in range(size):
                    gap = _frequency_gap(query[place, i], stored[row, slot, i])
                    wide += np.int64(gap) * np.int64(gap)
            else:
                for i in range(size):
                    narrow = np.int32(narrow + abs(_frequency_gap(query[place, i], stored[row, slot, i])))
            sums[place, position] = narrow + wide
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
            _fetch(first + (ahead * BLOCKS + block) * size, size)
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
