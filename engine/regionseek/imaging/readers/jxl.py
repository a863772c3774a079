"""JPEG XL, through the extra `formats`."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from types import ModuleType
from typing import BinaryIO

import numpy as np

from ..colour import declared_space
from ..containers import Span, boxes, check_boxes, file_size, read_at
from ..failures import cut_off, import_optional
from ..metadata import read_metadata
from ..orientation import upright_size
from ..raster import Raster
from ..request import Request
from .jpeg import JpegImage
from .stored_image import StoredImage

_ASPECT_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_SAMPLE_TYPES = {"I;16": np.uint16, "F;16": np.float16, "F": np.float32}
_BYTES_PER_PIXEL = 32
_MOST_METADATA_BYTES = 4 * 2**20


class JxlImage(StoredImage):
    def __init__(self, file: BinaryIO, format: str) -> None:
        self._pillow_jxl = import_optional("pillow_jxl", "JPEG XL")
        check_boxes(file, format)
        self.format, self._file, self._file_bytes = format, file, file_size(file)
        parts = list(boxes(file)) if read_at(file, 0, 1) == b"\0" else [Span(b"jxlc", 0, self._file_bytes)]
        codestream = next((part for part in parts if part.kind in (b"jxlc", b"jxlp")), None)
        if codestream is None:
            raise cut_off(format)
        # A partial codestream box begins with its 4-byte index, and the codestream with a 2-byte signature.
        start = codestream.start + 4 * (codestream.kind == b"jxlp") + 2
        self.size, self._animated = _Bits(read_at(file, start, 32)).image_header()
        self.metadata = read_metadata(self._box(parts, b"Exif"), self._box(parts, b"xml "))

    def _box(self, parts: list[Span], kind: bytes) -> bytes | None:
        for part in parts:
            if part.kind == kind:
                return part.read(self._file)
            if part.kind == b"brob" and read_at(self._file, part.start, 4) == kind:
                with suppress(_imagecodecs().BrotliError):
                    return bytes(_imagecodecs().brotli_decode(part.read(self._file)[4:], out=_MOST_METADATA_BYTES))
        return None

    @property
    def orientation(self) -> int:
        return 1  # libjxl turns the image as the codestream says.

    def decoder_bytes(self, request: Request) -> int:
        return self._file_bytes + _BYTES_PER_PIXEL * self.size[0] * self.size[1]

    def read(self, request: Request) -> Raster:
        is_jpeg, info, decoded, profile, _ = self._pillow_jxl.Decoder(num_threads=0)(read_at(self._file, 0))
        if is_jpeg:
            return replace(JpegImage(io.BytesIO(decoded), "JPEG").read(request), format=self.format)
        self.colour_space = declared_space(bytes(profile or b""))
        if self._animated:  # pillow-jxl-plugin gives the last frame, and imagecodecs no profile
            return next(self._frames())
        samples = np.frombuffer(decoded, _SAMPLE_TYPES.get(info.mode, np.uint8))
        return self._raster(samples.reshape(info.height, info.width, -1))

    def count_frames(self) -> int:
        return sum(1 for _ in self._frames()) if self._animated else 1

    def later_frames(self, request: Request) -> Iterator[Raster]:
        if self._animated:
            yield from islice(self._frames(), 1, None)

    def _frames(self) -> Iterator[Raster]:
        data = read_at(self._file, 0)
        samples = _imagecodecs().jpegxl_decode(data, 0)
        for number in count(1):
            yield self._raster(samples.reshape(self.size[1], self.size[0], -1))
            if not _decode_frame(data, number, samples):
                return

    def _raster(self, samples: np.ndarray) -> Raster:
        return self.raster(samples, size=samples.shape[1::-1], white=1 if samples.dtype.kind == "f" else None)


def _imagecodecs() -> ModuleType:
    return import_optional("imagecodecs", "JPEG XL")


def _decode_frame(data: bytes, number: int, samples: np.ndarray) -> bool:
    """Decode into `samples`, if there is such a frame. Past the last, imagecodecs only leaves them as they were."""
    for filler in (0, 1):
        samples.fill(filler)
        _imagecodecs().jpegxl_decode(data, number, out=samples)
        if (samples != filler).any():
            return True
    return False


class _Bits:
    """The first fields of a codestream (ISO 18181-1). The libraries tell them only after decoding everything."""

    def __init__(self, data: bytes) -> None:
        self._bits = int.from_bytes(data, "little")

    def image_header(self) -> tuple[tuple[int, int], bool]:
        """The upright size, and whether the image is animated."""
        size = self._size()
        all_default = self._take(1)
        if all_default or not self._take(1):
            return size, False
        orientation = self._take(3) + 1
        if self._take(1):
            self._size()  # at which to show it
        if self._take(1):
            self._skip_preview_size()
        return upright_size(size, orientation), bool(self._take(1))

    def _take(self, bits: int) -> int:
        self._bits, value = divmod(self._bits, 1 << bits)
        return value

    def _size(self) -> tuple[int, int]:
        in_eighths = self._take(1)

        def length() -> int:
            return 8 * (self._take(5) + 1) if in_eighths else self._take((9, 13, 18, 30)[self._take(2)]) + 1

        height = length()
        if ratio := self._take(3):
            across, down = _ASPECT_RATIOS[ratio - 1]
            return height * across // down, height
        return length(), height

    def _skip_preview_size(self) -> None:
        lengths = (0, 0, 5, 9) if self._take(1) else (6, 8, 10, 12)
        self._take(lengths[self._take(2)])
        if not self._take(3):
            self._take(lengths[self._take(2)])


open_image = JxlImage
