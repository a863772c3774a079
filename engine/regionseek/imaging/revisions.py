"""What older decoders got wrong, so that an index decodes again only the contents that a fix can affect.

Raise DECODER_VERSION whenever some file's pixels, size or date change, and say here which files those are.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO

from ..errors import RegionseekError
from .containers import read_at
from .failures import guarded
from .formats import SIGNATURE_BYTES, identify
from .named_spaces import NamedSpace
from .readers import StoredImage, open_image

DECODER_VERSION = 2

# libheif pads each row to 16 bytes, and version 1 misread rows whose padding was no whole number of pixels.
_HEIF_UNPADDED_WIDTH = 16


@dataclass(frozen=True, slots=True)
class Recheck:
    """Unless the content must be decoded again, its stored features stand and `taken` is its date."""

    decode_again: bool
    taken: datetime | None = None


def may_affect(decoder_version: int, format: str) -> bool:
    """Whether a content that this version decoded needs a `recheck`.

    Its size and date rule nothing out: any other format can hold transparency or name a colour space.
    """
    return decoder_version < 2 and format != "PPM"


def recheck(file: BinaryIO, decoder_version: int) -> Recheck:
    """From the headers of a seekable file; no pixels are decoded. Raises OSError if the file cannot be read."""
    try:
        format = identify(read_at(file, 0, SIGNATURE_BYTES))
        with guarded(format):
            image = open_image(file, format)
            return Recheck(decoder_version < 2 and _version_1_misread(image), image.metadata.taken)
    except RegionseekError:
        return Recheck(decode_again=True)  # which reports the fault


def deserves_retry(decoder_version: int, reason: str) -> bool:
    """Whether a file that this version refused, for this reason, may be readable now."""
    # Version 1 knew fewer formats, refused small flaws, and took a lack of memory for damage.
    mended = ("damaged", "cut off", "not an image", "TIFF with", "RAW file", "OpenCV", "the decoder crashed")
    return decoder_version < 2 and reason.startswith(mended)


def _version_1_misread(image: StoredImage) -> bool:
    from .readers.raw import RawImage
    from .readers.tiff import TiffImage

    return (
        isinstance(image.colour_space, NamedSpace)
        or image.transparent  # only its pixels tell whether it is white artwork
        or image.format == "JXL"  # and only its decoder tells its colour space
        or (image.format == "HEIF" and image.size[0] % _HEIF_UNPADDED_WIDTH != 0)
        or (isinstance(image, TiffImage) and image.swapped_by_libtiff)
        or (isinstance(image, RawImage) and image.pixel_aspect != 1)
    )
