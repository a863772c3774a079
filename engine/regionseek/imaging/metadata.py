"""Orientation, date and colour marking from EXIF, XMP and IPTC. Broken metadata never costs an image its pixels."""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, BinaryIO

from PIL import Image, TiffTags
from PIL.ExifTags import IFD, Base, Interop

from .dates import parse_date
from .named_spaces import ADOBE_RGB, NamedSpace

_UNCALIBRATED = 0xFFFF
_PHOTOSHOP_IPTC, _PHOTOSHOP_EXIF, _PHOTOSHOP_XMP = 1028, 1058, 1060
_IPTC_CREATED, _IPTC_DIGITIZED = (55, 60), (62, 63)  # the datasets of the date and of the time
# Writers disagree on what comes before the TIFF header of an EXIF block.
_TIFF_HEADER = re.compile(rb"(?:II|MM)(?:[*+]\0|\0[*+])")
_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)(\d)')


@dataclass(frozen=True, slots=True)
class Metadata:
    orientation: int = 1
    taken: datetime | None = None
    named_space: NamedSpace | None = None


def read_metadata(
    exif: bytes | BinaryIO | None = None,
    xmp: object = None,
    iptc: object = None,
    creation_time: object = None,
    directory: int | None = None,
) -> Metadata:
    """`exif` is an EXIF block, or a whole file with TIFF's structure and the offset of a page's `directory`.

    `creation_time` is PNG's text of that name.
    """
    if not (exif or xmp or iptc or creation_time):
        return Metadata()
    tags = _exif_tags(exif, directory) if exif else {}
    xmp_text, iptc_records = _as_bytes(xmp or tags.get(Base.XMLPacket)), _as_bytes(iptc or tags.get(Base.IPTCNAA))
    orientation = tags.get(Base.Orientation, 1)
    if Base.Orientation not in tags and (stated := _XMP_ORIENTATION.search(xmp_text)):
        orientation = int(stated[1])
    dates = map(parse_date, filter(None, _written_dates(tags, xmp_text, iptc_records, creation_time)))
    return Metadata(
        int(orientation) if orientation in range(1, 9) else 1,
        next(filter(None, dates), None),
        ADOBE_RGB if str(tags.get(Interop.InteropIndex)).startswith("R03") else None,
    )


def metadata_of(image: Image.Image) -> Metadata:
    """From what Pillow has found in a file's header."""
    info = image.info
    photoshop = info.get("photoshop") or {number: data for number, _, data in getattr(image, "resources", ())}
    return read_metadata(
        info.get("exif") or photoshop.get(_PHOTOSHOP_EXIF),
        info.get("xmp") or photoshop.get(_PHOTOSHOP_XMP),
        photoshop.get(_PHOTOSHOP_IPTC),
        info.get("Creation Time"),
    )


def _written_dates(tags: Mapping[int, Any], xmp: bytes, iptc: bytes, creation_time: object) -> Iterator[object]:
    """The best first: when the picture was taken, then when it was digitised. Never when the file was edited."""
    yield tags.get(Base.DateTimeOriginal)
    yield _xmp_property(xmp, b"exif:DateTimeOriginal")
    yield _xmp_property(xmp, b"photoshop:DateCreated")
    yield _iptc_date(iptc, *_IPTC_CREATED)
    yield tags.get(Base.DateTimeDigitized)
    yield _xmp_property(xmp, b"exif:DateTimeDigitized")
    yield _xmp_property(xmp, b"xmp:CreateDate")
    yield _xmp_property(xmp, b"xap:CreateDate")
    yield _iptc_date(iptc, *_IPTC_DIGITIZED)
    yield creation_time


def _exif_tags(exif: bytes | BinaryIO, directory: int | None) -> dict[int, Any]:
    """The few tags that are used here, from whichever directory holds them."""
    from .directories import read_directory

    if isinstance(exif, bytes):
        header = _TIFF_HEADER.search(exif)
        exif = io.BytesIO(exif[header.start() :] if header else b"")
    found: dict[int, Any] = {}
    dates = (Base.DateTimeOriginal, Base.DateTimeDigitized)
    try:
        main = read_directory(exif, directory)
        found |= {tag: main[tag] for tag in (Base.Orientation, *dates, Base.XMLPacket) if tag in main}
        if Base.IPTCNAA in main:
            main.tagtype[Base.IPTCNAA] = TiffTags.UNDEFINED  # Photoshop declares these bytes to be 32-bit numbers.
            found[Base.IPTCNAA] = main[Base.IPTCNAA]
        if IFD.Exif in main:
            camera = read_directory(exif, main[IFD.Exif], IFD.Exif)
            found |= {tag: camera[tag] for tag in dates if camera.get(tag)}
            # Cameras mark Adobe RGB as an uncalibrated space with the interoperability index R03 (DCF 2.0).
            if camera.get(Base.ColorSpace) == _UNCALIBRATED and IFD.Interop in camera:
                interoperability = read_directory(exif, camera[IFD.Interop], IFD.Interop)
                found[Interop.InteropIndex] = interoperability.get(Interop.InteropIndex)
    except MemoryError:
        raise
    except Exception:  # Pillow's parser fails in many ways; what it has read until then is sound.
        pass
    return found


def _xmp_property(xmp: bytes, name: bytes) -> bytes | None:
    """Written as an attribute or as an element. A search also copes with the broken XML that some programs write."""
    match = re.search(name + rb"""(?:\s*=\s*["']|(?:\s[^<>]{0,200})?>)\s*([^"'<]{1,64})""", xmp) if xmp else None
    return match[1] if match else None


def _iptc_date(records: bytes, date_dataset: int, time_dataset: int) -> bytes | None:
    """A dataset is 0x1C, its record (2), its number, a 16-bit length and its value."""
    date = re.search(rb"\x1c\x02%s\0[\x08\x0a]([\d:-]{8,10})" % re.escape(bytes([date_dataset])), records)
    time = re.search(rb"\x1c\x02%s\0.(\d\d:?\d\d:?\d\d)" % re.escape(bytes([time_dataset])), records, re.DOTALL)
    return date[1] + b" " + (time[1] if time else b"") if date else None


def _as_bytes(value: object) -> bytes:
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    return value.encode(errors="replace") if isinstance(value, str) else value if isinstance(value, bytes) else b""
