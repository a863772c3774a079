"""Images that a caller already holds: Pillow images and arrays. Neither is changed."""

import io
import struct
from dataclasses import replace

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile

from ...errors import UnreadableImage
from ..colour import declared_space
from ..metadata import metadata_of
from ..raster import Raster
from ..request import Request
from .jpeg import JpegImage
from .plugins import white_of
from .stored_image import StoredImage


def open_in_memory(image: Image.Image | np.ndarray) -> StoredImage:
    if isinstance(image, np.ndarray):
        return _ArrayImage(image)
    if isinstance(image, JpegImageFile) and image.fp and image.tile and not image.decoderconfig and not image.tell():
        # Not loaded yet, so not edited: its bytes give the very pixels that ingest saw.
        position = image.fp.tell()
        image.fp.seek(0)
        data = image.fp.read()
        image.fp.seek(position)
        return JpegImage(io.BytesIO(data), "JPEG")
    return _PillowImage(image)


class _PillowImage(StoredImage):
    def __init__(self, image: Image.Image) -> None:
        if 0 in image.size:
            raise UnreadableImage("the image has no pixels")
        self._image, self.size, self.format = image, image.size, image.format or "PIL"

    def decoder_bytes(self, request: Request) -> int:
        return 4 * self.size[0] * self.size[1]

    def read(self, request: Request) -> Raster:
        image = self._image
        image.load()
        self.metadata = replace(metadata_of(image), orientation=_orientation(image))
        profile = None if image.mode == "LAB" else image.info.get("icc_profile")
        self.colour_space = declared_space(profile, self.metadata.named_space)
        return self.raster(image, size=image.size, white=white_of(image))


def _orientation(image: Image.Image) -> int:
    """Pillow's own view counts, as it knows whether the image has been turned since it was opened."""
    try:
        orientation = image.getexif().get(Base.Orientation, 1)
    except (SyntaxError, ValueError, TypeError, OSError, struct.error):
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


class _ArrayImage(StoredImage):
    format = "ARRAY"

    def __init__(self, array: np.ndarray) -> None:
        if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
            raise UnreadableImage(
                f"an array must be HxW (grey), HxWx3 (RGB) or HxWx4 (RGBA), not of shape {array.shape}"
            )
        if array.dtype.kind != "f" and (array.dtype.kind != "u" or array.itemsize > 2):
            raise UnreadableImage(f"an array must hold uint8, uint16 or floats from 0 to 1, not {array.dtype}")
        self._array, self.size = np.asarray(array), (array.shape[1], array.shape[0])

    def decoder_bytes(self, request: Request) -> int:
        return 0

    def read(self, request: Request) -> Raster:
        array = self._array
        if array.dtype.kind != "f":
            return self.raster(array)
        # Filters leave rounding errors just outside the range.
        if not -0.001 <= array.min() <= array.max() <= 1.001:
            raise UnreadableImage(f"a float array must lie from 0 to 1, not from {array.min():g} to {array.max():g}")
        return self.raster(array, white=1)
