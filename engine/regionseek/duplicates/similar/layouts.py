"""Whole pictures by their miniatures, whatever their tone, aspect ratio, mirroring and quarter turns.

This finds the versions that points are worst at: squeezed ones, and those of pictures with little detail.
"""

import numpy as np

from regionseek.duplicates.neighbours import near_pairs
from regionseek.features.miniature import LUMA_SIDE

LEAST_CORRELATION = 0.96
LEAST_SPREAD = 2  # grey levels; a flatter miniature has no layout
_LEVELS = 32  # to a standard deviation, in a layout's bytes
_SLOPE = np.linspace(-1, 1, LUMA_SIDE, dtype=np.float32)
_TRANSPOSE = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]])
_FLIP_X = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
_FLIP_Y = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])


class Layouts:
    def __init__(self, miniatures: np.ndarray) -> None:
        luma = miniatures[:, : LUMA_SIDE**2].astype(np.float32)
        luma -= luma.mean(axis=1, keepdims=True)
        luma /= np.maximum(luma.std(axis=1, keepdims=True), LEAST_SPREAD)
        luma = luma.reshape(-1, LUMA_SIDE, LUMA_SIDE)
        # Each is turned so that it is lighter to the right, and less so to the bottom.
        across, down = luma.sum(axis=1) @ _SLOPE, luma.sum(axis=2) @ _SLOPE
        self._moves = np.column_stack([across < 0, down < 0, np.abs(down) > np.abs(across)])
        flipped_x, flipped_y, transposed = self._moves.T
        luma[flipped_x] = luma[flipped_x, :, ::-1]
        luma[flipped_y] = luma[flipped_y, ::-1]
        luma[transposed] = luma[transposed].transpose(0, 2, 1)
        self._bytes = np.clip(128.5 + _LEVELS * luma, 0, 255).astype(np.uint8).reshape(len(luma), -1)
        self._radius = _LEVELS * LUMA_SIDE * np.sqrt(2 * (1 - LEAST_CORRELATION))

    def pairs(self) -> np.ndarray:
        """(pairs, 2) ranks."""
        return near_pairs(self._bytes, self._radius)

    def transform(self, source: int, target: int) -> np.ndarray | None:
        """From one picture's unit square to the other's, if their layouts agree."""
        if np.linalg.norm(self._bytes[source].astype(np.float32) - self._bytes[target]) > self._radius:
            return None
        return np.linalg.inv(self._turn(target)) @ self._turn(source)

    def _turn(self, rank: int) -> np.ndarray:
        turn = np.eye(3)
        for made, move in zip(self._moves[rank], (_FLIP_X, _FLIP_Y, _TRANSPOSE), strict=True):
            if made:
                turn = move @ turn
        return turn
