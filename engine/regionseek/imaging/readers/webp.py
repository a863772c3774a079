"""WebP. Its headers are read here, because libwebp takes the memory for two canvases as it opens a file."""

from collections.abc import Iterator
from typing import BinaryIO

from ..colour import declared_space
from ..containers import Span, file_size, read_at
from ..failures import cut_off
from ..metadata import read_metadata
from .plugins import PluginImage

# The flags of the extended header.
_HAS_XMP, _HAS_EXIF, _HAS_ALPHA, _HAS_PROFILE = 0x04, 0x08, 0x10, 0x20
_OPTIONAL_CHUNKS = {b"XMP ": _HAS_XMP, b"EXIF": _HAS_EXIF, b"ICCP": _HAS_PROFILE}


class WebpImage(PluginImage):
    def read_headers(self) -> None:
        head = read_at(self.file, 0, 30)
        end = int.from_bytes(head[4:8], "little") + 8
        if end > file_size(self.file):
            raise cut_off("WEBP")
        if head[12:16] == b"VP8X":
            self._read_extended(head[20:], end)
        elif head[12:16] == b"VP8L":
            bits = int.from_bytes(head[21:25], "little")
            self.size = (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
            self.transparent = bool(bits >> 28 & 1)
        else:
            bits = int.from_bytes(head[26:30], "little")
            self.size = bits & 0x3FFF, bits >> 16 & 0x3FFF

    def _read_extended(self, header: bytes, end: int) -> None:
        flags = header[0]
        self.size = int.from_bytes(header[4:7], "little") + 1, int.from_bytes(header[7:10], "little") + 1
        self.transparent = bool(flags & _HAS_ALPHA)
        found = {
            chunk.kind: chunk.read(self.file)
            for chunk in _chunks(self.file, end)
            if flags & _OPTIONAL_CHUNKS.get(chunk.kind, 0)
        }
        self.metadata = read_metadata(found.get(b"EXIF"), found.get(b"XMP "))
        self.colour_space = declared_space(found.get(b"ICCP"))


def _chunks(file: BinaryIO, end: int) -> Iterator[Span]:
    position = 12
    while position + 8 <= end:
        head = read_at(file, position, 8)
        length = int.from_bytes(head[4:], "little")
        yield Span(head[:4], position + 8, position + 8 + length)
        position += 8 + length + length % 2


open_image = WebpImage
