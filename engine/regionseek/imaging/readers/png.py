"""PNG. Pillow refuses a file for one large or damaged optional chunk, so it is shown only those that make pixels."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from ..colour import declared_space
from ..containers import Span, file_size, read_at
from ..failures import cut_off
from ..metadata import read_metadata
from ..named_spaces import space_of_code_points
from .plugins import PluginImage

_SIGNATURE_BYTES, _HEAD_BYTES, _CHECKSUM_BYTES = 8, 8, 4
_ANIMATION = (b"acTL", b"fcTL", b"fdAT")
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
_XMP, _CREATION_TIME = b"XML:com.adobe.xmp", b"Creation Time"
# ImageMagick and GIMP keep other formats' metadata as hexadecimal text.
_RAW_EXIF, _RAW_APP1, _RAW_IPTC, _RAW_XMP = (
    b"Raw profile type " + name for name in (b"exif", b"APP1", b"iptc", b"xmp")
)
_KEYWORDS = (_XMP, _CREATION_TIME, b"exif", _RAW_EXIF, _RAW_APP1, _RAW_IPTC, _RAW_XMP)
_LONGEST_KEYWORD = 79
_MOST_INFLATED_BYTES = 16 * 2**20
_WITH_ALPHA = (4, 6)


class PngImage(PluginImage):
    def read_headers(self) -> None:
        self._left_out: list[Span] = []
        found: dict[bytes, bytes] = {}  # by chunk type, or by keyword
        for chunk in _chunks(self.file):
            optional = chunk.kind[:1].islower() and chunk.kind not in _ANIMATION
            if optional or chunk.kind == b"IHDR":
                self._collect(chunk, found)
            if optional and not (chunk.kind == b"tRNS" and b"tRNS" in found):
                self._left_out.append(chunk)
        if b"IHDR" not in found and file_size(self.file) < 33:
            raise cut_off("PNG")
        width, height, _, colour_type = struct.unpack_from(">IIBB", found[b"IHDR"])
        self.size = width, height
        self.transparent = colour_type in _WITH_ALPHA or b"tRNS" in found
        self.metadata = read_metadata(
            found.get(b"eXIf") or found.get(b"exif") or _from_hex(found.get(_RAW_EXIF) or found.get(_RAW_APP1)),
            found.get(_XMP) or _from_hex(found.get(_RAW_XMP)),
            _from_hex(found.get(_RAW_IPTC)),
            found.get(_CREATION_TIME),
        )
        named = space_of_code_points(*found[b"cICP"][:2]) if len(found.get(b"cICP", b"")) == 4 else None
        self.colour_space = declared_space(found.get(b"iCCP"), named)

    def _collect(self, chunk: Span, found: dict[bytes, bytes]) -> None:
        """Keep what a chunk says, if it is wanted, sound and the first of its kind."""
        name = chunk.kind
        if chunk.kind in _TEXT:
            name = read_at(self.file, chunk.start, _LONGEST_KEYWORD + 1).partition(b"\0")[0]
        wanted = _KEYWORDS if chunk.kind in _TEXT else (b"IHDR", b"tRNS", b"eXIf", b"iCCP", b"cICP")
        if name in wanted and name not in found:
            payload = chunk.read(self.file)
            if zlib.crc32(payload, zlib.crc32(chunk.kind)) == int.from_bytes(self.file.read(_CHECKSUM_BYTES)):
                with suppress(zlib.error, IndexError):
                    found[name] = _value(chunk.kind, payload)

    def bytes_for_plugin(self) -> bytes:
        data = read_at(self.file, 0)
        if not self._left_out:
            return data
        starts = [0, *(chunk.end + _CHECKSUM_BYTES for chunk in self._left_out)]
        ends = [*(chunk.start - _HEAD_BYTES for chunk in self._left_out), len(data)]
        return b"".join(memoryview(data)[start:end] for start, end in zip(starts, ends, strict=True))


def _chunks(file: BinaryIO) -> Iterator[Span]:
    position = _SIGNATURE_BYTES
    while len(head := read_at(file, position, _HEAD_BYTES)) == _HEAD_BYTES and head[4:].isalpha():
        if head[4:] == b"IEND":
            return
        start = position + _HEAD_BYTES
        chunk = Span(head[4:], start, start + int.from_bytes(head[:4]))
        yield chunk
        position = chunk.end + _CHECKSUM_BYTES


def _value(kind: bytes, payload: bytes) -> bytes:
    """The payload without its keyword, unpacked."""
    if kind not in (*_TEXT, b"iCCP"):
        return payload
    value = payload.partition(b"\0")[2]
    if kind == b"tEXt":
        return value
    if kind == b"iTXt":  # two bytes on its compression, a language, and the keyword in that language
        compressed, value = value[0], value[2:].split(b"\0", 2)[2]
        return _inflate(value) if compressed else value
    return _inflate(value[1:])


def _inflate(packed: bytes) -> bytes:
    return zlib.decompressobj().decompress(packed, _MOST_INFLATED_BYTES)


def _from_hex(profile: bytes | None) -> bytes | None:
    """An empty line, a name and a length come before the digits."""
    try:
        return bytes.fromhex(profile.split(b"\n", 3)[3].decode()) if profile else None
    except (ValueError, IndexError):
        return None


open_image = PngImage
