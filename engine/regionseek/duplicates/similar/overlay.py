"""Lay two pictures over each other, and see where their detail agrees, whatever their tone and colour."""

from dataclasses import dataclass

import cv2
import numpy as np

SIDE = 128  # at which pictures are compared
CELL = 8
FINE_BLUR, COARSE_BLUR = 0.8, 2.5
# A cell has detail if its band of frequencies has this much, in grey levels, and this share of the picture's usual.
LEAST_DETAIL, LEAST_SHARE_OF_USUAL = 1.0, 0.25
AGREEING, CONTRADICTING = 0.75, 0.4  # correlations
CENTRE_SPREAD = 0.35


@dataclass(frozen=True, eq=False)
class Overlay:
    """Arrays by cell of the frame."""

    frame: np.ndarray  # RGB pixels of the picture that lies mostly inside the other
    other: np.ndarray  # and of the other, brought into that frame
    shared: np.ndarray
    detailed: np.ndarray
    correlation: np.ndarray

    @property
    def agreeing(self) -> np.ndarray:
        return self.detailed & (self.correlation >= AGREEING)

    @property
    def contradicting(self) -> np.ndarray:
        return self.detailed & (self.correlation < CONTRADICTING)

    @property
    def agreement(self) -> float:
        """The share of the detail that agrees. The middle counts most, as captions and borders keep to the edges."""
        down, across = (np.exp(-((np.linspace(-0.5, 0.5, n) / CENTRE_SPREAD) ** 2) / 2) for n in self.shared.shape)
        weights = np.outer(down, across)
        return float(weights[self.agreeing].sum() / max(weights[self.detailed].sum(), 1e-9))

    @property
    def closeness(self) -> float:
        """The usual correlation where they agree: nearly 1 for one exposure, and less for two of one scene."""
        return float(np.median(self.correlation[self.agreeing]))

    @property
    def score(self) -> float:
        return float(np.clip(self.correlation[self.detailed], 0, 1).mean())


def overlay(inner: np.ndarray, outer: np.ndarray, transform: np.ndarray) -> Overlay:
    """`transform` takes the unit square of `inner` to that of `outer`."""
    shrink = min(1, SIDE / np.sqrt(inner.shape[0] * inner.shape[1]))
    columns, rows = (max(2, round(side * shrink / CELL)) for side in inner.shape[1::-1])
    frame, other, inside = brought_together(inner, outer, transform, (columns * CELL, rows * CELL))

    def by_cell(plane: np.ndarray) -> np.ndarray:
        # With a little of the neighbouring cells, so that an edge between two counts for both.
        return cv2.resize(cv2.blur(plane, (CELL, CELL)), (columns, rows), interpolation=cv2.INTER_AREA)

    one, two = _band(frame), _band(other)
    shared = by_cell(inside.astype(np.float32)) > 0.99
    energies = [np.maximum(by_cell(band * band), 0) for band in (one, two)]
    least = [max(LEAST_DETAIL**2, LEAST_SHARE_OF_USUAL**2 * _usual(energy, shared)) for energy in energies]
    detailed = shared & ((energies[0] > least[0]) | (energies[1] > least[1]))
    correlation = by_cell(one * two) / np.sqrt(np.maximum(energies[0] * energies[1], 1e-3))
    return Overlay(frame, other, shared, detailed, correlation)


def brought_together(
    inner: np.ndarray, outer: np.ndarray, transform: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both in the frame of `inner` at this size, and a mask of where `outer` reaches."""
    # Warping does not average, so `outer` is first shrunk to about the size that it has in the frame.
    steps = np.abs(transform[:2, :2] / transform[2, 2] / size).sum(axis=1)
    shrunk = np.clip(np.rint(1.25 / steps), 1, outer.shape[1::-1]).astype(int).tolist()
    outer = cv2.resize(outer, shrunk, interpolation=cv2.INTER_AREA)
    in_pixels = _to_pixels(shrunk) @ transform @ np.linalg.inv(_to_pixels(size))
    backwards = cv2.WARP_INVERSE_MAP
    other = cv2.warpPerspective(outer, in_pixels, size, None, cv2.INTER_LINEAR | backwards, cv2.BORDER_REPLICATE)
    inside = cv2.warpPerspective(np.ones(shrunk[::-1], np.uint8), in_pixels, size, None, cv2.INTER_NEAREST | backwards)
    return cv2.resize(inner, size, interpolation=cv2.INTER_AREA), other, inside


def _to_pixels(size: tuple[int, int] | list[int]) -> np.ndarray:
    """From the unit square to OpenCV's places, which are the centres of pixels."""
    return np.array([[size[0], 0, -0.5], [0, size[1], -0.5], [0, 0, 1]])


def _band(pixels: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (5, 5), FINE_BLUR) - cv2.GaussianBlur(grey, (13, 13), COARSE_BLUR)


def _usual(energy: np.ndarray, shared: np.ndarray) -> float:
    return float(np.sqrt(energy[shared]).mean() ** 2) if shared.any() else 0
