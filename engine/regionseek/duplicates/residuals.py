"""Whether all that parts two aligned pictures is the noise of compression.

Compression leaves errors of about one size wherever a picture has detail. A changed digit leaves one place that is
worse than the rest. So each pair sets its own limit, from its own noise, and no cell of 8x8 pixels may pass it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

Place = tuple[float, float]  # in shares of the width and the height

CELL = 8
BAND_ROWS = 64 * CELL
# Wider than this blurs a stroke of small type away; narrower lets the ringing of JPEG through.
STROKE_BLUR = 0.7
# A cell with this contrast around it, in grey levels, has detail for compression to spoil.
DETAILED = 12
# The noise is read off below the worst cells, which may be the change that is sought.
WORST_CELLS, WORST_SHARE = 10, 0.02


@dataclass(frozen=True)
class Tolerance:
    """The limit is the least of three, in grey levels."""

    over_noise: tuple[float, float]  # a factor on the noise, and what is added
    over_typical: tuple[float, float]  # the same on a typical cell with detail, in case many cells have changed
    most: float
    doubling_contrast: float  # errors are twice as large at an edge of this contrast as on plain ground

    def limit(self, noise: float, typical: float) -> float:
        by_noise = self.over_noise[0] * noise + self.over_noise[1]
        return min(by_noise, self.over_typical[0] * typical + self.over_typical[1], self.most)


STROKES = Tolerance(over_noise=(1.7, 1.7), over_typical=(3.5, 4), most=17, doubling_contrast=300)
LEAST_LIMIT = STROKES.limit(0, 0)
SHADES = Tolerance(over_noise=(2, 2), over_typical=(6, 4), most=7, doubling_contrast=200)
COLOURS = Tolerance(over_noise=(2, 3), over_typical=(6, 6), most=14, doubling_contrast=60)


@dataclass(frozen=True)
class Residual:
    excess: float  # the worst cell over its limit: above 1, the pictures differ
    place: Place  # of the largest difference
    typical: float  # the error of a typical cell with detail
    noise: float  # the error of all but the worst cells
    sure_to_show: float  # a change of a stroke that would pass the limit even if the noise worked against it
    contrast: float  # that of all but the strongest cells


def measure(picture: np.ndarray, renditions: Sequence[np.ndarray]) -> Residual:
    """Each cell of an RGB picture is judged by the rendition of the other picture that is nearest to it there."""
    strokes, shades, colours, luma_contrast, colour_contrast = _by_bands(_cells, picture, *renditions)
    detailed = luma_contrast >= DETAILED
    if not detailed.any():
        detailed = ~detailed
    detailed_count = int(np.count_nonzero(detailed))
    worst = max(WORST_CELLS, round(WORST_SHARE * detailed_count))
    excesses, figures = [], []
    for errors, contrast, tolerance in (
        # Coarsely kept colour overshoots at its edges, and what is clipped of it changes the luma.
        (strokes, luma_contrast + colour_contrast, STROKES),
        (shades, luma_contrast, SHADES),
        (colours, colour_contrast, COLOURS),
    ):
        levelled = errors / (1 + contrast / tolerance.doubling_contrast)
        noise, typical = _largest_but(levelled, worst), _largest_but(levelled[detailed], detailed_count // 4)
        limit = tolerance.limit(noise, typical)
        excesses.append(float(levelled.max()) / limit)
        figures.append((typical, noise, limit + noise / 2))
    row, column = divmod(int(np.maximum(strokes, colours).argmax()), strokes.shape[1])
    place = min(1, (column + 0.5) * CELL / picture.shape[1]), min(1, (row + 0.5) * CELL / picture.shape[0])
    return Residual(max(excesses), place, *figures[0], _largest_but(luma_contrast, worst))


def _largest_but(values: np.ndarray, count: int) -> float:
    position = values.size - 1 - min(count, values.size // 2)
    return float(np.partition(values, position, axis=None)[position])


def _by_bands(function: Callable[..., np.ndarray], *pictures: np.ndarray) -> np.ndarray:
    """A band at a time, so that a large photo is never held as floats."""
    tops = range(0, max(1, len(pictures[0]) - CELL), BAND_ROWS)
    ends = [*tops[1:], len(pictures[0])]
    bands = [function(*(picture[top:end] for picture in pictures)) for top, end in zip(tops, ends, strict=True)]
    return np.concatenate(bands, axis=1)


def _cells(picture: np.ndarray, *renditions: np.ndarray) -> np.ndarray:
    """(5, rows, columns): the errors of strokes, shades and colours, then the contrasts of luma and of colour."""
    luma, chroma = _planes(picture)
    planes = [_planes(rendition) for rendition in renditions]
    errors = np.minimum.reduce([_errors(luma, chroma, *other) for other in planes])
    # The lesser of the two, or a mark that only one of them has would excuse itself.
    contrasts = np.minimum(_contrasts(luma, chroma), _contrasts(*planes[0]))
    return np.concatenate([errors, contrasts])


def _planes(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Luma, and luma with Cr and Cb at half the size, which is all the colour that most files keep."""
    padded = cv2.copyMakeBorder(pixels, 0, -pixels.shape[0] % CELL, 0, -pixels.shape[1] % CELL, cv2.BORDER_REFLECT)
    half = cv2.resize(padded, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(padded, cv2.COLOR_RGB2GRAY), cv2.cvtColor(half, cv2.COLOR_RGB2YCrCb)


def _errors(luma: np.ndarray, half: np.ndarray, other_luma: np.ndarray, other_half: np.ndarray) -> np.ndarray:
    subtract = partial(cv2.subtract, dtype=cv2.CV_32F)
    strokes = np.abs(cv2.GaussianBlur(subtract(luma, other_luma), (5, 5), STROKE_BLUR))
    shades, red, blue = cv2.split(subtract(half, other_half))
    colours = np.maximum(*(np.abs(cv2.GaussianBlur(plane, (5, 5), 1)) for plane in (red, blue)))
    shades = np.abs(cv2.blur(shades, (6, 6)))
    return np.stack([greatest_by_cell(strokes), *(greatest_by_cell(plane, CELL // 2) for plane in (shades, colours))])


def _contrasts(luma: np.ndarray, half: np.ndarray) -> np.ndarray:
    _, red, blue = cv2.split(half)
    colour = np.maximum(range_by_cell(red, CELL // 2), range_by_cell(blue, CELL // 2))
    around = np.ones((3, 3), np.uint8)
    return np.stack([cv2.dilate(range_by_cell(cv2.blur(luma, (2, 2)), CELL), around), cv2.dilate(colour, around)])


def greatest_by_cell(plane: np.ndarray, side: int = CELL) -> np.ndarray:
    return cv2.dilate(plane, np.ones((side, side), np.uint8), anchor=(0, 0))[::side, ::side]


def range_by_cell(plane: np.ndarray, side: int = CELL) -> np.ndarray:
    # One pixel more than the cell, so that an edge between two cells counts.
    square = np.ones((side + 1, side + 1), np.uint8)
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, square, anchor=(0, 0))[::side, ::side]
