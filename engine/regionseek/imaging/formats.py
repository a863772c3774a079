"""Which format some bytes are in, and which file names are worth opening."""

import re
from collections.abc import Iterator

from ..errors import UnreadableImage

_DEFAULT_EXTENSIONS = (
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .gif .bmp .tif .tiff .jp2 .j2k .j2c .jpc .jpf .jpx "
    ".avif .heic .heif .hif .ppm .pgm .pbm .pnm"
)
_EXTRA_EXTENSIONS = (
    ".jxl .3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .kdc .mef .mos .mrw .nef .nrw .orf .pef .raf .rw2 .rwl .sr2 .srw"
)
IMAGE_EXTENSIONS = frozenset(f"{_DEFAULT_EXTENSIONS} {_EXTRA_EXTENSIONS}".split())

_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    # Some of these begin like a TIFF, so they come first.
    "RAW": rb"II\*\0....(?:CR\x02|IIII)|IIR[OS]\x08|MMOR\0|IIU\0|FUJIFILMCCD-RAW|\0MRM|II....HEAPCCDR|....ftypcrx ",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "JPEG2000": rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51",
    "JXL": rb"\0\0\0\x0cJXL \r\n\x87\n|\xff\x0a",
    "AVIF": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}?avi[fs])",
    "HEIF": rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)",
    "PPM": rb"P[1-6]\s+[#\d]",
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % signature for signature in _SIGNATURES.values()), re.DOTALL)
_FORMATS = tuple(_SIGNATURES)
# Phones append their own data to these containers, so only a box that we know can prove a cut.
_ESSENTIAL_BOXES = (b"ftyp", b"meta", b"mdat", b"moov", b"jp2h", b"jp2c", b"jxlc", b"jxlp")


def identify(data: bytes) -> str:
    if not data:
        raise UnreadableImage("empty file")
    match = _SIGNATURE.match(data)
    if match is None or match.lastindex is None:
        raise UnreadableImage("not an image in a supported format")
    return _FORMATS[match.lastindex - 1]


def cut_off(format: str) -> UnreadableImage:
    return UnreadableImage(f"cut off: the file ends before its {format} data does")


def check_length(data: bytes, format: str) -> None:
    """Refuse a file that is shorter than its container says; not every decoder would notice."""
    if format == "WEBP" and int.from_bytes(data[4:8], "little") + 8 > len(data):
        raise cut_off(format)
    boxed = format in ("AVIF", "HEIF", "JPEG2000", "JXL") and data[0] == 0
    if boxed and any(kind in _ESSENTIAL_BOXES and end > len(data) for kind, _, end in boxes(data)):
        raise cut_off(format)


def boxes(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """The type, payload start and end of each top-level box of an ISO base media file."""
    position = 0
    while position + 8 <= len(data):
        length, start = int.from_bytes(data[position : position + 4]), position + 8
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8]), start + 8
        end = max(start, position + length) if length else len(data)
        yield data[position + 4 : position + 8], start, end
        position = end
