"""Local binary patterns (Eq. 11 of Arifin et al.) with P = 8 and R = 1 on the pixel grid."""

import cv2
import numpy as np

from regionseek.features.grid import block_counts, root_bytes

# (row, column) of neighbour p: east first, then anticlockwise.
NEIGHBOURS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
SMALL_WINDOW_PIXELS = 128 * 128  # a block and a half of a 384x256 image


def local_binary_patterns(grey: np.ndarray) -> np.ndarray:
    """uint8 (h, w): bit p is set where neighbour p is at least as bright. The border is repeated outwards."""
    height, width = grey.shape
    stride = width + 2
    # On the flattened image a neighbour is a plain offset, so each comparison is one contiguous run.
    flat = cv2.copyMakeBorder(grey, 1, 2, 1, 1, cv2.BORDER_REPLICATE).ravel()
    first, length = stride + 1, height * stride
    centre = flat[first : first + length]
    codes = np.zeros(length, np.uint8)
    for row, column in reversed(NEIGHBOURS):
        start = first + row * stride + column
        codes += codes
        codes += (flat[start : start + length] >= centre).view(np.uint8)
    return codes.reshape(height, stride)[:, :width]


def part_histograms(grey: np.ndarray) -> np.ndarray:
    """uint8 (2, 256): a part of some image, as it would look in a small window and in a large one.

    Patterns change with scale, and a crop of a large photo arrives with far more pixels than its window has.
    """
    shrink = min(1.0, (SMALL_WINDOW_PIXELS / grey.size) ** 0.5)
    size = [max(3, round(side * shrink)) for side in grey.shape[::-1]]
    small = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return np.array([root_bytes(pattern_counts(image)[0]) for image in (small, grey)])


def pattern_counts(grey: np.ndarray) -> np.ndarray:
    """float32 (10, 256): the whole image and then each block."""
    return block_counts(local_binary_patterns(grey), (256,))
