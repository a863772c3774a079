"""Which format some bytes are in, and which file names are worth opening."""

import re

from ..errors import UnreadableImage

_DEFAULT_EXTENSIONS = (
    ".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .gif .bmp .tif .tiff .jp2 .j2k .j2c .jpc .jpf .jpx "
    ".avif .heic .heif .hif .ppm .pgm .pbm .pnm .tga .ico .psd .qoi .dds .sgi .pcx "
    ".jif .jfi .pjpeg .pjp .insp .jps .jpg_large .jpg_orig .jpg_medium .jpg_small .png_large .avifs .heics .btf"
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
    "PSD": rb"8BPS\0\x01",
    "QOI": rb"qoif.{8}[\x03\x04][\0\x01]",
    "DDS": rb"DDS \x7c\0\0\0",
    "ICO": rb"\0\0\x01\0[^\0]\0",
    "SGI": rb"\x01\xda[\0\x01][\x01\x02]",
    "PCX": rb"\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08]",
    # TGA has no signature. These are the values that its header allows without and with a palette.
    "TGA": rb".(?:\0[\x02\x03\x0a\x0b]\0{4}.|\x01[\x01\x09]....[\x10\x18\x20]).{8}[\x01\x08\x10\x18\x20]",
}
SIGNATURE_BYTES = 64
_BARE_JPEG_XL = b"\xff\x0a"
_SIGNATURE = re.compile(b"|".join(b"(%s)" % signature for signature in _SIGNATURES.values()), re.DOTALL)
_FORMATS = tuple(_SIGNATURES)
# Text and other data begin like these too often for a file to be taken in by its first bytes alone.
_AMBIGUOUS = frozenset({"PPM", "ICO", "SGI", "PCX", "TGA"})


def identify(start: bytes) -> str:
    """The format of a file, from at least its first SIGNATURE_BYTES."""
    if not start:
        raise UnreadableImage("empty file")
    format = _format(start)
    if format is None:
        raise UnreadableImage("not an image in a supported format")
    return format


def looks_like_image(start: bytes) -> bool:
    """Whether the first SIGNATURE_BYTES of a file show it to be a picture, whatever its name."""
    format = _format(start)
    return format is not None and format not in _AMBIGUOUS and not start.startswith(_BARE_JPEG_XL)


def _format(start: bytes) -> str | None:
    match = _SIGNATURE.match(start)
    return _FORMATS[match.lastindex - 1] if match and match.lastindex else None
