"""Where an image's points are: extrema of the difference of Gaussians (Lowe, 2004), spread over the frame.

Lowe doubles the image to reach fine scales, which is three quarters of SIFT's work. Starting from less blur reaches
nearly the same scales at the image's own size.
"""

from typing import NamedTuple

import cv2
import numpy as np

LEVELS = 3  # in an octave
FIRST_BLUR = 1.1
CAMERA_BLUR = 0.5
SMALLEST_OCTAVE = 12
LEAST_CONTRAST = 0.6  # in grey levels: below this, extrema are JPEG's noise
LONGEST_RATIO = 12.0  # of the two curvatures; beyond it an extremum slides along an edge
BORDER = 3
CELLS = 64
CROWDING = 1.0
COARSENESS = 0.75

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_BLURS = FIRST_BLUR * 2 ** (np.arange(LEVELS + 3) / LEVELS)


class Extrema(NamedTuple):
    """`x`, `y` and `scale` are in pixels of the image, whose first pixel is centred on (0, 0)."""

    x: np.ndarray
    y: np.ndarray
    scale: np.ndarray
    contrast: np.ndarray  # positive for a dark spot, negative for a light one
    octave: np.ndarray
    level: np.ndarray

    def take(self, positions: np.ndarray) -> "Extrema":
        return Extrema(*(values[positions] for values in self))


def scale_space(grey: np.ndarray) -> list[np.ndarray]:
    """For each octave, float32 (LEVELS + 3, height, width): the image under more and more blur."""
    steps = np.sqrt(np.diff(_BLURS**2))
    first = _blurred(grey.astype(np.float32), float(np.sqrt(FIRST_BLUR**2 - CAMERA_BLUR**2)))
    octaves = []
    while min(first.shape) >= SMALLEST_OCTAVE:
        levels = np.empty((LEVELS + 3, *first.shape), np.float32)
        levels[0] = first
        for level, step in enumerate(steps):
            _blurred(levels[level], step, levels[level + 1])
        octaves.append(levels)
        first = levels[LEVELS, ::2, ::2]
    return octaves


def _blurred(image: np.ndarray, sigma: float, out: np.ndarray | None = None) -> np.ndarray:
    width = 2 * round(3.2 * sigma) + 1
    return cv2.GaussianBlur(image, (width, width), sigma, dst=out, borderType=cv2.BORDER_REPLICATE)


def find_extrema(octaves: list[np.ndarray]) -> Extrema:
    """Every extremum of at least one octave, placed between the samples by a quadratic fit."""
    found = [_peaks(levels[1:] - levels[:-1]) for levels in octaves]
    cubes, level, y, x = (np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True))
    octave = np.repeat(np.arange(len(found)), [len(peaks[1]) for peaks in found])

    centre, plane = cubes[1, 1, 1], cubes[1]
    dx, dy = (plane[1, 2] - plane[1, 0]) / 2, (plane[2, 1] - plane[0, 1]) / 2
    dxx, dyy = plane[1, 2] + plane[1, 0] - 2 * centre, plane[2, 1] + plane[0, 1] - 2 * centre
    dxy = (plane[2, 2] + plane[0, 0] - plane[2, 0] - plane[0, 2]) / 4
    finer, coarser = cubes[0, 1, 1], cubes[2, 1, 1]
    determinant = dxx * dyy - dxy**2
    with np.errstate(divide="ignore", invalid="ignore"):
        shift_x, shift_y = (dxy * dy - dyy * dx) / determinant, (dxy * dx - dxx * dy) / determinant
        shift_level = (finer - coarser) / (2 * (finer + coarser - 2 * centre))
        rounded = determinant * (LONGEST_RATIO + 1) ** 2 > (dxx + dyy) ** 2 * LONGEST_RATIO
        kept = rounded & (np.abs(shift_x) < 1.5) & (np.abs(shift_y) < 1.5) & (np.abs(shift_level) <= 1)
        step = 2.0**octave
        extrema = Extrema(
            x=(x + shift_x) * step,
            y=(y + shift_y) * step,
            scale=FIRST_BLUR * 2 ** ((level + shift_level) / LEVELS) * step,
            contrast=centre,
            octave=octave,
            level=level,
        )
    return extrema.take(np.flatnonzero(kept))


def _peaks(differences: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The samples that stand out from all 26 neighbours: those values (3, 3, 3, n), and each one's level, y and x."""
    _, height, width = differences.shape
    strength = np.abs(differences[1:-1]).reshape(-1, width)
    highest = strength >= np.maximum(cv2.dilate(strength, _NEIGHBOURS), LEAST_CONTRAST)
    inner = highest.reshape(LEVELS, height, width)
    inner[:, :BORDER] = inner[:, -BORDER:] = inner[:, :, :BORDER] = inner[:, :, -BORDER:] = False
    values, plane = differences.ravel(), height * width
    places = np.flatnonzero(highest) + plane
    # Most peaks of one level lose to the sample right above or below, which is cheaper to see than all 18.
    here = np.abs(values[places])
    places = places[(here > np.abs(values[places - plane])) & (here >= np.abs(values[places + plane]))]
    around = np.arange(-1, 2)
    offsets = (around[:, None, None] * plane + around[:, None] * width + around).reshape(27, 1)
    cubes = values[places + offsets]
    standing = (cubes * np.sign(cubes[13])).max(axis=0, initial=0) <= np.abs(cubes[13])
    level, y, x = np.unravel_index(places[standing], differences.shape)
    return cubes[:, standing].reshape(3, 3, 3, -1), level, y, x


def strongest(extrema: Extrema, shape: tuple[int, ...], count: int) -> Extrema:
    """The best `count`, best first. Each loses by the better ones near it, so text or leaves cannot take them all."""
    merit = np.abs(extrema.contrast) * extrema.scale**COARSENESS
    side = np.sqrt(shape[0] * shape[1] / CELLS)
    cell = (extrema.y // side * (shape[1] // side + 1) + extrema.x // side).astype(np.int64)
    order = np.lexsort((-merit, cell))
    better_in_cell = np.arange(len(order)) - np.searchsorted(cell[order], cell[order])
    merit = merit[order] / (1 + better_in_cell * CELLS / count) ** CROWDING
    return extrema.take(order[np.argsort(-merit, kind="stable")[:count]])
