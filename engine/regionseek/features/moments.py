"""Hu's invariant moments (section 2.3.3 of Arifin et al.)."""

import cv2
import numpy as np

# A normalised moment of order n shrinks by brightness ** (n / 2); these are the powers that follow for Hu's seven.
_TO_UNIT_BRIGHTNESS = 255.0 ** np.array([1, 2, 3, 3, 6, 4, 6])


def hu_moments(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """float32 (1, 7), of the grey levels (0 to 1) under the mask; zeros when nothing is under it."""
    moments = cv2.HuMoments(cv2.moments(grey & mask)).ravel() * _TO_UNIT_BRIGHTNESS
    return moments.astype(np.float32).reshape(1, 7)
