"""The ways to give an image as a query or an example."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from PIL import Image

from regionseek.boxes import Box
from regionseek.content import content_id, read_file
from regionseek.errors import InvalidOption, UnreadableImage
from regionseek.imaging import MAX_PIXELS, WORKING_SIDE, Picture, decode
from regionseek.parsing import is_content_id
from regionseek.paths import PathLike, resolve
from regionseek.search.hits import Hit


@dataclass(frozen=True)
class Indexed:
    """An image of the index, which needs no file. When matching anywhere, `box` narrows it to the nearest window."""

    content_id: str
    box: Box | None = None


Pixels = PathLike | bytes | Image.Image | np.ndarray
ImageInput = Pixels | Indexed | Hit


def normalised(source: ImageInput) -> ImageInput:
    """An open file becomes its bytes, and a content id that names no file becomes an indexed image."""
    if isinstance(source, io.IOBase):
        return source.read()
    if isinstance(source, str) and is_content_id(source) and not os.path.exists(source):
        return Indexed(source)
    return source


def as_list(sources: ImageInput | Sequence[ImageInput] | None) -> list[ImageInput]:
    if sources is None:
        return []
    single = str | os.PathLike | bytes | io.IOBase | Image.Image | Indexed | Hit
    if isinstance(sources, single) or (isinstance(sources, np.ndarray) and sources.dtype.kind not in "OU"):
        return [normalised(sources)]
    try:
        return list(map(normalised, cast(Sequence[ImageInput], sources)))
    except TypeError:
        raise InvalidOption(f"a query is a path, bytes, a PIL image or an array, not {sources!r}") from None


def name_of(source: ImageInput) -> str:
    if isinstance(source, str | os.PathLike):
        return resolve(source)
    if isinstance(source, Hit | Indexed):
        return source.path if isinstance(source, Hit) else source.content_id
    return "-"


def read(
    source: Pixels, box: Box | None = None, max_pixels: int = MAX_PIXELS, side: int = WORKING_SIDE
) -> tuple[Picture, bytes]:
    """The picture and its content id. Pixels that were not opened from a file are hashed themselves."""
    name = name_of(source)
    try:
        data = read_file(name) if isinstance(source, str | os.PathLike) else source
        picture = decode(data, box=box, max_pixels=max_pixels, side=side)
    except UnreadableImage as error:
        raise UnreadableImage(f"cannot read {'the image' if name == '-' else name}: {error}") from error
    except TypeError as error:
        raise InvalidOption(str(error)) from error
    if os.path.isfile(opened_from := getattr(source, "filename", "")):
        data = read_file(opened_from)
    return picture, content_id(data if isinstance(data, bytes) else picture.pixels.tobytes())
