"""AVIF. Pillow decodes it, but does not tell the colour space that a file names in its `nclx` box."""

import io
import struct
from typing import BinaryIO

from ..colour import declared_space
from ..containers import Span, boxes
from ..named_spaces import NamedSpace, space_of_code_points
from .plugins import PluginImage

_VERSION_AND_FLAGS = 4


class AvifImage(PluginImage):
    def read_headers(self) -> None:
        super().read_headers()
        self.colour_space = declared_space(self.image.info.get("icc_profile"), _named_space(self.file))


def _named_space(file: BinaryIO) -> NamedSpace | None:
    """That of the primary image; a gain map or an alpha plane in the same file has its own (ISO 23008-12)."""
    meta = next((box for box in boxes(file) if box.kind == b"meta"), None)
    if meta is None:
        return None
    in_meta = _children(file, meta._replace(start=meta.start + _VERSION_AND_FLAGS))
    if b"pitm" not in in_meta or b"iprp" not in in_meta:
        return None
    primary = int.from_bytes(in_meta[b"pitm"].read(file)[_VERSION_AND_FLAGS:])
    in_properties = _children(file, in_meta[b"iprp"])
    numbers = _property_numbers(in_properties[b"ipma"].read(file), primary)
    container = in_properties[b"ipco"]
    for number, box in enumerate(boxes(file, container.start, container.end), start=1):
        if number in numbers and box.kind == b"colr" and (colour := box.read(file)).startswith(b"nclx"):
            return space_of_code_points(*struct.unpack_from(">HH", colour, 4))
    return None


def _children(file: BinaryIO, parent: Span) -> dict[bytes, Span]:
    return {box.kind: box for box in boxes(file, parent.start, parent.end)}


def _property_numbers(associations: bytes, item: int) -> list[int]:
    """The properties that an `ipma` box gives to an item."""
    id_bytes, number_bytes = 4 if associations[0] else 2, 2 if associations[3] & 1 else 1
    without_essential_bit = 2 ** (8 * number_bytes - 1) - 1
    entries = io.BytesIO(associations[8:])
    while entry := entries.read(id_bytes + 1):
        numbers = [int.from_bytes(entries.read(number_bytes)) & without_essential_bit for _ in range(entry[-1])]
        if int.from_bytes(entry[:-1]) == item:
            return numbers
    return []


open_image = AvifImage
