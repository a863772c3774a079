"""HEIC, read without registering a plug-in in the host program's Pillow."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pillow_heif

from ..colour import declared_space
from ..containers import check_boxes, file_size
from ..metadata import read_metadata
from ..named_spaces import space_of_code_points
from ..raster import Raster
from ..request import Request
from .stored_image import StoredImage


class HeifImage(StoredImage):
    format = "HEIF"

    def __init__(self, image: pillow_heif.HeifImage, file_bytes: int, others: list[pillow_heif.HeifImage]) -> None:
        self._image, self._file_bytes, self._others = image, file_bytes, others
        self.size = image.size
        self.transparent = image.has_alpha
        self.metadata = read_metadata(image.info.get("exif"), image.info.get("xmp"))
        nclx = image.info.get("nclx_profile")
        named = space_of_code_points(nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else None
        self.colour_space = declared_space(image.info.get("icc_profile"), named)

    @property
    def orientation(self) -> int:
        return 1  # libheif turns the image as the container says; the EXIF orientation only repeats that.

    def decoder_bytes(self, request: Request) -> int:
        bytes_per_pixel = 10 if self._image.info["bit_depth"] <= 8 else 20
        return 2 * self._file_bytes + bytes_per_pixel * self.size[0] * self.size[1]

    def read(self, request: Request) -> Raster:
        samples = np.asarray(self._image)
        return self.raster(samples, size=self._image.size, premultiplied=self._image.premultiplied_alpha)

    def count_frames(self) -> int:
        return 1 + len(self._others)

    def later_frames(self, request: Request) -> Iterator[Raster]:
        while self._others:  # each keeps its pixels for as long as it is held
            frame = HeifImage(self._others.pop(0), self._file_bytes, [])
            frame.admit(request)
            yield frame.read(request)


def open_image(file: BinaryIO, format: str) -> HeifImage:
    """The primary image comes first."""
    check_boxes(file, format)
    container = pillow_heif.open_heif(file)
    images = list(container)
    return HeifImage(images.pop(container.primary_index), file_size(file), images)
