"""The eight EXIF orientations, for pixels and for boxes."""

import cv2
import numpy as np

from .request import Box

# From stored to upright: transpose, then mirror left to right, then mirror top to bottom.
_TRANSPOSED = (5, 6, 7, 8)
_MIRRORED_X = (2, 3, 6, 7)
_MIRRORED_Y = (3, 4, 7, 8)


def upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation in _TRANSPOSED else size


def stored_box(box: Box, width: int, height: int, orientation: int) -> Box:
    """Where a box of the upright image, which is `width` by `height`, lies in the stored one."""
    x, y, w, h = box
    if orientation in _MIRRORED_X:
        x = width - x - w
    if orientation in _MIRRORED_Y:
        y = height - y - h
    return (y, x, h, w) if orientation in _TRANSPOSED else (x, y, w, h)


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in _TRANSPOSED:
        pixels = cv2.transpose(pixels)
    if orientation in _MIRRORED_X:
        pixels = cv2.flip(pixels, 1)
    if orientation in _MIRRORED_Y:
        pixels = cv2.flip(pixels, 0)
    return pixels
