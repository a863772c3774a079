"""Decoded samples as the file stores them: not yet shrunk, turned or converted to sRGB."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
from PIL import Image

_ARRAY_MODES = frozenset({"L", "LA", "RGB", "RGBA", "CMYK", "I", "F", "I;16", "I;16L", "I;16B", "I;16N"})


@dataclass(slots=True)
class Raster:
    samples: np.ndarray | Image.Image
    format: str
    # Width and height at full resolution, before turning. A decoder that can skip detail gives fewer samples.
    size: tuple[int, int]
    orientation: int = 1
    taken: datetime | None = None
    profile: bytes | None = None
    cmyk: bool = False
    premultiplied: bool = False
    # The value of white, where the type of the samples does not tell it.
    white: int | None = None

    @property
    def grid(self) -> tuple[int, int]:
        """Columns and rows of samples."""
        if isinstance(self.samples, np.ndarray):
            return self.samples.shape[1], self.samples.shape[0]
        return self.samples.size

    def opaque(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        """A rectangle as grey (HxW), RGB or CMYK in native byte order, with transparency laid on white."""
        if isinstance(self.samples, np.ndarray):
            part = self.samples[top:bottom, left:right]
        elif (left, top, right, bottom) == (0, 0, *self.samples.size):
            part = _as_array(self.samples)
        else:
            part = _as_array(self.samples.crop((left, top, right, bottom)))
        if not part.dtype.isnative:
            part = part.astype(part.dtype.newbyteorder("="))
        if part.dtype.kind == "f":
            part = np.nan_to_num(part, posinf=0, neginf=0).clip(-1e30, 1e30).astype(np.float32, copy=False)
        elif part.dtype.kind == "i":
            part = part.astype(np.float32)
        if part.ndim == 3 and part.shape[2] in (2, 4) and not self.cmyk:
            part = _on_white(part, self.premultiplied)
        return part[..., 0] if part.ndim == 3 and part.shape[2] == 1 else part


def _as_array(image: Image.Image) -> np.ndarray:
    key = image.info.get("transparency")
    if image.mode.startswith("I") and key is not None:
        # Pillow would clip 16-bit grey on the way to RGBA.
        grey = np.asarray(image)
        return np.where(grey == key, 65535, grey).astype(np.uint16)
    if image.mode == "La":
        image = image.convert("LA")
    elif image.mode not in _ARRAY_MODES or key is not None:
        opaque_mode = "L" if image.mode == "1" else "RGB"
        image = image.convert("RGBA" if image.has_transparency_data else opaque_mode)
    return np.asarray(image)


def _on_white(part: np.ndarray, premultiplied: bool) -> np.ndarray:
    # Done before any averaging, or the colour hidden under transparent pixels would bleed into their neighbours.
    colour, alpha = part[..., :-1], part[..., -1:]
    white = 1 if part.dtype.kind == "f" else np.iinfo(part.dtype).max
    if alpha.min() >= white:
        return colour
    if premultiplied:
        return np.minimum(colour, alpha) + (white - alpha)
    if part.dtype.kind == "f":
        return 1 - (1 - colour) * alpha.clip(0, 1)
    ink = np.multiply(white - colour, alpha, dtype=f"u{2 * part.itemsize}")
    return white - ((ink + white // 2) // white).astype(part.dtype)
