"""One reader for each kind of file, imported only when a file needs it."""

from importlib import import_module
from typing import BinaryIO

from .stored_image import StoredImage

__all__ = ["StoredImage", "open_image"]

_OWN_READERS = frozenset({"JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "JXL", "PSD", "RAW"})


def open_image(file: BinaryIO, format: str) -> StoredImage:
    """Read the headers of a file that is in this format."""
    reader = import_module(f"{__name__}.{format.lower() if format in _OWN_READERS else 'plugins'}")
    file.seek(0)
    return reader.open_image(file, format)
