"""Hu's invariant moments (section 2.3.3 of Arifin et al.)."""

import cv2
import numpy as np


def hu_moments(grey: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """float32 (1, 7), of the grey levels under the mask; zeros when nothing is under it.

    Levels run from 0 to 255. From 0 to 1 the moments are so large that they drown the paper's other two terms.
    """
    return cv2.HuMoments(cv2.moments(grey & mask)).astype(np.float32).reshape(1, 7)
