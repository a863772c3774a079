"""One image with the intermediate arrays that several families share."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import cv2
import numpy as np

from regionseek import models
from regionseek.features import color, selection, shape, texture
from regionseek.features.segmentation import fill_objects, find_edges
from regionseek.features.shape import SQUARE_SIDE

# Every block, and every pixel pair of the half-size edge map, needs some pixels.
SHORTEST_SIDE = 12

T = TypeVar("T")


class Frame:
    def __init__(self, pixels: np.ndarray, detail: np.ndarray | None = None) -> None:
        """Both are uint8 (h, w, 3) RGB. `detail` is the same image with more pixels, for families that ask for it."""
        self.detail = pixels if detail is None else detail
        height, width = pixels.shape[:2]
        if min(height, width) < SHORTEST_SIDE:
            size = max(width, SHORTEST_SIDE), max(height, SHORTEST_SIDE)
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        self.pixels = pixels
        self.grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        self._shared: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Computed once for each key, for work that several families need."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]

    def tokens(self, spec: models.ModelSpec) -> models.Tokens:
        """One forward pass serves all the families of a model."""
        return self.shared(spec, lambda: models.run(spec, self.pixels))

    @cached_property
    def half(self) -> np.ndarray:
        height, width = self.grey.shape[0] // 2, self.grey.shape[1] // 2
        return cv2.resize(self.pixels[: height * 2, : width * 2], (width, height), interpolation=cv2.INTER_AREA)

    @cached_property
    def square(self) -> np.ndarray:
        """48x48 RGB. Halving is much faster than shrinking by an uneven ratio, so it is done first if exact."""
        halves = all(side >= 4 * SQUARE_SIDE and side % 2 == 0 for side in self.grey.shape)
        return cv2.resize(
            self.half if halves else self.pixels, (SQUARE_SIDE, SQUARE_SIDE), interpolation=cv2.INTER_AREA
        )

    # `loops.CompiledFrame` gives the same values as everything below, more quickly.

    @cached_property
    def mask(self) -> np.ndarray:
        return fill_objects(find_edges(self.grey))

    @cached_property
    def colour_counts(self) -> color.ColourCounts:
        return color.colour_counts(self.pixels)

    def band_counts(self) -> np.ndarray:
        return color.band_counts(color.smoothed(self.pixels))

    def pattern_counts(self) -> np.ndarray:
        return texture.pattern_counts(self.grey)

    def edge_pairs(self) -> np.ndarray:
        return shape.edge_pairs(*shape.edge_polar(cv2.cvtColor(self.half, cv2.COLOR_RGB2GRAY)))

    def edge_layout(self) -> np.ndarray:
        return shape.edge_layout(*shape.square_gradients(cv2.cvtColor(self.square, cv2.COLOR_RGB2GRAY)))

    def salient_blocks(self) -> tuple[int, ...]:
        return selection.salient_blocks(self.mask)
