"""What a source must do, what it is asked and what it answers."""

from __future__ import annotations

import os
import struct
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol, runtime_checkable

from regionseek.store.manifest import Root, Volume

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from regionseek.sources.selection import Selection

FACTS = ("size", "mtime_ns", "ctime_ns", "inode")
LARGEST_FACT = 2**63 - 1
_pack_facts = struct.Struct("4q").pack


class Source(Protocol):
    """One way to keep images. It only ever reads them.

    An image's path is its root's path, a separator, and a name of the source's choosing. That path alone must be
    enough to open the image, in any process.
    """

    def recognises(self, path: str) -> bool:
        """Whether a root's or an image's path is of this kind. Asked for every image read, so it must be cheap."""

    def look(self, path: str) -> Found:
        """What is at a path now."""

    def list(self, request: Request) -> Listing:
        """Every image of a root, each with facts or a token that change whenever its bytes do. Reads no image.

        An indexed image that is not listed is gone, and leaves the index. So whatever could not be seen must be
        reported as `unlistable` or `away`, not raised: the images there are offline, and stay.
        """

    def open(self, path: str) -> Opened:
        """Raises OSError if the image cannot be had now, and UnreadableImage if it never can as it is stored."""

    def is_away(self, root: Root) -> bool:
        """Whether a quick look, with no network, shows the whole root to be offline."""


@runtime_checkable
class Container(Protocol):
    """A source whose images are no files of their own. It has more to tell than `look` and `os.stat` can."""

    def check(self, path: str) -> None:
        """Raises RegionseekError, with the cause, if a path cannot become a root."""

    def stored(self, path: str) -> Stored:
        """Raises OSError."""


@runtime_checkable
class HasColumns(Protocol):
    def columns(self, root: Root, positions: np.ndarray) -> pa.Table:
        """The user's columns, with a row for each of the positions that it has listed. Raises OSError."""


class Stored(NamedTuple):
    """Where an image's bytes lie, so that two paths to them are not taken for copies."""

    file: str | None = None  # on a local disk
    part: int | None = None  # of that file, if it holds several images
    bucket: str | None = None
    modified: float | None = None  # in the bucket, in seconds


class SourceOffline(OSError):
    """Not only this image is out of reach, but all of its root."""


class Found(Enum):
    NOTHING = auto()  # or nothing that can be reached
    IMAGE = auto()  # a file that can be named on its own
    COLLECTION = auto()  # what can be a root


class Opened(NamedTuple):
    file: BinaryIO  # seekable, and the caller closes it
    size: int


@dataclass(frozen=True)
class Request:
    root: Root
    selection: Selection  # which names the root takes
    indexed: Callable[[], list[bytes]]  # the paths that the index holds there; costly for a large root
    named: Sequence[bytes] = ()  # files that this ingest was given one by one
    whole: bool = True  # else only those are asked for
    changed: Sequence[bytes] = ()  # if any, nothing else is known to have changed, and a source may list only these
    distrust_times: bool = False  # nothing may be taken for unchanged by its times


@dataclass
class Listing:
    """Places are absolute, as the paths are. A source gives a token for every path, or for none."""

    paths: list[bytes] = field(default_factory=list)
    facts: bytearray = field(default_factory=bytearray)  # FACTS, four int64 for each path
    tokens: list[bytes] = field(default_factory=list)
    passed_over: Counter[bytes] = field(default_factory=Counter)  # files without an image's name, by extension
    unlistable: list[bytes] = field(default_factory=list)  # places that could not be looked into
    away: list[bytes] = field(default_factory=list)  # places that are offline if indexed images are missing from them
    volumes: tuple[Volume, ...] = ()  # kept in the root for the next listing
    reasons: dict[bytes, str] = field(default_factory=dict)  # why places are unlistable, where that is known
    only_changed: bool = False  # it covers just the request's `changed`

    def cannot_list(self, place: bytes, reason: str) -> None:
        self.unlistable.append(place)
        self.reasons[place] = reason

    def add_file(self, path: bytes, status: os.stat_result) -> None:
        self.paths.append(path)
        try:
            self.facts += _pack_facts(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        except struct.error:  # some file systems report far-off times or 128-bit inodes
            values = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
            self.facts += _pack_facts(*(value % 2**63 for value in values))

    def offer(
        self,
        selection: Selection,
        path: bytes,
        size: int,
        token: bytes,
        times: tuple[int, int] = (0, 0),
        position: int = 0,
    ) -> None:
        """For images that are no files. Lists one if the selection takes it, or counts it as passed over.

        A root's images are read in order of `position`, which is kept in place of an inode.
        """
        if not selection.takes(path):
            return
        if selection.has_image_name(path):
            self.add_image(path, size, token, times, position)
        else:
            self.pass_over(os.path.basename(path))

    def add_image(self, path: bytes, size: int, token: bytes, times: tuple[int, int], position: int = 0) -> None:
        self.paths.append(path)
        self.facts += _pack_facts(min(size, LARGEST_FACT), times[0] & LARGEST_FACT, times[1] & LARGEST_FACT, position)
        self.tokens.append(token)

    def pass_over(self, name: bytes) -> None:
        dot = name.rfind(b".")
        self.passed_over[name[dot:].lower() if dot > 0 else b""] += 1
