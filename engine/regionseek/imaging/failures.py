"""What a decoder's exception means: a bad file, or a lack of memory that is no fault of the file."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from types import ModuleType
from typing import cast

import cv2
import numpy as np
from PIL import Image

from ..errors import MissingExtra, RegionseekError, UnreadableImage

_IGNORE_PILLOW = ("ignore", None, Warning, re.compile(r"PIL\.|pillow_"), 0)
# Beyond its pixels, a decoder maps its library and the stacks of its threads.
_DECODER_OVERHEAD = 128 * 2**20


def cut_off(format: str) -> UnreadableImage:
    return UnreadableImage(f"cut off: the file ends before its {format} data does")


def import_optional(module: str, purpose: str) -> ModuleType:
    """A library of the extra `formats`."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise MissingExtra("formats", purpose) from None


@contextmanager
def guarded(format: str, needed_bytes: int = 0) -> Iterator[None]:
    """Silence the decoders' warnings, and turn their many kinds of exception into UnreadableImage or MemoryError."""
    # `catch_warnings` swaps the whole list, which races between threads; adding and removing an entry does not.
    filters = cast(list[object], warnings.filters)
    filters.insert(0, _IGNORE_PILLOW)
    try:
        yield
    except Image.DecompressionBombError:
        raise UnreadableImage("over the pixel limit that Pillow sets for this format") from None
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, RegionseekError) and error.__cause__ is None:
            raise
        if _lacks_memory(error, needed_bytes):
            raise MemoryError(f"there is not enough memory to decode this {format} data") from error
        if isinstance(error, RegionseekError | ImportError) or (isinstance(error, OSError) and error.errno):
            raise
        raise UnreadableImage(f"damaged or cut-off {format} data") from error
    finally:
        with suppress(ValueError):
            filters.remove(_IGNORE_PILLOW)


def require_memory(needed_bytes: int) -> None:
    """Raise MemoryError unless so much can be had now. It is never touched, so asking costs nothing."""
    np.empty(needed_bytes, np.uint8)


def _lacks_memory(error: Exception, needed_bytes: int) -> bool:
    """libjpeg, libwebp and libavif report a failed allocation as bad data, so ask for the memory that they needed."""
    if isinstance(error, cv2.error) and re.search("Insufficient memory|bad_alloc", str(error)):
        return True
    try:
        require_memory(needed_bytes + _DECODER_OVERHEAD)
    except MemoryError:
        return True
    return False
