"""One image of a query, however it was given: its pixels, and its stored features if an index holds it."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from PIL import Image

from regionseek import sources
from regionseek.boxes import Box, clipped
from regionseek.catalog.corpus import Corpus, StoredImage
from regionseek.catalog.images import look_up
from regionseek.catalog.loading import load_bytes
from regionseek.content import content_id, read_file
from regionseek.errors import InvalidOption, UnreadableImage
from regionseek.imaging import WORKING_SIDE, Picture, decode
from regionseek.parsing import parse_content_id
from regionseek.search.hits import Hit
from regionseek.search.inputs import Boxed, ImageInput, Indexed, name_of, unboxed
from regionseek.search.words import reads_like_words


class QueryImage:
    """Nothing is read or decoded before a matcher asks for it, and nothing twice."""

    def __init__(self, corpus: Corpus, given: ImageInput, box: Box | None = None) -> None:
        if isinstance(given, Boxed):
            box = self._box = given.box
        else:
            self._box = box or (given.box if isinstance(given, Hit | Indexed) else None)
        self._corpus = corpus
        self._given = given = unboxed(given)
        self._pictures: dict[tuple[Box | None, int], Picture] = {}
        # Named by its content id, so its file may be offline; `stored` is then never None.
        self.is_indexed = isinstance(given, Hit | Indexed)
        # Drawn by the user, and so to be taken exactly. Else the box is a hit's, and stands for what matched there.
        self.has_drawn_box = box is not None

    @cached_property
    def name(self) -> str:
        """Its path, or - if it has none."""
        if isinstance(self._given, Indexed):
            return look_up(self._corpus, self.content_id).paths[0]
        return name_of(self._given)

    @cached_property
    def content_id(self) -> bytes:
        """Of its file. Pixels that were not opened from a file are hashed themselves."""
        if isinstance(self._given, Hit | Indexed):
            return parse_content_id(self._given.content_id)
        if isinstance(self._data, bytes):
            return content_id(self._data)
        opened_from = getattr(self._given, "filename", "") if isinstance(self._given, Image.Image) else ""
        return content_id(read_file(opened_from) if os.path.isfile(opened_from) else self.picture().pixels.tobytes())

    @cached_property
    def stored(self) -> StoredImage | None:
        """Where an index holds this very content. An image in memory may have been edited, so it is never stored."""
        if self.is_indexed:
            return self._corpus.require(self.content_id)
        return self._corpus.find(self.content_id) if isinstance(self._data, bytes) else None

    @cached_property
    def size(self) -> tuple[int, int]:
        """Width and height of the whole upright image."""
        if self.is_indexed:
            return self._corpus.require(self.content_id).size
        picture = next(iter(self._pictures.values()), None) or self.picture()
        return picture.width, picture.height

    @property
    def box(self) -> Box | None:
        """The part that is asked about, clipped to the image."""
        return self._box and clipped(self._box, *self.size)

    def picture(self, *, whole: bool = False, side: int = WORKING_SIDE) -> Picture:
        """The pixels in the box, or all of them. Raises ImageUnavailable for an indexed image with no file."""
        return self.part(None if whole else self._box, side)

    def part(self, box: Box | None, side: int = WORKING_SIDE) -> Picture:
        """The pixels in any box of the image."""
        if (box, side) not in self._pictures:
            data = self._data
            with self._naming_errors():
                self._pictures[box, side] = decode(data, box=box, side=side, max_pixels=self._corpus.max_pixels)
        return self._pictures[box, side]

    @cached_property
    def _data(self) -> bytes | Image.Image | np.ndarray:
        if isinstance(self._given, Hit | Indexed):
            return load_bytes(look_up(self._corpus, self.content_id))
        if isinstance(self._given, str | os.PathLike):
            with self._naming_errors():
                return read_file(self.name) if os.path.lexists(self.name) else sources.read(self.name)
        return self._given

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except UnreadableImage as error:
            name = "the image" if self.name == "-" else self.name
            raise UnreadableImage(f"cannot read {name}: {error}{self._hint_of_words()}") from error
        except TypeError as error:
            raise InvalidOption(str(error)) from error

    def _hint_of_words(self) -> str:
        if isinstance(self._given, str) and reads_like_words(self._given) and not os.path.lexists(self.name):
            return f"; to search by words, use --text {shlex.quote(self._given)}"
        return ""
