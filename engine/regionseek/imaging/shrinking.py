"""The one resampling filter: each new pixel is the mean of the area that it covers."""

import math

import cv2
import numpy as np

from .raster import Raster
from .request import WORKING_SIDE, Box

# Above this many pixels, bands that stay in the processor's cache beat one call on a whole copy.
_BANDED_FROM = 2_000_000


def shrink(raster: Raster, box: Box, side: int) -> np.ndarray:
    """The box (full-resolution pixels, before turning) as uint8 grey, RGB or CMYK, at most `side` long."""
    part, stored_type = _area_means(raster, box, side)
    if part.dtype == np.uint8:
        return part
    white = raster.white or (np.iinfo(stored_type).max if stored_type.kind == "u" else _likely_white(raster))
    return np.rint(part * np.float32(255 / white)).clip(0, 255).astype(np.uint8)


def _area_means(raster: Raster, box: Box, side: int) -> tuple[np.ndarray, np.dtype]:
    """The shrunk box on the scale of the stored samples, and their type."""
    x, y, width, height = box
    columns, rows = raster.grid
    left, right = _span(x, width, columns / raster.size[0], columns)
    top, bottom = _span(y, height, rows / raster.size[1], rows)
    scale = min(1, side / max(width, height))
    target = max(1, round(width * scale)), max(1, round(height * scale))

    if (right - left) * (bottom - top) > _BANDED_FROM and bottom - top >= 2 * target[1]:
        part, stored_type = _mean_rows(raster, left, top, right, bottom, target[1])
    else:
        part = raster.opaque(left, top, right, bottom)
        stored_type = part.dtype
    if (part.shape[1], part.shape[0]) != target:
        part = cv2.resize(part, target, interpolation=cv2.INTER_AREA)
    return part, stored_type


def _span(start: int, length: int, scale: float, count: int) -> tuple[int, int]:
    first = min(round(start * scale), count - 1)
    return first, max(first + 1, round((start + length) * scale))


def _mean_rows(raster: Raster, left: int, top: int, right: int, bottom: int, count: int) -> tuple[np.ndarray, np.dtype]:
    """Average the rectangle down to `count` float32 rows; also gives the type of the samples."""
    height = bottom - top
    corner = raster.opaque(left, top, left + 1, top + 1)
    means = np.empty((count, (right - left) * corner.size), np.float32)
    for row, mean in enumerate(means):
        start, end = top + row * height / count, top + (row + 1) * height / count
        first, last = math.floor(start), math.ceil(end)
        band = raster.opaque(left, first, right, last).reshape(last - first, -1)
        mean[:] = cv2.reduce(band, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32F)[0]
        # The outer rows are shared with the neighbouring bands.
        mean -= band[0] * np.float32(start - first)
        mean -= band[-1] * np.float32(last - end)
        mean *= count / height
    return means.reshape(count, right - left, *corner.shape[2:]), corner.dtype


def _likely_white(raster: Raster) -> float:
    """Floating-point files state no range. Up to 2 is taken for 0..1 with bright highlights.

    It is judged on the whole image at one size, so that neither the box nor the side changes the brightness.
    """
    peak = float(_area_means(raster, (0, 0, *raster.size), WORKING_SIDE)[0].max())
    return 1 if peak <= 2 else 255 if peak < 256 else max(peak, 65535)
