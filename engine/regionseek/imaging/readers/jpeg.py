"""JPEG, decoded at the smallest scale that the result allows."""

import io
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from ...errors import UnreadableImage
from ..colour import declared_space
from ..containers import file_size, read_at
from ..failures import cut_off
from ..metadata import metadata_of
from ..raster import Raster
from ..request import Request
from .jpeg_ending import END_MARKER, decode_to_the_end
from .pillow_limit import at_any_size
from .stored_image import StoredImage

_PICTURE_ENTRIES = 0xB002


class JpegImage(StoredImage):
    def __init__(self, file: BinaryIO, format: str) -> None:
        self.format, self._file = format, file
        self._header = _read_header(file)
        self._file_bytes = file_size(file)
        self.size = self._header.size
        self.metadata = metadata_of(self._header)
        marked = self.metadata.named_space if self._header.mode == "RGB" else None
        self.colour_space = declared_space(self._header.info.get("icc_profile"), marked)

    def _reduction(self, request: Request) -> int:
        # A side thinner than the reduction would vanish.
        most = min(self.spare_resolution(request), *self.size)
        return next(reduction for reduction in (8, 4, 2, 1) if reduction == 1 or reduction <= most)

    def decoder_bytes(self, request: Request) -> int:
        pixels = self.size[0] * self.size[1]
        # A progressive file keeps every 16-bit coefficient until its last scan, at whatever scale it is decoded.
        coefficient_bytes = 2 * pixels * self._header.layers if "progressive" in self._header.info else 0
        return self._file_bytes + coefficient_bytes + 4 * pixels // self._reduction(request) ** 2

    def read(self, request: Request) -> Raster:
        (width, height), reduction = self.size, self._reduction(request)
        mode = "RGBX" if self._header.mode == "RGB" else self._header.mode  # as Pillow holds it
        reduced = -(-width // reduction), -(-height // reduction)

        samples = decode_to_the_end(read_at(self._file, 0), lambda data: _decode(data, mode, reduced, reduction))
        # A last, partial row or column is averaged with whatever the encoder padded its blocks with.
        whole = samples[: height // reduction, : width // reduction]
        return self.raster(whole, cmyk=mode == "CMYK", padded=mode == "RGBX")

    def count_frames(self) -> int:
        return 1 + sum(1 for _ in self._other_pictures())

    def later_frames(self, request: Request) -> Iterator[Raster]:
        for picture in self._other_pictures():
            picture.admit(request)
            yield picture.read(request)

    def _other_pictures(self) -> Iterator["JpegImage"]:
        """The other views in a multi-picture file (CIPA DC-007), without its previews and its maps of gain or depth."""
        try:
            entries = (self._header._getmp() or {}).get(_PICTURE_ENTRIES, [])
        except (SyntaxError, TypeError, IndexError, struct.error):
            return
        for entry in entries[1:]:
            kind = entry["Attribute"]["MPType"]
            data = read_at(self._file, self._header.info["mpoffset"] + entry["DataOffset"], entry["Size"])
            # Editors often keep the table and drop the pictures.
            if "Thumbnail" in kind or not data.startswith(b"\xff\xd8\xff"):
                continue
            other = JpegImage(io.BytesIO(data), self.format)
            alike = (other.size, other._header.mode) == (self.size, self._header.mode)
            if "Multi-Frame" in kind or (alike and b"hdrgm:" not in other._header.info.get("xmp", b"")):
                yield other


def _decode(data: bytes, mode: str, size: tuple[int, int], reduction: int) -> np.ndarray:
    """Straight into an array, as copying the pixels out of Pillow would add a sixth to the time."""
    samples = np.empty((size[1], size[0], 1 if mode == "L" else 4), np.uint8)
    image = Image.frombuffer(mode, size, samples, "raw", mode, 0, 1)
    image.readonly = 0  # or Pillow would write to a copy
    # Unlike `load`, one call on all the bytes never pads a cut-off file, whatever the host program told Pillow,
    # and it can decode arithmetic coding, which cannot pause between blocks of input.
    image.frombytes(data, "jpeg", "CMYK;I" if mode == "CMYK" else mode, "", reduction, 0)
    return samples


def _read_header(file: BinaryIO) -> JpegImageFile:
    def from_the_start() -> JpegImageFile:
        file.seek(0)
        return JpegImageFile(file)

    try:
        return at_any_size(from_the_start)
    except (SyntaxError, OSError, struct.error) as error:
        if depth := re.search(r"cannot handle (12|16)-bit", str(error)):
            raise UnreadableImage(f"{depth[1]}-bit JPEG is not supported") from None
        if file.tell() >= (size := file_size(file)) and read_at(file, size - 2) != END_MARKER:
            raise cut_off("JPEG") from None
        raise


open_image = JpegImage
