"""Grey, RGB and CMYK to sRGB, from an ICC profile or from a colour space that the file only names."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

from .named_spaces import NamedSpace, hdr_space_of_profile

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

# An ICC profile, a named space, or None for sRGB.
ColourSpace = bytes | NamedSpace | None


def declared_space(profile: object, named: NamedSpace | None = None) -> ColourSpace:
    """The one that counts: a profile before a name, except that no profile can describe HDR."""
    if not profile or not isinstance(profile, bytes) or (named and named.is_hdr):
        return named
    return hdr_space_of_profile(profile) or profile


def to_srgb(pixels: np.ndarray, space: ColourSpace) -> np.ndarray:
    """uint8 grey (HxW), RGB or CMYK to HxWx3."""
    if isinstance(space, NamedSpace):
        return space.to_srgb(to_srgb(pixels, None))
    mode = "L" if pixels.ndim == 2 else "RGB" if pixels.shape[2] == 3 else "CMYK"
    transform = _transform(space, mode) if space else None
    if transform is not None:
        return np.asarray(transform.apply(_as_image(pixels, mode)))
    if mode == "L":
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    if mode == "CMYK":
        return np.asarray(_as_image(pixels, mode).convert("RGB"))
    return pixels


def _as_image(pixels: np.ndarray, mode: str) -> Image.Image:
    return Image.frombytes(mode, (pixels.shape[1], pixels.shape[0]), pixels.tobytes())


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> "ImageCmsTransform | None":
    """None for a profile that is unusable, which viewers ignore too, or that is just sRGB."""
    from PIL import ImageCms

    try:
        # Without its one-pixel cache a transform can be shared between threads.
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except ImageCms.PyCMSError:
        return None
    return None if mode == "RGB" and _changes_nothing(transform) else transform


def _changes_nothing(transform: "ImageCmsTransform") -> bool:
    levels = np.arange(0, 256, 15, dtype=np.uint8)
    cube = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    return bool(cv2.absdiff(np.asarray(transform.apply(_as_image(cube, "RGB"))), cube).max() <= 1)
