"""Colour histograms in HSV."""

from typing import NamedTuple

import cv2
import numpy as np

from regionseek.features.grid import block_counts, root_bytes

JOINT_BINS = (16, 4, 4)
# Sums over a 16x16 saturation-value plane, as matrices: NumPy reduces short axes far more slowly than it multiplies.
_SATURATION, _VALUE = np.divmod(np.arange(256), 16)
_TO_JOINT = np.eye(16, dtype=np.float32)[_SATURATION // 4 * 4 + _VALUE // 4]
_TO_CHANNELS = np.hstack([np.eye(16, dtype=np.float32)[level] for level in (_SATURATION, _VALUE)])


class ColourCounts(NamedTuple):
    """float32 counts of pixels, for the whole image and then each block."""

    joint: np.ndarray  # (10, 256): 16 hues x 4 saturations x 4 values
    channels: np.ndarray  # (10, 48): 16 bins each for H, S and V, as in section 2.3.1 of Arifin et al.


def smoothed(pixels: np.ndarray) -> np.ndarray:
    """The median filter that Jayanthi and Lakshmi apply before counting bands."""
    return cv2.medianBlur(pixels, 3)


def colour_counts(pixels: np.ndarray) -> ColourCounts:
    # Counted once, finely enough to be summed into both histograms.
    planes = block_counts(cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL), (16, 16, 16)).reshape(-1, 16, 256)
    # One small product a block: a single larger one would wake the BLAS threads.
    joint = (planes @ _TO_JOINT).reshape(-1, 256)
    return ColourCounts(joint, np.hstack([planes.sum(axis=2), planes.sum(axis=1) @ _TO_CHANNELS]))


def band_counts(pixels: np.ndarray) -> np.ndarray:
    """float32 (3, 256): the joint counts of the top, middle and bottom."""
    hsv, height = cv2.cvtColor(pixels, cv2.COLOR_RGB2HSV_FULL), len(pixels)
    bands = [hsv[height * band // 3 : height * (band + 1) // 3] for band in range(3)]
    return np.array([cv2.calcHist([band], (0, 1, 2), None, JOINT_BINS, (0, 256) * 3).ravel() for band in bands])


def channel_histograms(counts: ColourCounts) -> np.ndarray:
    """uint8 (10, 48). Each channel is a histogram of its own."""
    return root_bytes(counts.channels.reshape(-1, 3, 16)).reshape(-1, 48)
