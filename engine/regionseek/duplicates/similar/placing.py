"""Where one picture lies in another, by their points."""

from collections.abc import Iterator

import cv2
import numpy as np

from regionseek.features.points.coding import EVEN
from regionseek.features.points.rows import Points
from regionseek.points.alignment import align

QUICK_POINTS, ASKING_POINTS = 80, 160
NEARLY_EQUAL = 0.75  # the inner product of two descriptors
LEAST_EQUAL = 14
TOLERANCE = 0.006  # of the longer side
LEAST_MATCHES, LEAST_EVIDENCE = 5, 1.5


def placings(points: Points, other: Points) -> Iterator[np.ndarray]:
    """3x3 transforms from one picture's places to the other's that enough points agree on, the quickest first."""
    if (transform := _place_edit(points.take(slice(QUICK_POINTS)), other)) is not None:
        yield transform
    alignment = align(points.take(slice(ASKING_POINTS)), other)
    if alignment and len(alignment.strengths) >= LEAST_MATCHES and alignment.strengths.sum() >= LEAST_EVIDENCE:
        yield alignment.transform


def _place_edit(points: Points, other: Points) -> np.ndarray | None:
    """Most edits are affine and leave many points nearly equal, which is several times quicker to use than `align`."""
    if min(len(points), len(other)) < LEAST_EQUAL:
        return None
    even = points.descriptors[:, :EVEN] @ other.descriptors[:, :EVEN].T
    likeness = even + np.abs(points.descriptors[:, EVEN:] @ other.descriptors[:, EVEN:].T)  # mirrored or not
    equal = np.flatnonzero(likeness.max(axis=1) > NEARLY_EQUAL)
    if len(equal) < LEAST_EQUAL:
        return None
    partners = likeness[equal].argmax(axis=1)
    source, target = (np.column_stack([at.real, at.imag]) for at in (points.place[equal], other.place[partners]))
    affine, agreeing = cv2.estimateAffine2D(source, target, ransacReprojThreshold=TOLERANCE, maxIters=200)
    if affine is None or len(np.unique(partners[agreeing.ravel() > 0])) < max(LEAST_EQUAL, len(equal) // 2):
        return None
    return np.vstack([affine, [0, 0, 1]])
