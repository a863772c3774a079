"""Foreground from edges, as in section 2.1 of Arifin et al."""

import cv2
import numpy as np

# Lines of 5 pixels at 0, 45, 90 and 135 degrees. In sequence they close gaps that one star-shaped element leaves.
LINES = (
    np.ones((1, 5), np.uint8),
    np.eye(5, dtype=np.uint8)[::-1].copy(),
    np.ones((5, 1), np.uint8),
    np.eye(5, dtype=np.uint8),
)
DISK = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
EDGE_OVER_RMS = 2
OUTSIDE = 1


def find_edges(grey: np.ndarray) -> np.ndarray:
    """uint8 (h, w), 255 where the Sobel gradient of the blurred image is above twice its RMS."""
    dx, dy = cv2.spatialGradient(cv2.GaussianBlur(grey, (5, 5), 0))
    energy = np.square(dx, dtype=np.int32)
    energy += np.square(dy, dtype=np.int32)
    return np.negative((energy > int(EDGE_OVER_RMS**2 * cv2.mean(energy)[0])).view(np.uint8))


def fill_objects(edges: np.ndarray) -> np.ndarray:
    """uint8 (h, w), 255 on objects: the edges dilated, their holes filled, and the result eroded."""
    for line in LINES:
        edges = cv2.dilate(edges, line)
    # What a flood from outside the image cannot reach is an object or a hole in one.
    framed = cv2.copyMakeBorder(edges, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(framed, None, (0, 0), OUTSIDE)
    return cv2.erode(np.negative((framed[1:-1, 1:-1] != OUTSIDE).view(np.uint8)), DISK)
