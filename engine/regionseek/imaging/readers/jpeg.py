"""JPEG, decoded at the smallest scale that the result allows."""

import io
import re
import struct

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from ...errors import UnreadableImage
from ..exif import read_exif
from ..formats import cut_off
from ..raster import Raster
from ..request import Request

_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_PADDING = (128, (128, 128, 128))


def read(data: bytes, request: Request) -> Raster:
    header = _read_header(data)
    width, height = header.size
    spare = request.spare_resolution(width, height)
    # A side thinner than the reduction would vanish.
    reduction = next(n for n in (8, 4, 2, 1) if n == 1 or n <= min(spare, width, height))
    reduced = -(-width // reduction), -(-height // reduction)
    # A progressive file keeps every 16-bit coefficient until its last scan, at whatever scale it is decoded.
    coefficient_bytes = 2 * width * height * header.layers if "progressive" in header.info else 0
    request.admit(width, height, len(data) + coefficient_bytes + 4 * reduced[0] * reduced[1])

    samples = _decode(data, header.mode, reduced, reduction)
    # libjpeg pads with mid-grey when the end marker comes early. Bytes put before the marker then change the
    # image, while a complete one, which may be just as grey, ignores them.
    if samples.getpixel((-1, -1)) in _PADDING and "progressive" not in header.info:
        end = data.find(_END, header.fp.tell() if header.fp else 0)
        if end > 0 and _decode(data[:end] + b"\x5a" * 64 + data[end:], header.mode, reduced, reduction) != samples:
            raise cut_off("JPEG")
    # A last, partial row or column is averaged with whatever the encoder padded its blocks with.
    if (whole := (width // reduction, height // reduction)) != reduced:
        samples = samples.crop((0, 0, *whole))
    orientation, taken = read_exif(header) if "exif" in header.info or "xmp" in header.info else (1, None)
    profile = header.info.get("icc_profile")
    return Raster(samples, "JPEG", header.size, orientation, taken, profile, cmyk=header.mode == "CMYK")


def _decode(data: bytes, mode: str, size: tuple[int, int], reduction: int) -> Image.Image:
    # Unlike `load`, one call on all the bytes never pads a cut-off file, whatever the host program told Pillow,
    # and it can decode arithmetic coding, which cannot pause between blocks of input.
    try:
        return Image.frombytes(mode, size, data, "jpeg", "CMYK;I" if mode == "CMYK" else mode, "", reduction, 0)
    except ValueError as error:
        if "not enough image data" in str(error) or data.rfind(_END) < data.rfind(_SCAN):
            raise cut_off("JPEG") from error
        raise


def _read_header(data: bytes) -> JpegImageFile:
    stream = io.BytesIO(data)
    try:
        return JpegImageFile(stream)
    except (SyntaxError, OSError, struct.error) as error:
        if depth := re.search(r"cannot handle (12|16)-bit", str(error)):
            raise UnreadableImage(f"{depth[1]}-bit JPEG is not supported") from error
        if stream.tell() >= len(data) and not data.endswith(_END):
            raise cut_off("JPEG") from error
        raise
