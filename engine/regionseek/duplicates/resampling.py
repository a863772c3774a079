"""Bring one picture to another's size the way that its maker did, so that resizing leaves no difference."""

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from PIL.Image import Resampling

from regionseek.duplicates.residuals import Place
from regionseek.imaging.provenance import JpegSettings


class Filter(NamedTuple):
    kernel: Resampling
    smooths: bool  # OpenCV and graphics cards do not widen the kernel when they shrink


_KERNELS = Resampling.LANCZOS, Resampling.BICUBIC, Resampling.BILINEAR, Resampling.HAMMING, Resampling.BOX
FILTERS = (
    *(Filter(kernel, smooths=True) for kernel in _KERNELS),
    *(Filter(kernel, smooths=False) for kernel in (Resampling.BILINEAR, Resampling.BICUBIC, Resampling.NEAREST)),
)
BLOCK = 16  # of a JPEG
TRIAL_SIDE = 3 * BLOCK


def renditions_of(
    source: np.ndarray, target: np.ndarray, jpeg: JpegSettings | None = None, place: Place | None = None
) -> list[np.ndarray]:
    """What `target` would be if it were made from `source`: resized, and then saved as the JPEG that it is.

    The filter is the common one that best gives `target` at `place`, or else where that is most detailed. Most JPEGs
    are so made again to the last bit.
    """
    resized = source if source.shape == target.shape else _resized_like(source, target, jpeg, place)
    return [resized, jpeg.applied_to(resized)] if jpeg else [resized]


def _resized_like(source: np.ndarray, target: np.ndarray, jpeg: JpegSettings | None, place: Place | None) -> np.ndarray:
    height, width = target.shape[:2]
    left, top = _corner_around(place, width, height) if place else _busiest_corner(target)
    right, bottom = min(left + TRIAL_SIDE, width), min(top + TRIAL_SIDE, height)
    across, down = source.shape[1] / width, source.shape[0] / height
    box = left * across, top * down, min(right * across, source.shape[1]), min(bottom * down, source.shape[0])
    image, wanted = Image.fromarray(source), target[top:bottom, left:right]

    def error(filter: Filter) -> float:
        trial = _resized(image, (right - left, bottom - top), box, filter)
        # Without the losses of the JPEG, a softer filter would seem the better.
        return cv2.norm(jpeg.applied_to(trial) if jpeg else trial, wanted, cv2.NORM_L1)

    return _resized(image, (width, height), (0, 0, *image.size), min(FILTERS, key=error))


def _resized(
    image: Image.Image, size: tuple[int, int], box: tuple[float, float, float, float], filter: Filter
) -> np.ndarray:
    if not filter.smooths:
        return np.asarray(image.transform(size, Image.Transform.EXTENT, box, filter.kernel))
    return np.asarray(image.resize(size, filter.kernel, box))


def _corner_around(place: Place, width: int, height: int) -> tuple[int, int]:
    x, y = (max(0, int(share * side) // BLOCK - 1) * BLOCK for share, side in zip(place, (width, height), strict=True))
    return x, y


def _busiest_corner(pixels: np.ndarray) -> tuple[int, int]:
    height, width = pixels.shape[:2]
    green = cv2.extractChannel(pixels, 1)
    edges = cv2.morphologyEx(green, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    columns, rows = max(1, width // TRIAL_SIDE), max(1, height // TRIAL_SIDE)
    busy = cv2.resize(edges[: rows * TRIAL_SIDE, : columns * TRIAL_SIDE], (columns, rows), interpolation=cv2.INTER_AREA)
    row, column = divmod(int(busy.argmax()), columns)
    return column * TRIAL_SIDE, row * TRIAL_SIDE
