"""Compiled loops over tiles of sketches. Importing this loads Numba, which small indexes avoid."""

import numpy as np
from numba import float32, int64, types, uint8, void

from regionseek.compiling import compiled
from regionseek.features.grid import BLOCKS, WINDOW_BLOCKS
from regionseek.sketch.encoding import TILE

_CODES = types.Array(uint8, 4, "C", readonly=True)
_FLOATS = types.Array(float32, 1, "C", readonly=True)
# The slack that sketches carry also covers the reordering that fastmath allows.
_OPTIONS = {"fastmath": True, "error_model": "numpy"}
_COSINE_SLACK = 1e-5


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
    total = np.empty(TILE, np.float32)
    for tile in range(len(out)):
        for block in range(BLOCKS):
            values, dot = codes[block, first_tile + tile], dots[block]
            dot[:] = constant
            for axis in range(0, len(gains), 4):
                g0, g1, g2, g3 = gains[axis], gains[axis + 1], gains[axis + 2], gains[axis + 3]
                v0, v1, v2, v3 = values[axis], values[axis + 1], values[axis + 2], values[axis + 3]
                for image in range(TILE):
                    first = g0 * np.float32(v0[image]) + g1 * np.float32(v1[image])
                    dot[image] += first + g2 * np.float32(v2[image]) + g3 * np.float32(v3[image])
        for window in windows:
            total[:] = 0
            for block in range(BLOCKS):
                if WINDOW_BLOCKS[window, block]:
                    dot = dots[block]
                    for image in range(TILE):
                        total[image] += dot[image]
            lengths, remainders = window_codes[first_tile + tile, window, 0], window_codes[first_tile + tile, window, 1]
            step, bounds = window_step[window], out[tile, window]
            for image in range(TILE):
                # The shortest possible window makes a positive quotient largest, and the longest a negative one.
                length = np.float32(lengths[image]) + (np.float32(0) if total[image] > 0 else np.float32(1))
                along = total[image] / max(length * step, np.float32(1e-6))
                cosine = min(along + remainder_gain * np.float32(remainders[image]), np.float32(1))
                squared = np.float32(2) - np.float32(2) * (cosine + np.float32(_COSINE_SLACK))
                bounds[image] += weight * np.sqrt(max(squared, np.float32(0)))
