"""Lower bounds on weighted distances from a query vector to a segment's images."""

import numpy as np

from regionseek.sketch.encoding import TILE, project
from regionseek.sketch.spaces import Space

AXES_A_PASS = 4
WIDEST_WHOLE_STEP = 128  # times a code, it fits 16 bits
# Axes whose spread is under this share of the widest add almost nothing to a bound, so a sweep does not read them.
NARROW_AXIS = 0.085
SAMPLED_TILES = 4


class Sketch:
    """The sketches of one space in one segment."""

    def __init__(self, space: Space, record: np.ndarray) -> None:
        self._space = space
        self.codes = record["codes"]
        self._window_codes = record["window_codes"]
        self._window_step = record["window_step"]
        self._axes = record["axes"].astype(np.float64)
        self._low = record["low"]
        self._step = record["step"]
        self.slack = float(record["slack"])
        spreads = self.codes[:, :: -(-self.codes.shape[1] // SAMPLED_TILES), :, ::8].std(axis=(0, 1, 3)) * self._step
        wide = np.flatnonzero(spreads >= NARROW_AXIS * spreads.max())
        # Any leading part of two sketches is no further apart than the whole of them.
        self.swept_axes = -(-(int(wide[-1]) + 1) // AXES_A_PASS) * AXES_A_PASS
        # The compiled sweep works in 16-bit integers. Steps are rounded down, which can only shorten a distance.
        self.unit = float(self._step[: self.swept_axes].max()) / WIDEST_WHOLE_STEP
        self.whole_steps = (self._step[: self.swept_axes] / np.float64(self.unit)).astype(np.int16)

    def places(self, vectors: np.ndarray) -> np.ndarray:
        """(n, swept axes): where stored vectors lie among the codes. Clipping brings them nearer to all."""
        sketches = project(self._space.values(vectors, np.float64), self._axes)
        return ((sketches - self._low) / self._step)[:, : self.swept_axes].clip(0, 255)

    def add_distances(self, vectors: np.ndarray, slots: np.ndarray, weight: float, start: int, out: np.ndarray) -> None:
        """Add to `out` (tiles, TILE) at most weight * the mean distance of `vectors` to the same slots.

        `start` is the row of out[0, 0], a multiple of TILE. This is the plain form of what `sift` starts with.
        """
        factor, step = weight / (len(slots) * self._space.family.scale), self._step[: self.swept_axes]
        for slot, offset in zip(slots, (self.places(vectors) * step).astype(np.float32), strict=True):
            gaps = self.codes[slot, start // TILE :][: len(out), : len(step)] * step[:, None] - offset[:, None]
            out += factor * np.maximum(np.sqrt(np.einsum("tai,tai->ti", gaps, gaps)) - self.slack, 0)

    def add_windows(self, vector: np.ndarray, windows: range, weight: float, start: int, out: np.ndarray) -> None:
        """Add to `out` (tiles, 36, TILE) at most weight * the distance between `vector` and these windows."""
        from regionseek.sketch.sweeps import sweep_windows

        sketch = project(self._space.values(vector.reshape(1, -1), np.float64), self._axes)[0]
        direction = sketch / max(float(np.linalg.norm(sketch)), 1)
        # Projections add up over a window's blocks. Remainders do not, so each window has its own.
        along = np.append(direction[:-1], 0)
        gains, constant = (along * self._step).astype(np.float32), along @ self._low + self.slack
        stored = self.codes, self._window_codes, self._window_step
        sweep_windows(*stored, start // TILE, np.array(windows), gains, constant, direction[-1] / 255, weight, out)
