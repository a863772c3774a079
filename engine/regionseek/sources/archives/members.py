"""What an archive holds, and what a format must do to tell it."""

import io
import posixpath
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple, Protocol

from regionseek.errors import UnreadableImage


class Member(NamedTuple):
    name: str
    size: int  # unpacked, as its header states it
    position: int  # where its format finds it; reading in this order is quickest
    checksum: str = ""  # if the format has one
    refusal: str = ""  # why it can never be read as it is stored


class Members(NamedTuple):
    by_name: dict[str, Member]
    fault: str = ""  # why there may be more than these


class BadArchive(Exception):
    """The file is not of its format, or damaged. The message says how."""


class Archive(Protocol):
    """One state of one file. It is made from the path, and may be shared by threads."""

    def check(self) -> None:
        """A quick look. Raises BadArchive."""

    def scan(self) -> Iterator[Member]:
        """Every file in it, under its stored name. Raises BadArchive where it can get no further."""

    def open(self, member: Member) -> IO[bytes]: ...


def gather(archive: Archive) -> Members:
    """Under names that are distinct and cannot lead out of the archive.

    Of several with one name the last keeps it, as it would on unpacking, and the others become NAME~1, NAME~2.
    """
    found, fault = [], ""
    try:
        for member in archive.scan():
            found.append(member._replace(name=_inside(member.name)))
    except BadArchive as error:
        fault = str(error)
    by_name = {member.name: member for member in found}
    repeats: Counter[str] = Counter()
    for member in found:
        if by_name[member.name] is not member:
            stem, extension = posixpath.splitext(name := member.name)
            while name in by_name:
                repeats[member.name] += 1
                name = f"{stem}~{repeats[member.name]}{extension}"
            by_name[name] = member._replace(name=name)
    return Members(by_name, fault)


def _inside(name: str) -> str:
    parts = name.replace("\0", "").split("/")
    return "/".join([part for part in parts if part not in ("", ".", "..")]) or "unnamed"


class MemberFile(io.BufferedIOBase):
    """`size` bytes of a file from `start` on. No more is ever asked of the file, whatever it would expand to."""

    def __init__(self, file: IO[bytes], start: int, size: int, damage: tuple[type[Exception], ...] = ()) -> None:
        self._file = file
        self._start = start
        self._size = size
        self._damage = damage  # what the file raises for bad data
        self._place = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._place

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = max(0, offset + (0, self._place, self._size)[whence])
        return self._place

    def read(self, size: int | None = -1) -> bytes:
        left = max(0, self._size - self._place)
        wanted = left if size is None or size < 0 else min(size, left)
        with as_unreadable(self._damage):
            self._file.seek(self._start + self._place)
            data = self._file.read(wanted)
        if len(data) < wanted:
            raise UnreadableImage("it is shorter in the archive than its header says")
        self._place += wanted
        return data

    def close(self) -> None:
        self._file.close()
        super().close()


@contextmanager
def as_unreadable(damage: tuple[type[Exception], ...]) -> Iterator[None]:
    try:
        yield
    except damage as error:
        raise UnreadableImage(f"it cannot be read from the archive: {error or 'it is cut short'}") from error
