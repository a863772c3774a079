"""The formats that Pillow's own plug-ins read without help."""

import io
from importlib import import_module

from PIL import Image, ImageFile

from ...errors import RegionseekError
from ..exif import read_exif
from ..formats import cut_off, identify
from ..raster import Raster
from ..request import Request

# Plug-in name and peak bytes a pixel. `Image.open` would try other formats and impose Pillow's own pixel limit.
_PLUGINS = {
    "PNG": ("Png", 4),
    "GIF": ("Gif", 4),
    "BMP": ("Bmp", 4),
    "PPM": ("Ppm", 12),
    "WEBP": ("WebP", 18),
    "AVIF": ("Avif", 18),
    "JPEG2000": ("Jpeg2K", 28),
}


class _Stream(io.BytesIO):
    """Notes whether a decoder asked for bytes that the file does not have."""

    ran_out = False

    def read(self, size: int | None = -1, /) -> bytes:
        block = super().read(size)
        self.ran_out |= bool(size) and not block
        return block


def read(data: bytes, request: Request) -> Raster:
    format = identify(data)
    name, bytes_per_pixel = _PLUGINS[format]
    open_image = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    stream = _Stream(data)
    try:
        image = open_image(stream)
        request.admit(image.width, image.height, 2 * len(data) + bytes_per_pixel * image.width * image.height)
        image.load()
    except (MemoryError, RegionseekError):
        raise
    except Exception as error:
        if stream.ran_out or "truncated" in str(error).lower():
            raise cut_off(format) from error
        raise
    # A host program may have told Pillow to pad cut-off files.
    if stream.ran_out and ImageFile.LOAD_TRUNCATED_IMAGES:
        raise cut_off(format)
    return from_pillow(image, format)


def from_pillow(image: Image.Image, format: str) -> Raster:
    """Wrap a loaded image without copying its pixels."""
    orientation, taken = read_exif(image)
    profile = None if image.mode == "LAB" else image.info.get("icc_profile")
    white = 65535 if image.mode == "I" and format in ("PNG", "PPM") else None
    return Raster(image, format, image.size, orientation, taken, profile, cmyk=image.mode == "CMYK", white=white)
