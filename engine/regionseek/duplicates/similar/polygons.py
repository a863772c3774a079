"""Convex parts of a picture, as float32 (corners, 2) in its unit square."""

import cv2
import numpy as np

SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
WHOLE = 0.96  # a share of the area that counts as all of it


def area(corners: np.ndarray) -> float:
    return cv2.contourArea(corners) if len(corners) else 0


def common_part(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of two convex polygons."""
    _, corners = cv2.intersectConvexConvex(cv2.convexHull(one), cv2.convexHull(other))
    return np.empty((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)


def moved(corners: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(corners[None], transform)[0]
