"""A tiny copy of the image, which resizing and recompression leave almost unchanged."""

import cv2
import numpy as np

LUMA_SIDE = 12
CHROMA_SIDE = 4
DIMENSIONS = LUMA_SIDE**2 + 2 * CHROMA_SIDE**2


def miniature(pixels: np.ndarray) -> np.ndarray:
    """uint8 (1, 176): 12x12 luma, then 4x4 pairs of Cr and Cb."""
    small = cv2.cvtColor(cv2.resize(pixels, (LUMA_SIDE, LUMA_SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2YCrCb)
    chroma = cv2.resize(small, (CHROMA_SIDE, CHROMA_SIDE), interpolation=cv2.INTER_AREA)[..., 1:]
    return np.concatenate([small[..., 0].ravel(), chroma.ravel()]).reshape(1, -1)
