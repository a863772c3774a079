"""Rectangles in pixels of an upright image."""

Box = tuple[int, int, int, int]  # x, y, width, height
Outline = tuple[tuple[int, int], ...]  # the corners of a query as they fall in a hit, clockwise from its top left
