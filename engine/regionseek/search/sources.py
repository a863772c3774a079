"""The ways to give an image as a query or an example."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from regionseek.content import check_file_size, content_id
from regionseek.errors import InvalidOption, UnreadableImage
from regionseek.imaging import MAX_PIXELS, WORKING_SIDE, Picture, decode
from regionseek.paths import PathLike, resolve
from regionseek.search.hits import Hit
from regionseek.search.parsing import Box


@dataclass(frozen=True)
class Indexed:
    """An image of the index, which needs no file. When matching anywhere, `box` narrows it to the nearest window."""

    content_id: str
    box: Box | None = None


Pixels = PathLike | bytes | Image.Image | np.ndarray
Source = Pixels | Indexed | Hit


def as_list(sources: Source | Sequence[Source] | None) -> list[Source]:
    if sources is None:
        return []
    if isinstance(sources, str | os.PathLike | bytes | Image.Image | np.ndarray | Indexed | Hit):
        return [sources]
    try:
        return list(sources)
    except TypeError:
        raise InvalidOption(f"a query is a path, bytes, a PIL image or an array, not {sources!r}") from None


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return resolve(source)
    if isinstance(source, Hit | Indexed):
        return source.path if isinstance(source, Hit) else source.content_id
    return "-"


def read(
    source: Pixels, box: Box | None = None, max_pixels: int = MAX_PIXELS, side: int = WORKING_SIDE
) -> tuple[Picture, bytes]:
    """The picture and its content id. Pixels in memory have no file, so their id is a hash of the pixels."""
    name = name_of(source)
    try:
        data = _file_bytes(name) if isinstance(source, str | os.PathLike) else source
        picture = decode(data, box=box, max_pixels=max_pixels, side=side)
    except UnreadableImage as error:
        raise UnreadableImage(f"cannot read {'the image' if name == '-' else name}: {error}") from error
    except TypeError as error:
        raise InvalidOption(str(error)) from error
    return picture, content_id(data if isinstance(data, bytes) else picture.pixels.tobytes())


def _file_bytes(path: str) -> bytes:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise UnreadableImage("it is a folder" if os.path.isdir(path) else "it is not a regular file")
        check_file_size(os.path.getsize(path))
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise UnreadableImage(error.strerror) from error
