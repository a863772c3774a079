"""The 3x3 grid of blocks and its 36 rectangular windows. Blocks are numbered 1 to 9, row by row."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

import cv2
import numpy as np

BYTE_SCALE = 255
BLOCKS = 9
ALL_BLOCKS = tuple(range(1, BLOCKS + 1))

# (top, bottom, left, right) in grid lines, smallest first, so that a tie goes to the tighter window.
WINDOWS = sorted(
    ((*rows, *columns) for rows in combinations(range(4), 2) for columns in combinations(range(4), 2)),
    key=lambda window: (window[1] - window[0]) * (window[3] - window[2]),
)
_WINDOW_LINES = np.array(WINDOWS)
# (36, 9): which blocks each window holds.
WINDOW_BLOCKS = np.array(
    [
        [top <= block // 3 < bottom and left <= block % 3 < right for block in range(BLOCKS)]
        for top, bottom, left, right in WINDOWS
    ],
    np.float64,
)
# (81, 36): which products of two blocks add up to each window's squared length.
WINDOW_PAIRS = np.einsum("wa,wb->abw", WINDOW_BLOCKS, WINDOW_BLOCKS).reshape(BLOCKS * BLOCKS, -1).copy()
FIRST_LARGE_WINDOW = int(np.count_nonzero(WINDOW_BLOCKS.sum(axis=1) < 6))


@lru_cache(maxsize=256)
def cell_slices(height: int, width: int, cells: int = 3) -> list[tuple[slice, slice]]:
    """The cells of an even grid, row by row."""
    return [
        (
            slice(height * row // cells, height * (row + 1) // cells),
            slice(width * column // cells, width * (column + 1) // cells),
        )
        for row in range(cells)
        for column in range(cells)
    ]


def window_boxes(windows: np.ndarray, widths: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(n, 4): windows as x, y, w, h in images of the given sizes; never empty."""
    top, bottom, left, right = _WINDOW_LINES[windows].T
    x, y = widths * left // 3, heights * top // 3
    return np.column_stack([x, y, np.maximum(1, widths * right // 3 - x), np.maximum(1, heights * bottom // 3 - y)])


def nearest_window(box: Sequence[int], width: int, height: int) -> int:
    """The window whose edges lie closest to those of a box x, y, w, h."""
    x, y, w, h = box
    edges = np.array([y / height, (y + h) / height, x / width, (x + w) / width]) * 3
    return int(np.abs(_WINDOW_LINES - edges).sum(axis=1).argmin())


def block_counts(image: np.ndarray, bins: Sequence[int]) -> np.ndarray:
    """Joint histograms of a uint8 image's channels: float32 (10, *bins), the whole image and then each block."""
    channels, ranges = range(len(bins)), (0, 256) * len(bins)
    counts = np.empty((1 + BLOCKS, *bins), np.float32)
    for block, cell in enumerate(cell_slices(*image.shape[:2]), 1):
        counts[block] = cv2.calcHist([image[cell]], channels, None, bins, ranges).reshape(bins)
    counts[1:].sum(axis=0, out=counts[0])
    return counts


def root_bytes(counts: np.ndarray) -> np.ndarray:
    """Histograms along the last axis as square roots of their frequencies, a byte a bin."""
    return np.rint(np.sqrt(counts / counts.sum(axis=-1, keepdims=True)) * BYTE_SCALE).astype(np.uint8)
