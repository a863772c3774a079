"""Pages from one template agree nearly everywhere, and are still different documents. So pages are read closely."""

import cv2
import numpy as np

from regionseek.duplicates.residuals import greatest_by_cell, range_by_cell
from regionseek.duplicates.similar.overlay import CELL, Overlay, brought_together

READING_SIDE = 1920
PLAIN = 5  # the most contrast of plain ground
LEAST_PLAIN_WHEN_SMALL = 0.3
LEAST_PAPER_OR_INK = 0.45
# Strokes differ if they do so by this share of the contrast around them, and by this many grey levels.
STROKE_BLUR = 0.9
CHANGED_SHARE, LEAST_CHANGE = 0.22, 9
# A caption is a large difference that keeps to the top or the bottom.
CAPTION_ZONE, LEAST_CAPTION_SHARE = 0.3, 0.01


def may_be_document(overlaid: Overlay) -> bool:
    """Whether what the two pictures have in common is largely plain ground, as a photo's is not."""
    ranges = cv2.morphologyEx(cv2.cvtColor(overlaid.frame, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, None)
    plain = (ranges <= PLAIN).reshape(-1, CELL, ranges.shape[1] // CELL, CELL).mean(axis=(1, 3))
    return bool(plain[overlaid.shared & ~overlaid.contradicting].mean() >= LEAST_PLAIN_WHEN_SMALL)


def is_document(inner: np.ndarray, overlaid: Overlay) -> bool:
    """Around the edges of a document, most pixels are paper or ink. Around a photo's, they are of every grey.

    Only the common part counts, so that a screen is a document whichever photo it shows.
    """
    grey, around = cv2.cvtColor(inner, cv2.COLOR_RGB2GRAY), np.ones((9, 9), np.uint8)
    lightest, darkest = cv2.dilate(grey, around), cv2.erode(grey, around)
    contrast = lightest - darkest
    extreme = np.minimum(lightest - grey, grey - darkest) <= contrast // 10
    common = cv2.resize(overlaid.agreeing.astype(np.uint8), grey.shape[::-1], interpolation=cv2.INTER_NEAREST)
    at_edges = (contrast > 3 * PLAIN) & (common > 0)
    return bool(np.count_nonzero(extreme & at_edges) >= LEAST_PAPER_OR_INK * np.count_nonzero(at_edges))


def reads_the_same(inner: np.ndarray, outer: np.ndarray, transform: np.ndarray) -> bool:
    """Whether no stroke differs, but for a caption. `transform` takes one unit square to the other."""
    # At the size of whichever shows the common part smaller.
    in_outer = np.linalg.norm(transform[:2, :2] / transform[2, 2] * np.array(outer.shape[1::-1])[:, None], axis=0)
    width, height = (max(2, round(side)) for side in np.minimum(in_outer, inner.shape[1::-1]))
    frame, other, inside = brought_together(inner, outer, transform, (width, height))
    one, two = (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) for pixels in (frame, other))
    shared = cv2.erode(greatest_by_cell(1 - inside) ^ 1, None, borderValue=0) > 0
    if not shared.any():
        return True
    changed = _changed_cells(one, two, inside) & shared
    if not changed.any():
        return True
    rows = np.flatnonzero(changed.any(axis=1)) / len(changed)
    return changed.mean() >= LEAST_CAPTION_SHARE and (rows.max() < CAPTION_ZONE or rows.min() > 1 - CAPTION_ZONE)


def _changed_cells(one: np.ndarray, two: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Where one has a grey level that the other has nowhere within a pixel, once their tones are made alike."""
    blurred = [cv2.GaussianBlur(grey.astype(np.float32), (0, 0), STROKE_BLUR) for grey in (one, two)]
    # A curve, since brightening a page clips its paper.
    levels, seen = np.rint(blurred[1]).astype(np.uint8), inside > 0
    counts = np.bincount(levels[seen], minlength=256)
    usual = np.bincount(levels[seen], blurred[0][seen], 256)[counts > 0] / counts[counts > 0]
    blurred[1] = cv2.LUT(levels, np.interp(np.arange(256), np.flatnonzero(counts), usual).astype(np.float32))
    beyond = np.maximum(_beyond(*blurred), _beyond(*blurred[::-1]))
    contrast = cv2.dilate(np.maximum(*(range_by_cell(plane) for plane in blurred)), None)
    return greatest_by_cell(beyond) > np.maximum(LEAST_CHANGE, CHANGED_SHARE * contrast)


def _beyond(plane: np.ndarray, other: np.ndarray) -> np.ndarray:
    """By how much a plane leaves the range that the other has within half a pixel."""
    return np.maximum(plane - (other + cv2.dilate(other, None)) / 2, (other + cv2.erode(other, None)) / 2 - plane)
