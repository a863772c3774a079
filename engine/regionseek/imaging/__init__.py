"""Bytes to one upright sRGB array: the only code that knows file formats."""

from .decoding import Header, Picture, count_frames, decode, decode_frames, read_header
from .formats import IMAGE_EXTENSIONS, SIGNATURE_BYTES, looks_like_image
from .request import MAX_PIXELS, WORKING_SIDE, TooLargeForNow
from .revisions import DECODER_VERSION

__all__ = [
    "DECODER_VERSION",
    "IMAGE_EXTENSIONS",
    "MAX_PIXELS",
    "SIGNATURE_BYTES",
    "WORKING_SIDE",
    "Header",
    "Picture",
    "TooLargeForNow",
    "count_frames",
    "decode",
    "decode_frames",
    "looks_like_image",
    "read_header",
]
