"""The compiled loop that bounds every region, and measures those that survive. Importing this loads Numba.

The casts keep the arithmetic narrow, so that it uses wide vector instructions.
"""

import numpy as np
from numba import boolean, float32, int8, int64, njit, types, uint16, void

from regionseek.compiling import compiled, prefetch_bytes
from regionseek.regions.codes import LENGTH_STEPS, TILE, CodeWeights

WORDS_AHEAD = 8
SURVIVORS_AHEAD = 8


def survivors(tiles: np.ndarray, weights: CodeWeights, limit: int, first: int, end: int) -> np.ndarray:
    """The regions from `first` to `end` whose squared distance to the query may be `limit` or less."""
    needed = (weights.query_square - limit) / 2 - weights.constant
    found = np.empty(end - first + 1, np.int64)
    length = weights.query_square**0.5
    return found[
        : _find_survivors(tiles, weights.factors, weights.start, weights.unit, length, needed, first, end, found)
    ]


def _read_only(dtype: types.Type, dimensions: int = 1) -> types.Array:
    return types.Array(dtype, dimensions, "C", readonly=True)


@njit(inline="always")
def _from(word: int, code: int) -> np.uint16:
    return np.uint16(word >> np.uint16(2 * code))


@compiled(
    int64(_read_only(uint16, 3), _read_only(uint16, 2), uint16, float32, float32, float32, int64, int64, int64[::1]),
    fastmath=True,
)
def _find_survivors(
    tiles: np.ndarray,
    factors: np.ndarray,
    start: int,
    unit: float,
    query_length: float,
    needed: float,
    first: int,
    end: int,
    found: np.ndarray,
) -> int:
    """Lists the regions from `first` to `end` where unit * total + |q| |x - y| - |x|^2 / 2 reaches `needed`."""
    words = len(factors)
    error_gain, length_gain = np.float32(query_length / LENGTH_STEPS), np.float32(0.5 / LENGTH_STEPS**2)
    totals, passes = np.empty(TILE, np.uint16), np.empty(TILE, np.uint8)
    eights, count = passes.view(np.uint64), 0
    for tile in range(first // TILE, -(-end // TILE)):
        totals[:] = start
        for word in range(words):
            prefetch_bytes(tiles.ctypes.data + (tile * (words + 2) + word + WORDS_AHEAD) * 2 * TILE, 2 * TILE - 63)
            f0, f1, f2, f3 = factors[word, 0], factors[word, 1], factors[word, 2], factors[word, 3]
            f4, f5, f6, f7 = factors[word, 4], factors[word, 5], factors[word, 6], factors[word, 7]
            for place in range(TILE):
                codes = tiles[tile, word, place]
                low = codes * f0 + _from(codes, 1) * f1 + _from(codes, 2) * f2 + _from(codes, 3) * f3
                high = _from(codes, 4) * f4 + _from(codes, 5) * f5 + _from(codes, 6) * f6 + _from(codes, 7) * f7
                totals[place] += np.uint16(low + high)
        for place in range(TILE):
            length, error = np.float32(tiles[tile, words, place]), np.float32(tiles[tile, words + 1, place])
            reach = unit * np.float32(totals[place]) + error_gain * error - length_gain * length * length
            passes[place] = reach >= needed
        # Few pass, so eight are looked at in one go.
        for eight in range(TILE // 8):
            if eights[eight]:
                for place in range(8 * eight, 8 * eight + 8):
                    region = tile * TILE + place
                    found[count] = region
                    count += passes[place] & (first <= region) & (region < end)
    return count


@compiled(
    void(
        _read_only(int64),
        _read_only(int64),
        _read_only(boolean),
        _read_only(int8),
        _read_only(int64),
        int64,
        _read_only(int8),
        int64[::1],
    )
)
def measure(
    regions: np.ndarray,
    starts: np.ndarray,
    allowed: np.ndarray,
    data: np.ndarray,
    offsets: np.ndarray,
    row_size: int,
    query: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Lowers each allowed image's entry of `nearest` to the squared distance of any of these ascending regions.

    Image i has the regions from starts[i] on, and the vector of its first is at data[offsets[i]].
    """
    images, places = np.empty(len(regions), np.int64), np.empty(len(regions), np.int64)
    image, count = 0, 0
    for region in regions:
        while starts[image + 1] <= region:
            image += 1
        if allowed[image]:
            images[count], places[count] = image, offsets[image] + (region - starts[image]) * row_size
            count += 1
    for number in range(count):
        prefetch_bytes(data.ctypes.data + places[min(number + SURVIVORS_AHEAD, count - 1)], len(query))
        place, squared = np.uint64(places[number]), np.int32(0)
        for axis in range(np.uint64(len(query))):
            gap = np.int16(data[place + axis] - query[axis])
            squared = np.int32(squared + np.int32(gap) * np.int32(gap))
        nearest[images[number]] = min(nearest[images[number]], squared)
