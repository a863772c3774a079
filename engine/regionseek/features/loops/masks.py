"""The filters of `segmentation`. Masks are uint8, 0 or 255."""

import numpy as np
from numba import int64, uint8

from regionseek.compiling import compiled
from regionseek.features.segmentation import EDGE_OVER_RMS

_PLANE = uint8[:, ::1]


@compiled(_PLANE(_PLANE, int64, int64))
def _framed(image: np.ndarray, border: int, value: int) -> np.ndarray:
    height, width = image.shape
    framed = np.full((height + 2 * border, width + 2 * border), value, np.uint8)
    for y in range(height):
        row, out = image[y], framed[y + border, border:]
        for x in range(width):
            out[x] = row[x]
    return framed


@compiled(_PLANE(_PLANE))
def _blurred(framed: np.ndarray) -> np.ndarray:
    """OpenCV's 5x5 Gaussian, which is exact: 1, 4, 6, 4, 1 each way, then rounded. It uses up two pixels of border."""
    height, width = framed.shape[0] - 4, framed.shape[1] - 4
    blurred, columns = np.empty((height, width), np.uint8), np.empty(width + 4, np.uint16)
    for y in range(height):
        for x in range(width + 4):
            inner = framed[y + 1, x] + framed[y + 3, x]
            columns[x] = framed[y, x] + framed[y + 4, x] + 4 * inner + 6 * framed[y + 2, x]
        for x in range(width):
            total = columns[x] + columns[x + 4] + 4 * (columns[x + 1] + columns[x + 3]) + 6 * columns[x + 2]
            blurred[y, x] = np.uint16(total + 128) >> 8
    return blurred


@compiled(_PLANE(_PLANE))
def find_edges(mirrored: np.ndarray) -> np.ndarray:
    """`mirrored` is the grey image with three pixels of border, mirrored about its outermost pixels."""
    framed = _blurred(mirrored)
    height, width = framed.shape[0] - 2, framed.shape[1] - 2
    energy, total = np.empty((height, width), np.int32), 0
    for y in range(height):
        above, row, below, out = framed[y], framed[y + 1], framed[y + 2], energy[y]
        for x in range(width):
            left = np.int16(above[x] + 2 * row[x] + below[x])
            right = np.int16(above[x + 2] + 2 * row[x + 2] + below[x + 2])
            top = np.int16(above[x] + 2 * above[x + 1] + above[x + 2])
            bottom = np.int16(below[x] + 2 * below[x + 1] + below[x + 2])
            dx, dy = np.int16(right - left), np.int16(bottom - top)
            out[x] = dx * dx + dy * dy
        for x in range(width):
            total += out[x]

    threshold = np.int32(EDGE_OVER_RMS**2 * (total * (1 / (height * width))))  # rounded as by cv2.mean
    edges = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            edges[y, x] = 255 if energy[y, x] > threshold else 0
    return edges


@compiled(_PLANE(_PLANE))
def dilate_by_lines(edges: np.ndarray) -> np.ndarray:
    """By each of LINES in turn."""
    height, width = edges.shape
    source = _framed(edges, 2, 0)
    target = np.zeros(source.shape, np.uint8)
    for down, across in ((0, 1), (1, -1), (1, 0), (1, 1)):
        for y in range(2, height + 2):
            a, b = source[y - 2 * down, 2 - 2 * across :], source[y - down, 2 - across :]
            c, out = source[y, 2:], target[y, 2:]
            d, e = source[y + down, 2 + across :], source[y + 2 * down, 2 + 2 * across :]
            for x in range(width):
                out[x] = a[x] | b[x] | c[x] | d[x] | e[x]
        source, target = target, source
    closed = np.empty((height, width), np.uint8)
    for y in range(height):
        row, out = source[y + 2, 2:], closed[y]
        for x in range(width):
            out[x] = row[x]
    return closed


@compiled(_PLANE(_PLANE))
def erode_by_disk(mask: np.ndarray) -> np.ndarray:
    """By DISK, whose seven rows are 1, 5, 7, 7, 7, 5 and 1 pixels long."""
    height, width = mask.shape
    framed, eroded = _framed(mask, 3, 255), np.empty((height, width), np.uint8)
    three_tall, five_tall = np.empty(width + 6, np.uint8), np.empty(width + 6, np.uint8)
    for y in range(height):
        for x in range(width + 6):
            three_tall[x] = framed[y + 2, x] & framed[y + 3, x] & framed[y + 4, x]
        for x in range(width + 6):
            five_tall[x] = three_tall[x] & framed[y + 1, x] & framed[y + 5, x]
        for x in range(width):
            square = five_tall[x + 1] & five_tall[x + 2] & five_tall[x + 3] & five_tall[x + 4] & five_tall[x + 5]
            eroded[y, x] = square & three_tall[x] & three_tall[x + 6] & framed[y, x + 3] & framed[y + 6, x + 3]
    return eroded
