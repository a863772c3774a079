"""The compiled loop that finds the rows of a segment whose in-place distance may be within a limit.

A distance is a sum over pairs of a query vector and a stored one. Each pair starts as a bound from the sketches. For
the rows whose sum is within the limit, one pair after another is replaced by its exact distance, and a row is dropped
as soon as its sum is over. Most rows that the sketches let through are gone after one or two of their vectors are read.
"""

import numpy as np
from numba import boolean, float32, from_dtype, int64, njit, types, uint8

from regionseek.compiling import compiled, prefetch_bytes
from regionseek.search.kernels import gap_sum
from regionseek.search.methods import Metric
from regionseek.search.sieve import MOST_TERMS, PAIR
from regionseek.sketch.encoding import TILE

_WAITING_ROWS = 4 * TILE
_ROWS_AHEAD = 8
_MANHATTAN = int(Metric.FREQUENCY_MANHATTAN)


def _read_only(element: types.Type, dimensions: int) -> types.Array:
    return types.Array(element, dimensions, "C", readonly=True)


@njit(inline="always", fastmath=True, error_model="numpy")
def _bound_tile(
    codes: np.ndarray, pair: np.void, tile: int, offset: np.ndarray, step: np.ndarray, out: np.ndarray
) -> None:
    slot = pair["slot"]
    next_tile = np.int64(codes.ctypes.data) + slot * codes.strides[0] + (tile + 1) * codes.strides[1]
    for image in range(TILE):
        out[image] = 0
    # Four axes a pass, so that the running sums are loaded and stored a quarter as often.
    for axis in range(0, pair["axes"], 4):
        prefetch_bytes(next_tile + axis * TILE, 4 * TILE)
        q0, q1, q2, q3 = offset[axis], offset[axis + 1], offset[axis + 2], offset[axis + 3]
        s0, s1, s2, s3 = step[axis], step[axis + 1], step[axis + 2], step[axis + 3]
        for image in range(TILE):
            d0 = q0 - s0 * np.float32(codes[slot, tile, axis, image])
            d1 = q1 - s1 * np.float32(codes[slot, tile, axis + 1, image])
            d2 = q2 - s2 * np.float32(codes[slot, tile, axis + 2, image])
            d3 = q3 - s3 * np.float32(codes[slot, tile, axis + 3, image])
            out[image] += d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3
    factor, slack = pair["bound_factor"], pair["slack"]
    for image in range(TILE):
        out[image] = factor * max(np.sqrt(out[image]) - slack, np.float32(0))


@njit(inline="always", error_model="numpy")
def _tighten(
    stored: np.ndarray,
    pair: np.void,
    vectors: np.ndarray,
    place: int,
    rows: np.ndarray,
    totals: np.ndarray,
    bounds: np.ndarray,
    alive: np.ndarray,
    limit: float,
) -> int:
    """Replace one pair's bound by its distance. Moves what remains of `alive` to its front, and counts that."""
    slot, size, remaining = pair["slot"], stored.shape[2], 0
    first_byte = np.int64(stored.ctypes.data) + slot * size
    for position in range(min(_ROWS_AHEAD, len(alive))):
        prefetch_bytes(first_byte + rows[alive[position]] * stored.strides[0], size)
    for position in range(len(alive)):
        if position + _ROWS_AHEAD < len(alive):
            prefetch_bytes(first_byte + rows[alive[position + _ROWS_AHEAD]] * stored.strides[0], size)
        entry = alive[position]
        exact = np.float32(gap_sum(stored, rows[entry], slot, vectors, place, pair["metric"]))
        exact = exact if pair["metric"] == _MANHATTAN else np.sqrt(exact)
        totals[entry] += pair["exact_factor"] * exact - bounds[place, entry]
        alive[remaining] = entry
        remaining += totals[entry] <= limit
    return remaining


@compiled(
    types.Tuple((int64[::1], float32[::1]))(
        types.UniTuple(_read_only(uint8, 4), MOST_TERMS),
        types.UniTuple(_read_only(uint8, 3), MOST_TERMS),
        _read_only(from_dtype(PAIR), 1),
        _read_only(float32, 2),
        _read_only(float32, 2),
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
    tile_bounds, tile_totals = np.empty((len(pairs), TILE), np.float32), np.empty(TILE, np.float32)
    # Rows wait until there are enough of them to be fetched ahead of their turn.
    room = _WAITING_ROWS + TILE
    rows, totals, bounds = (
        np.empty(room, np.int64),
        np.empty(room, np.float32),
        np.empty((len(pairs), room), np.float32),
    )
    waiting = 0
    for first_row in range(start, stop, TILE):
        for image in range(TILE):
            tile_totals[image] = 0
        for place in range(len(pairs)):
            pair = pairs[place]
            _bound_tile(codes[pair["term"]], pair, first_row // TILE, offsets[place], steps[place], tile_bounds[place])
            for image in range(TILE):
                tile_totals[image] += tile_bounds[place, image]
        for image in range(min(TILE, stop - first_row)):
            if tile_totals[image] <= limit and allowed[first_row + image]:
                rows[waiting], totals[waiting] = first_row + image, tile_totals[image]
                for place in range(len(pairs)):
                    bounds[place, waiting] = tile_bounds[place, image]
                waiting += 1
        if waiting >= _WAITING_ROWS or first_row + TILE >= stop:
            alive = np.arange(waiting)
            for place in range(len(pairs)):
                pair = pairs[place]
                alive = alive[
                    : _tighten(stored[pair["term"]], pair, vectors, place, rows, totals, bounds, alive, limit)
                ]
            for entry in alive:
                found_rows[found], found_totals[found] = rows[entry], totals[entry]
                found += 1
            waiting = 0
    return found_rows[:found], found_totals[:found]
