"""The ways to give an image as a query or an example."""

import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import BinaryIO, NamedTuple, cast

import numpy as np
from PIL import Image

from regionseek.boxes import Box
from regionseek.errors import InvalidOption
from regionseek.parsing import is_content_id, parse_box
from regionseek.paths import PathLike, resolve
from regionseek.search.hits import Hit
from regionseek.search.words import Words

WRITTEN_BOX = re.compile(r"[-\d. ]+(,[-\d. ]+){3}")


@dataclass(frozen=True)
class Indexed:
    """An image of the index, which needs no file. When matching anywhere, `box` narrows it to a part."""

    content_id: str
    box: Box | None = None


class Boxed(NamedTuple):
    """A query with a box of its own. A plain pair of an image and a box is read as this."""

    image: "Pixels | Indexed | Hit"
    box: Box | None  # None: the whole image, matched anywhere


Pixels = PathLike | bytes | Image.Image | np.ndarray
ImageInput = Pixels | Indexed | Hit | Boxed
QueryInput = ImageInput | Words
# What callers may pass; `as_list` brings it to the forms above.
GivenImage = ImageInput | bytearray | memoryview | BinaryIO
GivenImages = GivenImage | Iterable[GivenImage | tuple[GivenImage, str | Sequence[float] | None]]


def normalised(given: object) -> ImageInput:
    """Open files and buffers become bytes, a content id that names no file an indexed image, and a pair Boxed."""
    if isinstance(given, io.IOBase):
        return given.read()
    if isinstance(given, bytearray | memoryview):
        return bytes(given)
    if isinstance(given, str) and is_content_id(given) and not os.path.exists(given):
        return Indexed(given)
    if _is_image_with_box(given):
        image, box = cast(tuple, given)
        return Boxed(unboxed(normalised(image)), None if box is None else parse_box(box))
    return cast(ImageInput, given)


def _is_image_with_box(given: object) -> bool:
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    box = given[1]
    if isinstance(box, str):
        return WRITTEN_BOX.fullmatch(box) is not None and not os.path.exists(box)
    return box is None or (isinstance(box, tuple | list | np.ndarray) and all(isinstance(n, Real) for n in box))


def as_list(given: GivenImages | None) -> list[ImageInput]:
    if given is None:
        return []
    single = str | os.PathLike | bytes | bytearray | memoryview | io.IOBase | Image.Image | Indexed | Hit
    is_picture = isinstance(given, np.ndarray) and given.dtype.kind not in "OU"
    if isinstance(given, single) or is_picture or _is_image_with_box(given):
        return [normalised(given)]
    try:
        return list(map(normalised, cast(Iterable[object], given)))
    except TypeError:
        raise InvalidOption(f"a query is a path, bytes, a PIL image or an array, not {given!r}") from None


def unboxed(given: ImageInput) -> Pixels | Indexed | Hit:
    return given.image if isinstance(given, Boxed) else given


def name_of(given: QueryInput) -> str:
    if isinstance(given, Words):
        return given.name
    given = unboxed(given)
    if isinstance(given, str | os.PathLike):
        return resolve(given)
    if isinstance(given, Hit | Indexed):
        return given.path if isinstance(given, Hit) else given.content_id
    return "-"
