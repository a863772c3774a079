"""Words for what was done to a group's first to give a member."""

import cv2
import numpy as np

from regionseek.duplicates.contents import Content
from regionseek.duplicates.similar.overlay import Overlay
from regionseek.duplicates.similar.polygons import WHOLE, moved

# A turn within one frame loses the corners, down to about this share of the area.
LEFT_BY_TURNING = 0.7
SMALL_PART = 0.45
# Filled corners and clipped highlights also differ, so more is asked of a picture that is turned or recoloured.
LEAST_MARKED_CELLS, LEAST_MARKED_CELLS_IF_EDITED = 3, 24


def framing(share_of_first: float, share_of_member: float, turned: bool) -> list[str]:
    """From the shares of the two pictures that they have in common."""
    whole = LEFT_BY_TURNING if turned else WHOLE
    words = ["cropped"] if share_of_first < whole else []
    if share_of_member < whole:
        words.append("inside a larger picture" if share_of_member < SMALL_PART else "extended")
    return words


def moves(first: Content, member: Content, transform: np.ndarray) -> list[str]:
    """What the transform does near the middle of the member, in pixels."""
    middle, right, below = moved(np.array([[0.5, 0.5], [0.6, 0.5], [0.5, 0.6]], np.float32), transform) * first.size
    steps = np.column_stack([right - middle, below - middle]) / (0.1 * np.array(member.size))
    left, stretches, back = np.linalg.svd(steps)
    turn = left @ back
    mirrored = np.linalg.det(turn) < 0
    upright = (abs(turn[1, 1]) if mirrored else turn[1, 1]) > np.cos(np.radians(1.5))
    squeezed = stretches[0] > 1.05 * stretches[1]
    resized = not squeezed and abs(np.log(stretches[0])) > 0.03
    found = {"mirrored": mirrored, "turned": not upright, "squeezed": squeezed, "resized": resized}
    return [word for word, holds in found.items() if holds]


def changes(overlaid: Overlay, member_is_inner: bool, turned: bool) -> list[str]:
    cells = overlaid.shared.shape[::-1]
    frame, other = (
        cv2.cvtColor(cv2.resize(pixels, cells, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb)[overlaid.agreeing]
        for pixels in (overlaid.frame, overlaid.other)
    )
    member, first = (colours.astype(float) for colours in ((frame, other) if member_is_inner else (other, frame)))
    member_colour, first_colour = (np.abs(colours[:, 1:] - 128).mean() for colours in (member, first))
    words = []
    if member_colour < 0.5 and first_colour > 1.5:
        words.append("grey")
    elif (np.median(np.abs(member - first), axis=0) > (4, 2.5, 2.5)).any():
        words.append("recoloured")
    least_marked = LEAST_MARKED_CELLS_IF_EDITED if turned or "recoloured" in words else LEAST_MARKED_CELLS
    marked = overlaid.detailed & ~overlaid.agreeing
    if overlaid.contradicting.any() and np.count_nonzero(marked) >= least_marked:
        words.append("captioned or marked")
    return words
