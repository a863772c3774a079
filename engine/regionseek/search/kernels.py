"""The compiled form of `sums`. Importing this loads Numba."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64, int64, njit, types, uint8
from numba.core import cgutils
from numba.extending import intrinsic

from regionseek.features.grid import BLOCKS, WINDOW_PAIRS
from regionseek.search.methods import Metric

_STORED = types.Array(uint8, 3, "C", readonly=True)
_QUERY = types.Array(uint8, 2, "C", readonly=True)
_INDICES = types.Array(int64, 1, "C", readonly=True)
_OPTIONS = {"nogil": True, "cache": True}
_CACHE_LINE = 64
_ROWS_AHEAD = 4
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
def _fetch(vector: np.ndarray) -> None:
    """Rows that survive the bound are scattered, so the processor cannot guess the next."""
    for offset in range(0, len(vector) + _CACHE_LINE - 1, _CACHE_LINE):
        _prefetch(vector.ctypes.data + offset)


# The casts keep the arithmetic narrow, which is what lets it use wide vector instructions.
@njit(inline="always")
def _gap_sum(ours: np.ndarray, theirs: np.ndarray, metric: int) -> float:
    narrow, wide = np.int32(0), np.int64(0)
    if metric == _EUCLIDEAN:
        for i in range(len(ours)):
            gap = np.int32(ours[i]) - np.int32(theirs[i])
            narrow = np.int32(narrow + gap * gap)
    elif metric == _FREQUENCY_EUCLIDEAN:
        for i in range(len(ours)):
            gap = np.int32(np.int32(ours[i]) * np.int32(ours[i]) - np.int32(theirs[i]) * np.int32(theirs[i]))
            wide += np.int64(gap) * np.int64(gap)
    else:
        for i in range(len(ours)):
            gap = np.int32(np.int32(ours[i]) * np.int32(ours[i]) - np.int32(theirs[i]) * np.int32(theirs[i]))
            narrow = np.int32(narrow + abs(gap))
    return float(narrow + wide)


@njit(float64[:, ::1](_STORED, _INDICES, _INDICES, _QUERY, int64), **_OPTIONS)
def gap_sums(stored: np.ndarray, rows: np.ndarray, slots: np.ndarray, query: np.ndarray, metric: int) -> np.ndarray:
    sums = np.empty((len(slots), len(rows)))
    for position in range(len(rows)):
        ahead = rows[min(position + _ROWS_AHEAD, len(rows) - 1)]
        for slot in range(len(slots)):
            _fetch(stored[ahead, slots[slot]])
            sums[slot, position] = _gap_sum(query[slot], stored[rows[position], slots[slot]], metric)
    return sums


@njit(inline="always")
def _dot(first: np.ndarray, second: np.ndarray) -> int:
    total = np.int32(0)
    for i in range(len(first)):
        total = np.int32(total + np.int32(first[i]) * np.int32(second[i]))
    return int(total)


@njit(inline="always")
def _add_scaled(totals: np.ndarray, value: float, counts: np.ndarray) -> None:
    for i in range(len(totals)):
        totals[i] += value * counts[i]


@njit(float64[:, :, ::1](_STORED, _INDICES, int64, _QUERY), **_OPTIONS)
def window_products(stored: np.ndarray, rows: np.ndarray, zero: int, query: np.ndarray) -> np.ndarray:
    products = np.zeros((len(query) + 1, len(rows), WINDOW_PAIRS.shape[1]))
    vectors = np.empty((BLOCKS + len(query), query.shape[1]), np.int16)
    for vector in range(len(query)):
        for i in range(query.shape[1]):
            vectors[BLOCKS + vector, i] = query[vector, i] - zero
    for position in range(len(rows)):
        ahead = rows[min(position + 1, len(rows) - 1)]
        for block in range(BLOCKS):
            _fetch(stored[ahead, block])
            source, target = stored[rows[position], block], vectors[block]
            for i in range(len(source)):
                target[i] = source[i] - zero
        for block in range(BLOCKS):
            for vector in range(len(query)):
                dot = _dot(vectors[block], vectors[BLOCKS + vector])
                _add_scaled(products[vector, position], dot, WINDOW_PAIRS[block * BLOCKS + block])
            for other in range(block, BLOCKS):
                dot = _dot(vectors[block], vectors[other]) * (1 if other == block else 2)
                _add_scaled(products[-1, position], dot, WINDOW_PAIRS[block * BLOCKS + other])
    return products
