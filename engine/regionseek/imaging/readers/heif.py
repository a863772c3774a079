"""The primary image of a HEIC file, read without registering a plug-in in the host program's Pillow."""

import io

import numpy as np
import pillow_heif

from ..exif import read_exif
from ..raster import Raster
from ..request import Request


def read(data: bytes, request: Request) -> Raster:
    file = pillow_heif.open_heif(io.BytesIO(data), remove_stride=False)
    image = file[file.primary_index]
    bytes_per_pixel = 10 if image.info["bit_depth"] <= 8 else 20
    request.admit(*image.size, 2 * len(data) + bytes_per_pixel * image.size[0] * image.size[1])
    padded = np.asarray(image)
    # libheif has turned the image as the container says; the EXIF orientation only repeats that.
    _, taken = read_exif(image.info["exif"])
    return Raster(
        padded[:, : image.size[0]],
        "HEIF",
        image.size,
        taken=taken,
        profile=image.info.get("icc_profile"),
        premultiplied=image.premultiplied_alpha,
    )
