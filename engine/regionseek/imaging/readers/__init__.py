"""One reader for each kind of file, imported only when a file needs it."""

from importlib import import_module

from ..formats import check_length
from ..raster import Raster
from ..request import Request

_OWN_READERS = {"JPEG": "jpeg", "TIFF": "tiff", "HEIF": "heif", "JXL": "jxl", "RAW": "raw"}


def read_file(data: bytes, format: str, request: Request) -> Raster:
    check_length(data, format)
    reader = import_module(f"{__name__}.{_OWN_READERS.get(format, 'plugins')}")
    return reader.read(data, request)
