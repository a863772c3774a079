"""Pillow refuses the headers of images over 179 megapixels, which phones and scanners make. We have our own limit."""

import threading
from collections.abc import Callable
from typing import TypeVar

from PIL import Image

Opened = TypeVar("Opened")
_lifting = threading.Lock()


def at_any_size(read_header: Callable[[], Opened]) -> Opened:
    """For plug-ins that take no memory for pixels as they open a file.

    The limit is the host program's too, so it is lifted only for a header that it has stopped, and only so long.
    """
    try:
        return read_header()
    except Image.DecompressionBombError:
        with _lifting:
            limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            try:
                return read_header()
            finally:
                Image.MAX_IMAGE_PIXELS = limit
