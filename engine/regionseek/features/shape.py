"""Shape of the whole image: how edges continue into one another, and where they lie."""

import cv2
import numpy as np

from regionseek.features.grid import BYTE_SCALE

DIMENSIONS = 256  # 254 values, padded because FAISS scans multiples of 16 faster
PAIR_SHARE = 0.75  # of the squared length; the layout has the rest
PAIR_STEP = 2
STRENGTH_STEPS = (16, 56, 160)  # Sobel magnitudes that part flat, weak, medium and strong
DIRECTIONS = 4
CODES = 1 + len(STRENGTH_STEPS) * DIRECTIONS
LAYOUT_DIRECTIONS = 8
SQUARE_SIDE = 48

_LEVEL = np.searchsorted(STRENGTH_STEPS, np.arange(256), side="right")
# Flat pixels get 0, and the direction is added only to the others.
_FIRST_CODE = np.where(_LEVEL > 0, 1 + (_LEVEL - 1) * DIRECTIONS, 0).astype(np.uint8)
_FIRST, _SECOND = np.triu_indices(CODES)
_ONE_WAY, _OTHER_WAY, _DIFFERENT = _FIRST * CODES + _SECOND, _SECOND * CODES + _FIRST, _FIRST != _SECOND
_THIRD = np.arange(SQUARE_SIDE) * 3 // SQUARE_SIDE
FIRST_LAYOUT_BIN = ((_THIRD[:, None] * 3 + _THIRD) * LAYOUT_DIRECTIONS).ravel()


def edge_polar(half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """uint8 (h, w) twice: the Sobel magnitude, cut off at 255, and its angle in steps of one direction."""
    dx, dy = cv2.spatialGradient(half)
    strength, angle = cv2.cartToPolar(dx.astype(np.float32), dy.astype(np.float32))
    return cv2.convertScaleAbs(strength), cv2.convertScaleAbs(angle, alpha=DIRECTIONS / np.pi)


def edge_pairs(strength: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """float32 (2, 13, 13): how often two codes of direction and strength lie side by side, and one above another."""
    codes = cv2.LUT(strength, _FIRST_CODE)
    codes += (angle & (DIRECTIONS - 1)) * (codes > 0)
    pairs = (codes[:, PAIR_STEP:], codes[:, :-PAIR_STEP]), (codes[PAIR_STEP:], codes[:-PAIR_STEP])
    return np.array([cv2.calcHist(pair, (0, 1), None, (CODES, CODES), (0, CODES) * 2) for pair in pairs])


def square_gradients(square: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """float32 (2304,) twice: strength and angle at each pixel of a small grey square."""
    dx, dy = (cv2.Sobel(square, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    strength, angle = cv2.cartToPolar(dx, dy)
    return strength.ravel(), angle.ravel()


def edge_layout(strength: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """(72,): gradient strength by direction in each block."""
    position = angle * (LAYOUT_DIRECTIONS / np.pi)
    below = position.astype(np.intp)
    above_share = strength * (position - below)
    bins = 9 * LAYOUT_DIRECTIONS
    lower = np.bincount(FIRST_LAYOUT_BIN + (below & (LAYOUT_DIRECTIONS - 1)), strength - above_share, bins)
    return lower + np.bincount(FIRST_LAYOUT_BIN + (below + 1 & (LAYOUT_DIRECTIONS - 1)), above_share, bins)


def edge_shape(ordered_pairs: np.ndarray, layout: np.ndarray) -> np.ndarray:
    """uint8 (1, 256): square roots of the pair and layout frequencies."""
    counts = ordered_pairs.reshape(2, -1)
    pairs = (counts.take(_ONE_WAY, axis=1) + counts.take(_OTHER_WAY, axis=1) * _DIFFERENT).ravel()
    shares = np.concatenate([pairs * (PAIR_SHARE / pairs.sum()), layout * ((1 - PAIR_SHARE) / max(layout.sum(), 1))])
    vector = np.zeros((1, DIMENSIONS), np.uint8)
    vector[0, : len(shares)] = np.rint(np.sqrt(shares) * BYTE_SCALE)
    return vector
