"""JPEG XL, through the extra `formats`."""

import re
from dataclasses import replace

import numpy as np

from ...errors import MissingExtra
from ..exif import read_exif
from ..formats import boxes, cut_off
from ..raster import Raster
from ..request import Request
from . import jpeg

_ASPECT_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_SAMPLE_TYPES = {"I;16": np.uint16, "F;16": np.float16, "F": np.float32}
_BYTES_PER_PIXEL = 32


def read(data: bytes, request: Request) -> Raster:
    try:
        from pillow_jxl import Decoder  # type: ignore[attr-defined]
    except ImportError as error:
        raise MissingExtra("formats", "JPEG XL") from error

    width, height = _stated_size(data)
    request.admit(width, height, len(data) + _BYTES_PER_PIXEL * width * height)
    is_jpeg, info, decoded, profile, metadata = Decoder(num_threads=0)(data)
    if is_jpeg:
        return replace(jpeg.read(bytes(decoded), request), format="JXL")
    samples = np.frombuffer(decoded, _SAMPLE_TYPES.get(info.mode, np.uint8)).reshape(info.height, info.width, -1)
    exif = next((bytes(box.data) for box in metadata if box.box_type == b"Exif"), b"")
    # libjxl has turned the image. Writers disagree on what comes before the EXIF block in its box.
    block = re.search(rb"(II\*\0|MM\0\*).*", exif, re.DOTALL)
    _, taken = read_exif(block[0] if block else None)
    return Raster(samples, "JXL", (info.width, info.height), taken=taken, profile=bytes(profile or b""))


def _stated_size(data: bytes) -> tuple[int, int]:
    """The SizeHeader of ISO 18181-1. The library tells the size only after decoding everything."""
    start: int | None = 0
    if data[0] == 0:
        # A partial codestream box begins with its 4-byte index.
        start = next((at + 4 * (kind == b"jxlp") for kind, at, _ in boxes(data) if kind in (b"jxlc", b"jxlp")), None)
    if start is None:
        raise cut_off("JXL")
    bits = int.from_bytes(data[start + 2 : start + 12], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    in_eighths = take(1)

    def length() -> int:
        return 8 * (take(5) + 1) if in_eighths else take((9, 13, 18, 30)[take(2)]) + 1

    height = length()
    if ratio := take(3):
        across, down = _ASPECT_RATIOS[ratio - 1]
        return height * across // down, height
    return length(), height
