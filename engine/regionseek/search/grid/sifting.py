"""The compiled loop that finds the rows of a segment whose in-place distance may be within a limit.

A distance is a sum over pairs of a query vector and a stored one. Each pair starts as a bound from the sketches. For
the rows whose sum is within the limit, one pair after another is replaced by its exact distance, and a row is dropped
as soon as its sum is over. Most rows that the sketches let through are gone after one or two of their vectors are read.
"""

import numpy as np
from numba import boolean, float32, from_dtype, int16, int64, njit, types, uint8

from regionseek.compiling import CACHE_LINE, compiled, prefetch, prefetch_bytes
from regionseek.search.grid.kernels import gap_sum
from regionseek.search.grid.sieve import MOST_TERMS, PAIR
from regionseek.search.methods import Metric
from regionseek.sketch.encoding import TILE

_RUN_ROWS = 32 * TILE  # their bounds stay in the processor's cache
_ROWS_AHEAD = 8
_MANHATTAN = int(Metric.FREQUENCY_MANHATTAN)


def _read_only(element: types.Type, dimensions: int) -> types.Array:
    return types.Array(element, dimensions, "C", readonly=True)


@njit(inline="always")
def _squared_gap(offset: int, step: int, code: int) -> np.uint16:
    """Over 2 ** 16 and rounded down. The casts keep it to four 16-bit vector instructions."""
    gap = np.int32(np.int16(offset - np.int16(step * np.int16(code))))
    return np.uint16(np.int32(gap * gap) >> 16)


@njit(fastmath=True, error_model="numpy")
def _add_bounds(
    codes: np.ndarray,
    pair: np.void,
    tiles: tuple[int, int],
    offsets: np.ndarray,
    steps: np.ndarray,
    bounds: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Set one pair's bounds for a run of tiles, and add them to the totals."""
    sums = np.empty(TILE, np.uint16)
    factor, unit, slack = pair["bound_factor"], pair["unit"] * np.float32(2**8), pair["slack"]
    slot = np.uint64(pair["slot"])
    for tile in range(np.uint64(tiles[0]), np.uint64(tiles[1])):
        next_tile = (
            np.int64(codes.ctypes.data) + pair["slot"] * codes.strides[0] + np.int64(tile + 1) * codes.strides[1]
        )
        for image in range(TILE):
            sums[image] = 0
        # Four axes a pass, so that the running sums are loaded and stored a quarter as often.
        for axis in range(0, pair["axes"], 4):
            for line in range(0, 4 * TILE, CACHE_LINE):
                prefetch(next_tile + axis * TILE + line)
            q0, q1, q2, q3 = offsets[axis], offsets[axis + 1], offsets[axis + 2], offsets[axis + 3]
            s0, s1, s2, s3 = steps[axis], steps[axis + 1], steps[axis + 2], steps[axis + 3]
            for image in range(TILE):
                # A sum that wraps around only gets smaller, and so is still a bound.
                sums[image] += (
                    _squared_gap(q0, s0, codes[slot, tile, axis, image])
                    + _squared_gap(q1, s1, codes[slot, tile, axis + 1, image])
                    + _squared_gap(q2, s2, codes[slot, tile, axis + 2, image])
                    + _squared_gap(q3, s3, codes[slot, tile, axis + 3, image])
                )
        first = np.uint64((np.int64(tile) - tiles[0]) * TILE)
        for image in range(np.uint64(TILE)):
            bound = factor * max(np.sqrt(np.float32(sums[image])) * unit - slack, np.float32(0))
            bounds[first + image] = bound
            totals[first + image] += bound


@njit(error_model="numpy")
def _tighten(
    stored: np.ndarray,
    pair: np.void,
    vectors: np.ndarray,
    place: int,
    first_row: int,
    totals: np.ndarray,
    bounds: np.ndarray,
    alive: np.ndarray,
    limit: float,
) -> int:
    """Replace one pair's bound by its distance. Moves what remains of `alive` to its front, and counts that."""
    slot, size, remaining = pair["slot"], stored.shape[2], 0
    first_byte = np.int64(stored.ctypes.data) + first_row * stored.strides[0] + slot * size
    for position in range(min(_ROWS_AHEAD, len(alive))):
        prefetch_bytes(first_byte + alive[position] * stored.strides[0], size)
    for position in range(len(alive)):
        if position + _ROWS_AHEAD < len(alive):
            prefetch_bytes(first_byte + alive[position + _ROWS_AHEAD] * stored.strides[0], size)
        image = alive[position]
        exact = np.float32(gap_sum(stored, first_row + image, slot, vectors, place, pair["metric"]))
        exact = exact if pair["metric"] == _MANHATTAN else np.sqrt(exact)
        totals[image] += pair["exact_factor"] * exact - bounds[image]
        alive[remaining] = image
        remaining += totals[image] <= limit
    return remaining


@compiled(
    types.Tuple((int64[::1], float32[::1]))(
        types.UniTuple(_read_only(uint8, 4), MOST_TERMS),
        types.UniTuple(_read_only(uint8, 3), MOST_TERMS),
        _read_only(from_dtype(PAIR), 1),
        _read_only(int16, 2),
        _read_only(int16, 2),
        _read_only(uint8, 2),
        _read_only(boolean, 1),
        int64,
        int64,
        float32,
    ),
    fastmath=True,  # the slack of the sketches and the margin of the limit cover the reordering
    error_model="numpy",
)
def sift(
    codes: tuple[np.ndarray, ...],
    stored: tuple[np.ndarray, ...],
    pairs: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    vectors: np.ndarray,
    allowed: np.ndarray,
    start: int,
    stop: int,
    limit: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The first two arguments are by term, and the next four by pair. Returns rows, and a bound for each."""
    found_rows, found_totals, found = np.empty(stop - start, np.int64), np.empty(stop - start, np.float32), 0
    bounds, totals = np.empty((len(pairs), _RUN_ROWS), np.float32), np.empty(_RUN_ROWS, np.float32)
    alive = np.empty(_RUN_ROWS, np.int64)
    for first_row in range(start, stop, _RUN_ROWS):
        rows = min(_RUN_ROWS, stop - first_row)
        tiles = first_row // TILE, (first_row + rows + TILE - 1) // TILE
        totals[:] = 0
        for place, pair in enumerate(pairs):
            _add_bounds(codes[pair["term"]], pair, tiles, offsets[place], steps[place], bounds[place], totals)
        count, passes = 0, allowed[first_row:]
        for image in range(rows):
            alive[count] = image
            count += (totals[image] <= limit) & passes[image]
        for place, pair in enumerate(pairs):
            count = _tighten(
                stored[pair["term"]], pair, vectors, place, first_row, totals, bounds[place], alive[:count], limit
            )
        for image in alive[:count]:
            found_rows[found], found_totals[found] = first_row + image, totals[image]
            found += 1
    return found_rows[:found], found_totals[:found]
