"""One reader for each kind of file, imported only when a file needs it."""

from functools import cache
from importlib import import_module
from types import ModuleType
from typing import BinaryIO

from .stored_image import StoredImage

__all__ = ["StoredImage", "open_image"]

_OWN_READERS = frozenset({"JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "JXL", "PSD", "RAW"})


def open_image(file: BinaryIO, format: str) -> StoredImage:
    """Read the headers of a file that is in this format."""
    file.seek(0)
    return _reader(format).open_image(file, format)


@cache
def _reader(format: str) -> ModuleType:
    return import_module(f"{__name__}.{format.lower() if format in _OWN_READERS else 'plugins'}")
