"""Compiled loops over tiles of sketches. Importing this loads Numba, which small indexes avoid."""

import numpy as np
from numba import float32, int64, types, uint8, void

from regionseek.compiling import CACHE_LINE, compiled, prefetch
from regionseek.features.grid import BLOCKS, WINDOW_BLOCKS
from regionseek.sketch.encoding import TILE

_CODES = types.Array(uint8, 4, "C", readonly=True)
_FLOATS = types.Array(float32, 1, "C", readonly=True)
# The slack that sketches carry also covers the reordering that fastmath allows.
_OPTIONS = {"fastmath": True, "error_model": "numpy"}
_COSINE_SLACK = 1e-5
_WINDOW_BLOCKS = WINDOW_BLOCKS.astype(np.float32)


@compiled(
    void(_CODES, _CODES, _FLOATS, int64, int64[::1], _FLOATS, float32, float32, float32, float32[:, :, ::1]), **_OPTIONS
)
def sweep_windows(
    codes: np.ndarray,
    window_codes: np.ndarray,
    window_step: np.ndarray,
    first_tile: int,
    windows: np.ndarray,
    gains: np.ndarray,
    constant: float,
    remainder_gain: float,
    weight: float,
    out: np.ndarray,
) -> None:
    """`gains` and `constant` turn a block's codes into an upper bound on its projected dot product."""
    dots = np.empty((BLOCKS, TILE), np.float32)
    # Arrays are indexed in full, because each slice would cost about as much as its loop.
    for tile in range(len(out)):
        stored = np.uint64(first_tile + tile)
        for block in range(BLOCKS):
            next_tile = (
                np.int64(codes.ctypes.data) + block * codes.strides[0] + (first_tile + tile + 1) * codes.strides[1]
            )
            for image in range(TILE):
                dots[block, image] = constant
            for axis in range(0, len(gains), 4):
                for line in range(0, 4 * TILE, CACHE_LINE):
                    prefetch(next_tile + axis * TILE + line)
                g0, g1, g2, g3 = gains[axis], gains[axis + 1], gains[axis + 2], gains[axis + 3]
                for image in range(TILE):
                    dots[block, image] += (
                        g0 * np.float32(codes[block, stored, axis, image])
                        + g1 * np.float32(codes[block, stored, axis + 1, image])
                        + g2 * np.float32(codes[block, stored, axis + 2, image])
                        + g3 * np.float32(codes[block, stored, axis + 3, image])
                    )
        next_windows = np.int64(window_codes.ctypes.data) + (first_tile + tile + 1) * window_codes.strides[0]
        for window in windows:
            for line in range(0, 2 * TILE, CACHE_LINE):
                prefetch(next_windows + window * 2 * TILE + line)
            step, held = window_step[window], _WINDOW_BLOCKS[window]
            for image in range(TILE):
                total = np.float32(0)
                for block in range(BLOCKS):
                    total += held[block] * dots[block, image]
                # The shortest possible window makes a positive quotient largest, and the longest a negative one.
                length = np.float32(window_codes[stored, window, 0, image]) + np.float32(total <= 0)
                along = total / max(length * step, np.float32(1e-6))
                cosine = along + remainder_gain * np.float32(window_codes[stored, window, 1, image])
                squared = np.float32(2) - np.float32(2) * (cosine + np.float32(_COSINE_SLACK))
                out[tile, window, image] += weight * np.sqrt(max(squared, np.float32(0)))
