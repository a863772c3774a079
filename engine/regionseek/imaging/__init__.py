"""Bytes to one upright sRGB array: the only code that knows file formats."""

from .decoding import Picture, decode
from .formats import IMAGE_EXTENSIONS
from .request import MAX_PIXELS, WORKING_SIDE, TooLargeForNow

__all__ = ["IMAGE_EXTENSIONS", "MAX_PIXELS", "WORKING_SIDE", "Picture", "TooLargeForNow", "decode"]
