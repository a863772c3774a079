"""The one path from a file or a query to pixels: read, shrink, convert to sRGB, turn upright."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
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

    `detail` is the same picture at up to `detail_side`; it is `pixels` itself where that would be no larger.
    `width` and `height` are those of the whole upright original.
    """

    pixels: np.ndarray
    width: int
    height: int
    format: str
    taken: datetime | None
    detail: np.ndarray


def decode(
    source: bytes | Image.Image | np.ndarray,
    *,
    side: int = WORKING_SIDE,
    detail_side: int | None = None,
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
            return _picture(partial(read_file, source, format), request, detail_side)

    from .readers.memory import read_array, read_pillow

    if isinstance(source, Image.Image):
        with _guarded("the Pillow image is closed, damaged or cut off"):
            return _picture(partial(read_pillow, source), request, detail_side)
    if isinstance(source, np.ndarray):
        return _picture(partial(read_array, source), request, detail_side)
    raise TypeError(f"an image must be bytes, a Pillow image or an array, not {type(source).__name__}")


def _picture(read: Callable[[Request], Raster], request: Request, detail_side: int | None) -> Picture:
    raster = read(request)
    width, height = upright_size(raster.size, raster.orientation)
    box = stored_box(request.box_within(width, height), width, height, raster.orientation)
    pixels = detail = _develop(raster, box, request.side)
    if detail_side and min(detail_side, max(box[2:])) > request.side:
        enough = min(detail_side * 3 // 4, max(box[2:]))
        if max(box[2:]) * raster.grid[0] // raster.size[0] < enough:
            raster = read(replace(request, side=enough))
        detail = _develop(raster, box, min(detail_side, max(box[2:]) * raster.grid[0] // raster.size[0]))
    return Picture(pixels, width, height, raster.format, raster.taken, detail)


def _develop(raster: Raster, box: Box, side: int) -> np.ndarray:
    pixels = turn_upright(to_srgb(shrink(raster, box, side), raster.profile), raster.orientation)
    # A view would alias the caller's array, or keep a whole full-size image alive.
    if isinstance(raster.samples, np.ndarray) and np.may_share_memory(pixels, raster.samples):
        pixels = pixels.copy()
    return np.ascontiguousarray(pixels)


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
