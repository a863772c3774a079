"""Two bits for each value of a region's vector, and what they prove about its distance to a query.

A vector x is coded as y = low + step * codes, and the file keeps |x| and |x - y|. By Cauchy and Schwarz,
q.x <= q.y + |q| |x - y|, and so |q - x|^2 >= |q|^2 + |x|^2 - 2 (q.y + |q| |x - y|).

The file has `low` and `step` as float32, and then tiles of TILE regions, each a uint16 array (words + 2, TILE): eight
codes to a word, then |x| rounded down and |x - y| rounded up, both in 1 / LENGTH_STEPS.
"""

from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

TILE = 256
CODES_A_WORD = 8
TOP_CODE = 3
LENGTH_STEPS = 4
WORD_LIMIT = 2**16 - 1


class Codes(NamedTuple):
    low: np.ndarray
    step: np.ndarray
    tiles: np.ndarray  # (tiles, words + 2, TILE)


class CodeWeights(NamedTuple):
    """A query, prepared so that q.y <= unit * total + constant, where total is a sum in 16 bits.

    The total starts at `start`, and adds (word >> 2 * i) * factors[word's number, i] for each word and i. Each
    product drags in the word's higher codes, and the next factor takes them out again, so no code need be masked.
    """

    factors: np.ndarray  # uint16 (words, CODES_A_WORD)
    start: int
    unit: float
    constant: float
    query_square: int


def write(sample: np.ndarray, batches: Iterable[np.ndarray], file: BinaryIO) -> None:
    """`sample` places the levels, one deviation apart, which is best for normal values. Any levels give true bounds."""
    sample = sample if len(sample) else np.zeros((1, sample.shape[1]))
    step = np.maximum(sample.std(axis=0), 1).astype(np.float32)
    low = (sample.mean(axis=0) - step * TOP_CODE / 2).astype(np.float32)
    file.write(low.tobytes() + step.tobytes())

    waiting = np.empty((0, len(step) // CODES_A_WORD + 2), np.uint16)
    for vectors in batches:
        waiting = np.concatenate([waiting, _encoded(vectors, low, step)])
        full, waiting = np.split(waiting, [len(waiting) // TILE * TILE])
        file.write(full.reshape(-1, TILE, full.shape[1]).swapaxes(1, 2).tobytes())
    file.write(np.pad(waiting, ((0, -len(waiting) % TILE), (0, 0))).T.tobytes())


def _encoded(vectors: np.ndarray, low: np.ndarray, step: np.ndarray) -> np.ndarray:
    """uint16 (regions, words + 2)."""
    values = vectors.astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
    values -= low
    codes = np.rint(values / step).clip(0, TOP_CODE)
    values -= codes * step
    errors = np.sqrt(np.einsum("ij,ij->i", values, values))
    words = codes.reshape(-1, CODES_A_WORD) @ 4 ** np.arange(CODES_A_WORD, dtype=np.float32)
    # One step more than rounding needs covers every float32 error, here and in the sweep.
    lengths, errors = np.maximum(np.floor(lengths * LENGTH_STEPS) - 1, 0), np.ceil(errors * LENGTH_STEPS) + 1
    return np.column_stack([words.reshape(-1, len(step) // CODES_A_WORD), lengths, errors]).astype(np.uint16)


def read(buffer: Any, dimensions: int) -> Codes:
    low, step = levels = np.frombuffer(buffer, np.float32, 2 * dimensions).reshape(2, -1)
    tiles = np.frombuffer(buffer, np.uint16, offset=levels.nbytes)
    return Codes(low, step, tiles.reshape(-1, dimensions // CODES_A_WORD + 2, TILE))


def weigh(query: np.ndarray, codes: Codes) -> CodeWeights:
    wanted = query * codes.step.astype(np.float64)
    # As fine as it can be, if the total is to fit in a word whatever the codes.
    unit = max(float(np.abs(wanted).sum()), 1) / (WORD_LIMIT // TOP_CODE - len(query))
    weights = np.rint(wanted / unit).astype(np.int64)
    start = -TOP_CODE * int(weights[weights < 0].sum())
    rounding = TOP_CODE * np.maximum(wanted - unit * weights, 0).sum()
    constant = float(query @ codes.low.astype(np.float64) + rounding) - unit * start

    by_word = weights.reshape(-1, CODES_A_WORD)
    factors = by_word - 4 * np.pad(by_word[:, :-1], ((0, 0), (1, 0)))
    return CodeWeights(factors.astype(np.uint16), start, unit, constant, int(np.square(query, dtype=np.int64).sum()))
