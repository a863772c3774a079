"""Finding parts of a file without reading the rest."""

import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from .failures import cut_off

# Phones append their own data to these containers, so only a box that we know can prove a cut.
_ESSENTIAL_BOXES = (b"ftyp", b"meta", b"mdat", b"moov", b"jp2h", b"jp2c", b"jxlc", b"jxlp")


class Span(NamedTuple):
    """Where the payload of a box or chunk lies in its file."""

    kind: bytes
    start: int
    end: int

    def read(self, file: BinaryIO) -> bytes:
        return read_at(file, self.start, min(self.end, file_size(file)) - self.start)


class MemoryFile(io.BytesIO):
    """A file to be read, that shares the bytes that it is given."""

    def getbuffer(self) -> memoryview:
        """Pillow measures a file by this, and BytesIO would copy all of it to make the view writable."""
        return memoryview(self.getvalue())


def read_at(file: BinaryIO, start: int, count: int = -1) -> bytes:
    """Reading the whole of a BytesIO gives its own bytes, not a copy."""
    file.seek(start)
    return file.read(count)


def file_size(file: BinaryIO) -> int:
    return file.seek(0, io.SEEK_END)


def boxes(file: BinaryIO, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The boxes that follow one another from `start`, by default those at the top level."""
    end = min(end or file_size(file), file_size(file))
    while start + 8 <= end:
        head = read_at(file, start, 16)
        length, payload = int.from_bytes(head[:4]), start + 8
        if length == 1:
            length, payload = int.from_bytes(head[8:]), start + 16
        start = max(payload, start + length) if length else end
        yield Span(head[4:8], payload, start)


def check_boxes(file: BinaryIO, format: str) -> None:
    """Refuse a file that is shorter than its boxes say; not every decoder would notice."""
    size = file_size(file)
    if read_at(file, 0, 1) == b"\0" and any(box.kind in _ESSENTIAL_BOXES and box.end > size for box in boxes(file)):
        raise cut_off(format)
