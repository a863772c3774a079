"""Lower bounds on weighted distances from a query vector to a segment's images."""

import numpy as np

from regionseek.features.family import GridFamily
from regionseek.sketch.encoding import TILE, project


class Sketch:
    """The sketches of one family and scope in one segment."""

    def __init__(self, family: GridFamily, record: np.ndarray) -> None:
        self._family = family
        self._codes = record["codes"]
        self._window_codes = record["window_codes"]
        self._window_step = record["window_step"]
        self._axes = record["axes"].astype(np.float64)
        self._low = record["low"]
        self._step = record["step"]
        self._slack = float(record["slack"])

    def _of_query(self, vectors: np.ndarray, weight: float) -> np.ndarray:
        sketches = project(np.subtract(vectors, self._family.zero, dtype=np.float64), self._axes)
        if weight < 0:  # the lower end of a negative term comes from the upper end of the distance
            sketches[:, -1] *= -1
        return sketches

    def add_distances(self, vectors: np.ndarray, slots: np.ndarray, weight: float, start: int, out: np.ndarray) -> None:
        """Add to `out` (tiles, TILE) at most weight * the mean distance of `vectors` to the same slots.

        `start` is the row of out[0, 0], a multiple of TILE.
        """
        from regionseek.sketch.sweeps import sweep_distances

        offsets = (self._of_query(vectors, weight) - self._low).astype(np.float32)
        factor = weight / (len(slots) * self._family.scale)
        slack = np.copysign(self._slack, weight)
        sweep_distances(self._codes, start // TILE, slots, offsets, self._step, slack, factor, out)

    def add_windows(self, vector: np.ndarray, windows: range, weight: float, start: int, out: np.ndarray) -> None:
        """Add to `out` (tiles, 36, TILE) at most weight * the distance between `vector` and these windows."""
        from regionseek.sketch.sweeps import sweep_windows

        sketch = self._of_query(vector.reshape(1, -1), abs(weight))[0]
        direction = sketch / max(float(np.linalg.norm(sketch)), 1)
        # Projections add up over a window's blocks. Remainders do not, so each window has its own.
        along = np.append(direction[:-1] * np.sign(weight), 0)
        gains, constant = (along * self._step).astype(np.float32), along @ self._low + self._slack
        stored = self._codes, self._window_codes, self._window_step
        sweep_windows(*stored, start // TILE, np.array(windows), gains, constant, direction[-1] / 255, weight, out)
