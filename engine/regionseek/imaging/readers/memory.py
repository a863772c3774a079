"""Images that a caller already holds: Pillow images and arrays. Neither is changed."""

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from ...errors import UnreadableImage
from ..raster import Raster
from ..request import Request
from . import jpeg
from .plugins import from_pillow


def read_pillow(image: Image.Image, request: Request) -> Raster:
    if isinstance(image, JpegImageFile) and image.fp and image.tile and not image.decoderconfig and not image.tell():
        # Not loaded yet, so not edited: its bytes give the very pixels that ingest saw.
        position = image.fp.tell()
        image.fp.seek(0)
        data = image.fp.read()
        image.fp.seek(position)
        return jpeg.read(data, request)
    if 0 in image.size:
        raise UnreadableImage("the image has no pixels")
    request.admit(*image.size, 4 * image.width * image.height)
    image.load()
    return from_pillow(image, image.format or "PIL")


def read_array(array: np.ndarray, request: Request) -> Raster:
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise UnreadableImage(f"an array must be HxW (grey), HxWx3 (RGB) or HxWx4 (RGBA), not of shape {array.shape}")
    is_float = array.dtype.kind == "f"
    if not is_float and (array.dtype.kind != "u" or array.itemsize > 2):
        raise UnreadableImage(f"an array must hold uint8, uint16 or floats from 0 to 1, not {array.dtype}")
    height, width = array.shape[:2]
    request.admit(width, height, 0)
    # Filters leave rounding errors just outside the range.
    if is_float and not -0.001 <= array.min() <= array.max() <= 1.001:
        raise UnreadableImage(f"a float array must lie from 0 to 1, not from {array.min():g} to {array.max():g}")
    return Raster(np.asarray(array), "ARRAY", (width, height))
