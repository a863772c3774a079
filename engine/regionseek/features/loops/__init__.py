"""The per-pixel work of the standard families as compiled loops, for processes that describe many images.

They give exactly the values of the plain functions beside this package, which define them. Importing this loads Numba.
"""

from functools import cache, cached_property

import cv2
import numpy as np

from regionseek.features import color, shape
from regionseek.features.frame import Frame
from regionseek.features.grid import ALL_BLOCKS
from regionseek.features.loops import histograms, masks, objects


class CompiledFrame(Frame):
    @cached_property
    def mask(self) -> np.ndarray:
        edges = masks.find_edges(cv2.copyMakeBorder(self.grey, 3, 3, 3, 3, cv2.BORDER_REFLECT_101))
        closed = masks.dilate_by_lines(edges)
        objects.fill_holes(closed)
        return masks.erode_by_disk(closed)

    @cached_property
    def colour_counts(self) -> color.ColourCounts:
        return color.ColourCounts(*histograms.colour_counts(np.ascontiguousarray(self.pixels)))

    def band_counts(self) -> np.ndarray:
        return histograms.band_counts(color.smoothed(self.pixels))

    def pattern_counts(self) -> np.ndarray:
        return histograms.pattern_counts(cv2.copyMakeBorder(self.grey, 1, 1, 1, 1, cv2.BORDER_REPLICATE))

    def edge_pairs(self) -> np.ndarray:
        return histograms.edge_pairs(*shape.edge_polar(cv2.cvtColor(self.half, cv2.COLOR_RGB2GRAY)))

    def edge_layout(self) -> np.ndarray:
        return histograms.edge_layout(*shape.square_gradients(cv2.cvtColor(self.square, cv2.COLOR_RGB2GRAY)))

    def salient_blocks(self) -> tuple[int, ...]:
        chosen = objects.salient_blocks(self.mask)
        return tuple(block for block in ALL_BLOCKS if chosen[block - 1])


@cache
def agree_with_opencv() -> bool:
    """Some builds of OpenCV hand colour conversion to a vendor's library, which may round in its own way."""
    noise = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    return np.array_equal(CompiledFrame(noise).colour_counts.channels, Frame(noise).colour_counts.channels)
