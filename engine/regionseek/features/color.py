"""Colour histograms in HSV."""

import cv2
import numpy as np

from regionseek.features.grid import root_bytes

JOINT_BINS = (16, 4, 4)
# Sums over a 16x16 saturation-value plane, as matrices: NumPy reduces short axes far more slowly than it multiplies.
_SATURATION, _VALUE = np.divmod(np.arange(256), 16)
_TO_JOINT = np.eye(16, dtype=np.float32)[_SATURATION // 4 * 4 + _VALUE // 4]
_TO_CHANNELS = np.hstack([np.eye(16, dtype=np.float32)[level] for level in (_SATURATION, _VALUE)])


def joint_histograms(hsv_counts: np.ndarray) -> np.ndarray:
    """uint8 (10, 256): 16 hues x 4 saturations x 4 values, from counts of shape (10, 16, 16, 16)."""
    # One small product a block: a single larger one would wake the BLAS threads.
    return root_bytes((hsv_counts.reshape(-1, 16, 256) @ _TO_JOINT).reshape(-1, 256))


def channel_histograms(hsv_counts: np.ndarray) -> np.ndarray:
    """uint8 (10, 48): 16 bins each for H, S and V, as in section 2.3.1 of Arifin et al."""
    planes = hsv_counts.reshape(-1, 16, 256)
    counts = np.hstack([planes.sum(axis=2), planes.sum(axis=1) @ _TO_CHANNELS])
    return root_bytes(counts.reshape(-1, 3, 16)).reshape(-1, 48)


def band_histograms(pixels: np.ndarray) -> np.ndarray:
    """uint8 (1, 768): 256 colours in the top, middle and bottom after a median filter (Jayanthi and Lakshmi)."""
    hsv = cv2.cvtColor(cv2.medianBlur(pixels, 3), cv2.COLOR_RGB2HSV_FULL)
    height = len(hsv)
    bands = [hsv[height * band // 3 : height * (band + 1) // 3] for band in range(3)]
    counts = [cv2.calcHist([band], (0, 1, 2), None, JOINT_BINS, (0, 256) * 3).ravel() for band in bands]
    return root_bytes(np.array(counts)).reshape(1, -1)
