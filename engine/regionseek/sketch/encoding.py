"""Fit the axes to a segment's vectors and store their sketches as bytes."""

import numpy as np

from regionseek.features.grid import WINDOW_PAIRS, WINDOWS
from regionseek.sketch.spaces import Space

TILE = 256  # images stored side by side, so that a sweep handles them with vector instructions
FITTED_VALUES = 2**21  # 8,192 histograms
CHUNK = 1024
# Share of a vector's length that covers float32 error, which the remainder's square root magnifies.
FLOAT_SLACK = 0.002


def record_type(space: Space, rows: int) -> np.dtype:
    """The sketch file is one record of this type."""
    tiles, size, windows = -(-rows // TILE), space.sketch_size, len(WINDOWS) if space.has_windows else 0
    return np.dtype(
        [
            ("codes", "u1", (space.slots, tiles, size, TILE)),  # a sketch value is low + step * code
            # A window's length is within [code, code + 1] * its step, and its remainder at most code / 255 of that.
            ("window_codes", "u1", (tiles, windows, 2, TILE)),
            ("axes", "<f4", (space.family.dimensions, size - 1)),
            ("low", "<f4", (size,)),
            ("step", "<f4", (size,)),
            ("window_step", "<f4", (windows,)),
            ("slack", "<f4"),  # no stored sketch is further than this from the true one
        ]
    )


def project(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(n, axes + 1) sketches of float vectors (n, dimensions)."""
    along = vectors @ axes
    remainder = np.einsum("nd,nd->n", vectors, vectors) - np.einsum("na,na->n", along, along)
    return np.column_stack([along, np.sqrt(np.maximum(remainder, 0))])


def encode(space: Space, vectors: np.ndarray) -> np.ndarray:
    """The sketch record of stored vectors (rows, slots, dimensions)."""
    rows, slots, _ = vectors.shape
    record = np.zeros((), record_type(space, rows))
    record["axes"] = _fit_axes(space, vectors)
    chunks = [slice(start, start + CHUNK) for start in range(0, rows, CHUNK)]

    sketches = np.empty((rows, slots, space.sketch_size), np.float32)
    lengths = np.empty((rows, len(record["window_step"])), np.float32)
    remainders = np.empty(lengths.shape, np.uint8)
    for chunk in chunks:
        values = space.values(vectors[chunk])
        sketches[chunk] = project(values.reshape(-1, space.family.dimensions), record["axes"]).reshape(
            len(values), slots, -1
        )
        if lengths.size:
            squared = _squared_window_lengths(values)
            outside = np.maximum(squared - _squared_window_lengths(sketches[chunk, :, :-1]), 0)
            lengths[chunk] = np.sqrt(squared)
            remainders[chunk] = np.ceil(255 * np.sqrt(outside / np.maximum(squared, 1))).clip(0, 255)

    flat = sketches.reshape(-1, space.sketch_size)
    low = record["low"] = flat.min(axis=0)
    step = record["step"] = np.maximum(flat.max(axis=0) - low, 1e-3) / 255
    record["window_step"] = np.maximum(lengths.max(axis=0), 1) / 255
    for chunk in chunks:
        codes = np.rint((sketches[chunk] - low) / step)
        error = _longest(codes * step + low - sketches[chunk]) + FLOAT_SLACK * _longest(sketches[chunk])
        record["slack"] = max(record["slack"], error)
        tiles = slice(chunk.start // TILE, chunk.stop // TILE)
        record["codes"][:, tiles] = _tiled(codes).transpose(2, 0, 3, 1)
        windows = np.stack([np.floor(lengths[chunk] / record["window_step"]), remainders[chunk]], axis=2)
        record["window_codes"][tiles] = _tiled(windows).transpose(0, 2, 3, 1)
    return record


def _fit_axes(space: Space, vectors: np.ndarray) -> np.ndarray:
    # Not centred, so that the same sketches also bound dot products, which windows need.
    flat = vectors.reshape(-1, space.family.dimensions)
    picks = np.random.default_rng(0).choice(len(flat), min(len(flat), FITTED_VALUES // flat.shape[1]), replace=False)
    sample = space.values(flat[picks])
    return np.linalg.eigh((sample.T @ sample).astype(np.float64))[1][:, : -space.sketch_size : -1]


def _squared_window_lengths(blocks: np.ndarray) -> np.ndarray:
    # NumPy hands a product with an array's own transpose to a routine that is slow on small matrices.
    products = blocks @ np.ascontiguousarray(blocks.transpose(0, 2, 1))
    return products.reshape(len(blocks), -1) @ WINDOW_PAIRS


def _longest(vectors: np.ndarray) -> float:
    return float(np.sqrt(np.einsum("nsa,nsa->ns", vectors, vectors).max()))


def _tiled(codes: np.ndarray) -> np.ndarray:
    padded = np.zeros((-(-len(codes) // TILE) * TILE, *codes.shape[1:]), np.uint8)
    padded[: len(codes)] = codes
    return padded.reshape(len(padded) // TILE, TILE, *codes.shape[1:])
