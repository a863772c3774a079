"""Decoded samples as the file stores them: not yet shrunk, turned or converted to sRGB."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from .colour import ColourSpace
from .transparency import is_white_artwork, on_grey, on_white

_ARRAY_MODES = frozenset({"L", "LA", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"})
_OVERVIEW_SIDE = 256


@dataclass(frozen=True)
class Raster:
    samples: np.ndarray | Image.Image
    format: str
    # Width and height at full resolution, before turning. A decoder that can skip detail gives fewer samples.
    size: tuple[int, int]
    orientation: int = 1
    taken: datetime | None = None
    colour_space: ColourSpace = None
    cmyk: bool = False
    premultiplied: bool = False
    padded: bool = False  # RGB with a fourth byte that means nothing
    # The value of white, where the type of the samples does not tell it.
    white: int | None = None

    @property
    def grid(self) -> tuple[int, int]:
        """Columns and rows of samples."""
        if isinstance(self.samples, np.ndarray):
            return self.samples.shape[1], self.samples.shape[0]
        return self.samples.size

    def rectangle(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """Samples with all their channels, alpha last: unsigned integers of the stored depth, or finite float32."""
        if isinstance(self.samples, np.ndarray):
            part = self.samples[top:bottom, left:right]
        elif (left, top, right, bottom) == (0, 0, *self.samples.size):
            part = _as_array(self.samples)
        else:
            part = _as_array(self.samples.crop((left, top, right, bottom)))
        return cv2.cvtColor(part, cv2.COLOR_RGBA2RGB) if self.padded else _computable(part)

    def opaque(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """A rectangle as grey (HxW), RGB or CMYK, with transparency laid on a backdrop."""
        part = self.rectangle(left, top, right, bottom)
        if part.ndim == 3 and part.shape[2] in (2, 4) and not self.cmyk:
            # Done before any averaging, or the colour hidden under transparent pixels would bleed into others.
            part = (on_grey if self._is_white_artwork else on_white)(part, self.premultiplied)
        return part[..., 0] if part.ndim == 3 and part.shape[2] == 1 else part

    @cached_property
    def _is_white_artwork(self) -> bool:
        """Judged on evenly spread samples of the whole image, so that every box of it gets the same backdrop."""
        columns, rows = (_spread(count) for count in self.grid)
        if isinstance(self.samples, np.ndarray):
            overview = self.samples[np.ix_(rows, columns)]
        else:
            overview = _as_array(self.samples.resize((len(columns), len(rows)), Image.Resampling.NEAREST))
        return is_white_artwork(_computable(overview), self.premultiplied)


def _spread(count: int) -> np.ndarray:
    taken = min(count, _OVERVIEW_SIDE)
    return ((np.arange(taken) + 0.5) * (count / taken)).astype(int)


def _computable(part: np.ndarray) -> np.ndarray:
    """Unsigned integers in native byte order, or finite float32."""
    if not part.dtype.isnative:
        part = part.astype(part.dtype.newbyteorder("="))
    if part.dtype.kind == "f":
        return np.nan_to_num(part, posinf=0, neginf=0).astype(np.float32, copy=False).clip(-1e30, 1e30)
    return part.astype(np.float32) if part.dtype.kind == "i" else part


def _as_array(image: Image.Image) -> np.ndarray:
    key = image.info.get("transparency")
    if image.mode.startswith("I") and key is not None:
        # Pillow would clip 16-bit grey on the way to RGBA.
        grey = np.asarray(image)
        return np.dstack([grey, np.where(grey == key, 0, 65535)]).astype(np.uint16)
    if image.mode == "La":
        image = image.convert("LA")
    elif image.mode not in _ARRAY_MODES or key is not None:
        opaque_mode = "L" if image.mode == "1" else "RGB"
        image = image.convert("RGBA" if image.has_transparency_data else opaque_mode)
    return np.asarray(image)
