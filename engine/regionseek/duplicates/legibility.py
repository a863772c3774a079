"""Whether a changed digit would have shown. A page's copy that is too small or too rough to tell confirms nothing."""

import cv2
import numpy as np

from regionseek.duplicates.residuals import greatest_by_cell, range_by_cell

# A page, unlike a photo, is largely plain ground: cells with at most this contrast.
PLAIN = 6
LEAST_PLAIN_SHARE = 0.35
FAINTEST_TYPE = 25
# Measured on 11-pixel type: the strokes that part 8 from 6 leave this share of the type's contrast.
DIGIT_SHARE = 0.27
TINY_TYPE_SHARE = 0.4  # of that, in type of 6 pixels
# The share of its contrast that such type keeps in a blur of one pixel. Wider strokes keep more.
KEPT_BY_THIN_STROKES = 0.55
# Fewer cells than this are a speck, not a word.
LEAST_CELLS = 4


def is_page(pixels: np.ndarray) -> bool:
    return bool((range_by_cell(_grey(pixels)) <= PLAIN).mean() >= LEAST_PLAIN_SHARE)


def faintest_digit(page: np.ndarray, scale: float) -> float:
    """The grey levels by which a changed digit, in the page's faintest type, would change a copy at this scale."""
    grey = _grey(page)
    contrast = range_by_cell(grey)
    around = np.ones((3, 3), np.uint8)
    full = cv2.dilate(contrast, around).astype(np.float32)
    is_type = (full >= FAINTEST_TYPE) & _has_strokes_both_ways(grey, full) & _lies_on_plain_ground(contrast)
    if np.count_nonzero(is_type) < LEAST_CELLS:
        return np.inf
    blurred = cv2.dilate(range_by_cell(cv2.GaussianBlur(grey, (0, 0), 1)), around)
    stroke_width = np.maximum(1, blurred[is_type] / full[is_type] / KEPT_BY_THIN_STROKES) ** 1.5
    # Shrinking fades a stroke once for its width and once for its length, and a little more as letters run together.
    changes = DIGIT_SHARE * full[is_type] * np.minimum(1, scale * stroke_width) ** 2.3
    changes[_is_tiny(grey)[is_type]] *= TINY_TYPE_SHARE
    return float(np.partition(changes, LEAST_CELLS - 1)[LEAST_CELLS - 1])


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _has_strokes_both_ways(grey: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    """Letters stand out from what is on both sides of them, across and down. Rules and the edges of things do not."""
    return np.minimum(_strokes(grey, 1, 9), _strokes(grey, 9, 1)) >= 0.6 * contrast


def _is_tiny(grey: np.ndarray) -> np.ndarray:
    """Lines of type that are at most five pixels high, as in a page that has been reduced already."""
    # Smeared along the line, so that the bars of larger letters do not pass for one.
    lines = cv2.blur(grey, (17, 1))
    low, any_height = (cv2.blur(_strokes(lines, height, 1).astype(np.float32), (5, 3)) for height in (5, 25))
    return low > 0.66 * any_height


def _strokes(grey: np.ndarray, height: int, width: int) -> np.ndarray:
    """For each cell, the contrast of its strongest dark or light mark that is too small to hold such a rectangle."""
    shape = np.ones((height, width), np.uint8)
    marks = (cv2.morphologyEx(grey, kind, shape) for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT))
    return greatest_by_cell(cv2.max(*marks))


def _lies_on_plain_ground(contrast: np.ndarray) -> np.ndarray:
    """Plain cells are near, both above and below."""
    plain, column = (contrast <= PLAIN).astype(np.uint8), np.ones((5, 1), np.uint8)
    return (cv2.dilate(plain, column, anchor=(0, 0)) & cv2.dilate(plain, column, anchor=(0, 4))) > 0
