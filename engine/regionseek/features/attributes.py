"""What is stored for every image besides its families."""

import numpy as np

from regionseek.features import miniature
from regionseek.features.family import Attribute
from regionseek.features.frame import Frame
from regionseek.features.grid import ALL_BLOCKS, BLOCKS


def _selected_blocks(frame: Frame) -> np.ndarray:
    blocks = frame.salient_blocks()
    return np.array([[block in blocks for block in ALL_BLOCKS]], np.uint8)


SELECTION = Attribute("selection", "1", BLOCKS, _selected_blocks, scale=1)
MINIATURE = Attribute("miniature", "1", miniature.DIMENSIONS, lambda frame: miniature.miniature(frame.square))
ATTRIBUTES = (SELECTION, MINIATURE)
