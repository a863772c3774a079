"""The one path from a file or a query to pixels: read, shrink, convert to sRGB, turn upright."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

import numpy as np
from PIL import Image

from ..errors import InvalidOption, UnreadableImage
from .colour import to_srgb
from .containers import MemoryFile
from .failures import guarded
from .formats import identify
from .orientation import stored_box, turn_upright, upright_size
from .raster import Raster
from .readers import StoredImage, open_image
from .request import MAX_PIXELS, WORKING_SIDE, Box, Request
from .shrinking import shrink

FileBytes = bytes | bytearray | memoryview
# A reduced JPEG that has this share of the wanted detail is not worth decoding a second time.
_ENOUGH_DETAIL = 3 / 4


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """`pixels` is upright sRGB, C-contiguous uint8 HxWx3, and may be read-only.

    `detail` is the same picture at up to `detail_side`; it is `pixels` itself where that would be no larger.
    `width` and `height` are those of the whole upright original.
    """

    pixels: np.ndarray
    width: int
    height: int
    format: str
    taken: datetime | None
    detail: np.ndarray
    # Only from `decode_frames`, and valid until the next frame is asked for: the samples as the file stores them.
    raster: Raster | None = None


@dataclass(frozen=True, slots=True)
class Header:
    """The upright size, and the estimated peak of memory when decoding at full resolution, as a small box needs."""

    width: int
    height: int
    format: str
    decoding_bytes: int


def read_header(data: FileBytes, *, max_pixels: int = MAX_PIXELS) -> Header:
    """Decodes no pixels. Raises UnreadableImage or MissingExtra as `decode` would for a fault in the header."""
    image = _open(bytes(data))
    request = Request(WORKING_SIDE, (0, 0, 1, 1), max_pixels, None)
    request.check_pixels(*image.size)
    return Header(*upright_size(image.size, image.orientation), image.format, image.peak_bytes(request))


def decode(
    source: FileBytes | Image.Image | np.ndarray,
    *,
    side: int = WORKING_SIDE,
    detail_side: int | None = None,
    box: Box | None = None,
    max_pixels: int = MAX_PIXELS,
    max_memory: int | None = None,
) -> Picture:
    """Decode an image, or its `box` (x, y, width, height when upright), shrunk to at most `side` pixels long.

    Raises UnreadableImage, MissingExtra, InvalidOption for a bad box, MemoryError, or TooLargeForNow if the
    estimated peak, the file's own bytes included, is over `max_memory` bytes.
    """
    if side < 1:
        raise InvalidOption(f"side must be at least 1, not {side}")
    request = Request(side, box, max_pixels, max_memory)
    if isinstance(source, Image.Image | np.ndarray):
        from .readers.memory import open_in_memory

        with guarded("Pillow image"):
            image = open_in_memory(source)
        return _first_picture(image, request, detail_side)
    if not isinstance(source, FileBytes):
        raise TypeError(f"an image must be bytes, a Pillow image or an array, not {type(source).__name__}")
    data = bytes(source)
    try:
        return _first_picture(_open(data), request, detail_side)
    except UnreadableImage as refusal:
        if refusal.__cause__ is None:
            raise
    # A library failed. It may have lacked memory that has been freed since, so only a second failure counts.
    return _first_picture(_open(data), request, detail_side)


def count_frames(data: FileBytes) -> int:
    """How many pictures `decode_frames` gives. Only an animated JPEG XL has to be decoded to tell."""
    image = _open(bytes(data))
    with guarded(image.format):
        return image.count_frames()


def decode_frames(
    data: FileBytes, *, side: int = WORKING_SIDE, max_pixels: int = MAX_PIXELS, max_memory: int | None = None
) -> Iterator[Picture]:
    """Each frame or page in turn, beginning with the one that `decode` gives; the limits hold for each.

    Thumbnails, depth and gain maps, an icon's other sizes and Photoshop's layers are no frames.
    """
    request = Request(side, None, max_pixels, max_memory)
    image = _open(bytes(data))
    rasters = chain([_read(image, request)], image.later_frames(request))
    while True:
        with guarded(image.format, image.peak_bytes(request)):
            raster = next(rasters, None)
            if raster is None:
                return
            picture = _picture(raster, request)
        yield replace(picture, raster=raster)


def _open(data: bytes) -> StoredImage:
    format = identify(data)
    with guarded(format, len(data)):
        return open_image(MemoryFile(data), format)


def _first_picture(image: StoredImage, request: Request, detail_side: int | None) -> Picture:
    with guarded(image.format, image.admit(request)):
        raster = image.read(request)
        picture = _picture(raster, request)
    if detail_side is None or min(detail_side, max(_wanted_box(raster, request)[2:])) <= request.side:
        return picture
    enough = round(_ENOUGH_DETAIL * detail_side)
    if raster.grid[0] < raster.size[0] and _samples_along(raster, request) < enough:
        raster = _read(image, replace(request, side=enough))
    with guarded(image.format):
        detail = _develop(raster, replace(request, side=min(detail_side, _samples_along(raster, request))))
    return replace(picture, detail=detail)


def _read(image: StoredImage, request: Request) -> Raster:
    with guarded(image.format, image.admit(request)):
        return image.read(request)


def _picture(raster: Raster, request: Request) -> Picture:
    pixels = _develop(raster, request)
    return Picture(pixels, *upright_size(raster.size, raster.orientation), raster.format, raster.taken, pixels)


def _develop(raster: Raster, request: Request) -> np.ndarray:
    pixels = shrink(raster, _wanted_box(raster, request), request.side)
    pixels = turn_upright(to_srgb(pixels, raster.colour_space), raster.orientation)
    # A view would alias the caller's array, or keep a whole full-size image alive.
    if isinstance(raster.samples, np.ndarray) and np.may_share_memory(pixels, raster.samples):
        pixels = pixels.copy()
    return np.ascontiguousarray(pixels)


def _wanted_box(raster: Raster, request: Request) -> Box:
    width, height = upright_size(raster.size, raster.orientation)
    return stored_box(request.box_within(width, height), width, height, raster.orientation)


def _samples_along(raster: Raster, request: Request) -> int:
    """How many samples were decoded along the longer side of the wanted part."""
    return max(1, round(max(_wanted_box(raster, request)[2:]) * max(raster.grid) / max(raster.size)))
