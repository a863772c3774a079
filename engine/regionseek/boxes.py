"""Rectangles in pixels of an upright image."""

from regionseek.errors import InvalidOption

Box = tuple[int, int, int, int]  # x, y, width, height
Outline = tuple[tuple[int, int], ...]  # the corners of a query as they fall in a hit, clockwise from its top left


def clipped(box: Box, width: int, height: int) -> Box:
    """The part of a box that lies in an image of this size."""
    x, y, w, h = box
    if w <= 0 or h <= 0:
        raise InvalidOption(f"the box {x},{y},{w},{h} is empty; the image is {width}x{height} pixels")
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + w, width), min(y + h, height)
    if left >= right or top >= bottom:
        raise InvalidOption(f"the box {x},{y},{w},{h} lies outside the image, which is {width}x{height} pixels")
    return left, top, right - left, bottom - top
