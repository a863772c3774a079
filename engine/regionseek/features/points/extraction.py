"""From pixels to points."""

from dataclasses import replace

import cv2
import numpy as np

from regionseek.features.points import coding, detection, patches
from regionseek.features.points.rows import ROW, Points, pack, unpack

DETAIL_SIDE = 640
STORED_POINTS = 512
# A small image is enlarged towards this many pixels, which brings its finest details within the detector's reach.
LEAST_PIXELS = 90_000
MOST_ENLARGEMENT = 2.0
DARKNESS = 60  # added to the sum of the channels, so that the noise of dark pixels is no tint


def stored_points(pixels: np.ndarray) -> np.ndarray:
    """The family's rows, best first, for uint8 RGB pixels."""
    return pack(find_points(enlarged(pixels), STORED_POINTS))


def enlarged(pixels: np.ndarray, least_pixels: int = LEAST_PIXELS, most: float = MOST_ENLARGEMENT) -> np.ndarray:
    factor = min(np.sqrt(least_pixels / (pixels.shape[0] * pixels.shape[1])), most)
    return cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC) if factor > 1.1 else pixels


def find_points(pixels: np.ndarray, count: int, rivals: bool = False) -> Points:
    """The best `count` points, best first. With `rivals`, one whose direction is in doubt comes once for each."""
    points = find_undescribed(pixels, count, rivals)
    return replace(points, descriptors=coding.project(points.descriptors)) if len(points) else points


def find_undescribed(pixels: np.ndarray, count: int, rivals: bool = False) -> Points:
    """Points that have their gradient terms for descriptors: what the projection is fitted on."""
    octaves = detection.scale_space(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    extrema = detection.strongest(detection.find_extrema(octaves), pixels.shape, count) if octaves else None
    if extrema is None or not len(extrema.x):
        return unpack(np.empty(0, ROW))
    positions, angles = patches.directions(octaves, extrema, rivals)
    extrema, side = extrema.take(positions), max(pixels.shape[:2])
    return Points(
        place=((extrema.x + 0.5 + 1j * (extrema.y + 0.5)) / side).astype(np.complex64),
        frame=(extrema.scale * np.exp(1j * angles) / side).astype(np.complex64),
        light=extrema.contrast < 0,
        tint=_tints(pixels, extrema),
        descriptors=patches.gradient_terms(octaves, extrema, angles),
    )


def _tints(pixels: np.ndarray, extrema: detection.Extrema) -> np.ndarray:
    """Red against green, and yellow against blue, within three scales of each point."""
    sums = cv2.integral(pixels)
    reach = 3 * extrema.scale
    left, right = (np.clip(extrema.x + 1 + way * reach, 0, pixels.shape[1]).astype(int) for way in (-1, 1))
    top, bottom = (np.clip(extrema.y + 1 + way * reach, 0, pixels.shape[0]).astype(int) for way in (-1, 1))
    total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    red, green, blue = total.T / ((right - left) * (bottom - top))
    opponents = (red - green) + 1j * (red + green - 2 * blue) / np.sqrt(3)
    return (opponents / (red + green + blue + DARKNESS)).astype(np.complex64)
