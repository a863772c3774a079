"""Make a segment's nominator by rounding its sketches to a few levels an axis."""

from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from regionseek.sketch.encoding import TILE
from regionseek.sketch.layouts import COLUMN_WIDTH, Field, Layout, fit_type
from regionseek.sketch.spaces import Space

LEVELS = 16
ROWS_A_BLOCK = 64  # of FAISS's interleaved codes; one query runs through these faster than through the default 32
FITTED_VECTORS = 4096
FITTING_ROUNDS = 8


def write_nominator(layout: Layout, sketches: Mapping[Space, np.ndarray], rows: int, file: BinaryIO) -> None:
    """From the sketch record of each of the layout's spaces, in order."""
    coded = [_code_field(field, *item, rows) for field, item in zip(layout.fields, sketches.items(), strict=True)]
    if layout.row_a_block:
        codes = np.concatenate([field.codes for field in coded], axis=2).reshape(rows * coded[0].codes.shape[1], -1)
        levels = np.concatenate([field.levels for field in coded])
    else:
        codes = np.hstack([field.codes.reshape(rows, -1) for field in coded])
        levels = np.concatenate([np.tile(field.levels, (field.codes.shape[1], 1, 1)) for field in coded])
    _write_index(codes, levels, file)
    file.writelines(field.fit.tobytes() for field in coded)


def _write_index(codes: np.ndarray, levels: np.ndarray, file: BinaryIO) -> None:
    import faiss

    columns = len(levels)
    plain = faiss.IndexPQ(columns * COLUMN_WIDTH, columns, 4, faiss.METRIC_INNER_PRODUCT)
    centroids = np.concatenate([levels, np.square(levels).sum(axis=2, keepdims=True)], axis=2)
    faiss.copy_array_to_vector(centroids.astype(np.float32).ravel(), plain.pq.centroids)
    plain.is_trained = True
    packed = np.ascontiguousarray(codes[:, ::2])
    packed[:, : columns // 2] |= codes[:, 1::2] << 4
    plain.add_sa_codes(packed)
    index: Any = faiss.IndexPQFastScan(plain, ROWS_A_BLOCK)
    faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))


class _CodedField(NamedTuple):
    codes: np.ndarray  # (rows, slots, columns), each under 16
    levels: np.ndarray  # (columns, 16, 2): the x and y that each code stands for
    fit: np.ndarray


def _code_field(field: Field, space: Space, sketches: np.ndarray, rows: int) -> _CodedField:
    stored, low, step = sketches["codes"], sketches["low"], sketches["step"]  # (slots, tiles, size, TILE)
    drawn = np.random.default_rng(0).integers(rows, size=min(rows, FITTED_VECTORS // space.slots))
    sample = stored[:, drawn // TILE, :, drawn % TILE].reshape(-1, len(step)) * step + low
    centre = np.append(sample[:, :-1].mean(axis=0), np.float32(0))  # the last value is a length already
    sample -= centre
    order = np.append(np.argsort(-sample[:, :-1].std(axis=0), kind="stable"), len(step) - 1)
    fit = np.zeros((), fit_type(space))
    fit["axes"], fit["centre"] = sketches["axes"][:, order[:-1]], centre[order]
    fit["spread"] = max(float(np.sqrt(np.square(sample).sum(axis=1).mean())), 1)

    codes = np.zeros((field.columns, space.slots, stored.shape[1], TILE), np.uint8)
    levels = np.zeros((field.columns, LEVELS, 2), np.float32)
    for position, axis in enumerate(order[: field.coded_axes]):
        is_fine = position < field.fine_axes
        pair, second = (0, 0) if is_fine else divmod(position - field.fine_axes, 2)
        column, count = min(position, field.fine_axes) + pair, LEVELS if is_fine else 4
        fitted = _fit_levels(sample[:, axis], count)
        by_byte = _nearest_level(fitted, np.arange(256) * step[axis] + low[axis] - centre[axis])
        codes[column] |= (by_byte << 2 * second).take(stored[:, :, axis])
        levels[column, :, second] = fitted[(np.arange(LEVELS) >> 2 * second) % count]

    rest = order[field.coded_axes :]
    levels[-1, :, 0] = _fit_levels(np.linalg.norm(sample[:, rest], axis=1), LEVELS)
    for slot, values in enumerate(stored):
        gaps = values[:, rest] * step[rest, None] + (low - centre)[rest, None]
        codes[-1, slot] = _nearest_level(levels[-1, :, 0], np.sqrt(np.einsum("tai,tai->ti", gaps, gaps)))
    return _CodedField(codes.reshape(field.columns, space.slots, -1)[:, :, :rows].T, levels, fit)


def _fit_levels(values: np.ndarray, count: int) -> np.ndarray:
    """Ascending levels that are near the values, by Lloyd's rule."""
    ordered = np.sort(values)
    sums = np.append(0, np.cumsum(ordered, dtype=np.float64))
    levels = ordered[(np.arange(count) * 2 + 1) * len(ordered) // (2 * count)].astype(np.float64)
    for _ in range(FITTING_ROUNDS):
        cuts = np.concatenate([[0], ordered.searchsorted((levels[1:] + levels[:-1]) / 2), [len(ordered)]])
        sizes = np.diff(cuts)
        levels = np.sort(np.where(sizes > 0, np.diff(sums[cuts]) / np.maximum(sizes, 1), levels))
    return levels


def _nearest_level(levels: np.ndarray, values: np.ndarray) -> np.ndarray:
    return sum((values > border for border in (levels[1:] + levels[:-1]) / 2), np.zeros(values.shape, np.uint8))
