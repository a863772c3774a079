"""Grey, RGB and CMYK under any ICC profile to sRGB."""

import io
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform


def to_srgb(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """uint8 grey (HxW), RGB or CMYK to HxWx3."""
    mode = "L" if pixels.ndim == 2 else "RGB" if pixels.shape[2] == 3 else "CMYK"
    transform = _transform(profile, mode) if profile and isinstance(profile, bytes) else None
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
