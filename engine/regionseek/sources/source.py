"""What a source must do, what it is asked and what it answers."""

from __future__ import annotations

import os
import struct
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol

from regionseek.store.manifest import Root, Volume

if TYPE_CHECKING:
    from regionseek.sources.selection import Selection

FACTS = ("size", "mtime_ns", "ctime_ns", "inode")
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


@dataclass
class Listing:
    """Places are absolute, as the paths are. One source gives either facts or tokens."""

    paths: list[bytes] = field(default_factory=list)
    facts: bytearray = field(default_factory=bytearray)  # FACTS, four int64 for each path
    tokens: list[bytes] = field(default_factory=list)
    passed_over: Counter[bytes] = field(default_factory=Counter)  # files without an image's name, by extension
    unlistable: list[bytes] = field(default_factory=list)  # places that could not be looked into
    away: list[bytes] = field(default_factory=list)  # places that are offline if indexed images are missing from them
    volumes: tuple[Volume, ...] = ()  # kept in the root for the next listing

    def add_file(self, path: bytes, status: os.stat_result) -> None:
        self.paths.append(path)
        try:
            self.facts += _pack_facts(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        except struct.error:  # some file systems report far-off times or 128-bit inodes
            values = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
            self.facts += _pack_facts(*(value % 2**63 for value in values))

    def offer(self, selection: Selection, path: bytes, size: int, token: bytes) -> None:
        """For sources without file times. Lists the image if the selection takes it, or counts it as passed over."""
        if not selection.reaches(path):
            return
        if selection.has_image_name(path):
            self.paths.append(path)
            self.facts += _pack_facts(size, 0, 0, 0)
            self.tokens.append(token)
        else:
            self.pass_over(os.path.basename(path))

    def pass_over(self, name: bytes) -> None:
        dot = name.rfind(b".")
        self.passed_over[name[dot:].lower() if dot > 0 else b""] += 1
