"""The one path from a file or a query to pixels: read, shrink, convert to sRGB, turn upright."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import cast

import numpy as np
from PIL import Image

from ..errors import InvalidOption, RegionseekError, UnreadableImage
from .colour import to_srgb
from .formats import identify
from .orientation import stored_box, turn_upright, upright_size
from .raster import Raster
from .readers import read_file
from .request import MAX_PIXELS, WORKING_SIDE, Box, Request
from .shrinking import shrink

_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\.|pillow_"), 0)


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """`pixels` is upright sRGB, C-contiguous uint8 HxWx3, and may be read-only.

    `width` and `height` are those of the whole upright original.
    """

    pixels: np.ndarray
    width: int
    height: int
    format: str
    taken: datetime | None


def decode(
    source: bytes | Image.Image | np.ndarray,
    *,
    side: int = WORKING_SIDE,
    box: Box | None = None,
    max_pixels: int = MAX_PIXELS,
    max_memory: int | None = None,
) -> Picture:
    """Decode an image, or its `box` (x, y, width, height when upright), shrunk to at most `side` pixels long.

    Raises UnreadableImage, MissingExtra, InvalidOption for a bad box, or TooLargeForNow if the estimated peak,
    the file's own bytes included, is over `max_memory` bytes.
    """
    if side < 1:
        raise InvalidOption(f"side must be at least 1, not {side}")
    request = Request(side, box, max_pixels, max_memory)
    if isinstance(source, bytes):
        format = identify(source)
        with _guarded(f"damaged or cut-off {format} data"):
            return _develop(read_file(source, format, request), request)

    from .readers.memory import read_array, read_pillow

    if isinstance(source, Image.Image):
        with _guarded("the Pillow image is closed, damaged or cut off"):
            return _develop(read_pillow(source, request), request)
    if isinstance(source, np.ndarray):
        return _develop(read_array(source, request), request)
    raise TypeError(f"an image must be bytes, a Pillow image or an array, not {type(source).__name__}")


def _develop(raster: Raster, request: Request) -> Picture:
    width, height = upright_size(raster.size, raster.orientation)
    box = stored_box(request.box_within(width, height), width, height, raster.orientation)
    pixels = to_srgb(shrink(raster, box, request.side), raster.profile)
    pixels = turn_upright(pixels, raster.orientation)
    # A view would alias the caller's array, or keep a whole full-size image alive.
    if isinstance(raster.samples, np.ndarray) and np.may_share_memory(pixels, raster.samples):
        pixels = pixels.copy()
    return Picture(np.ascontiguousarray(pixels), width, height, raster.format, raster.taken)


@contextmanager
def _guarded(reason: str) -> Iterator[None]:
    """Silence the decoders' warnings, and turn their many kinds of exception into one."""
    # `catch_warnings` swaps the whole list, which races between threads; adding and removing an entry does not.
    filters = cast(list[object], warnings.filters)
    filters.insert(0, _IGNORE_PILLOW)
    try:
        yield
    except (RegionseekError, MemoryError, ImportError):
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableImage("over the pixel limit that Pillow sets for this format") from error
    except Exception as error:
        raise UnreadableImage(reason) from error
    finally:
        with suppress(ValueError):
            filters.remove(_IGNORE_PILLOW)
