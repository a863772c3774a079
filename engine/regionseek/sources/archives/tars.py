"""Tar files that are not compressed, such as WebDataset's shards."""

import os
import tarfile
from collections.abc import Iterator
from typing import IO, cast

from regionseek.sources.archives.members import BadArchive, Member, MemberFile

MOST_PADDING = 2**22  # more zeros than this are the unwritten part of a download
COMPRESSED = (
    "a compressed tar can only be read from its start, which would make each thumbnail as slow as the whole file; "
    "decompress it to a plain .tar (images hardly grow by that)"
)
COMPRESSED_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
CUT_SHORT = "it is cut short or damaged, and only its first part can be read"
DAMAGE = (tarfile.TarError, ValueError, OverflowError, RecursionError)


class Tar:
    """A member's position is the offset of its bytes."""

    def __init__(self, path: str) -> None:
        self._path = path

    def check(self) -> None:
        with open(self._path, "rb") as file:
            try:
                tarfile.TarFile(fileobj=file).close()
            except DAMAGE as error:
                file.seek(0)
                is_compressed = file.read(8).startswith(COMPRESSED_STARTS)
                raise BadArchive(COMPRESSED if is_compressed else "it is not a tar file") from error

    def scan(self) -> Iterator[Member]:
        self.check()
        earlier: dict[str, Member] = {}
        with open(self._path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            for entry in _entries(file):
                if entry.size < 0:  # tarfile would go round in a circle
                    raise BadArchive(CUT_SHORT)
                if entry.issparse():
                    yield Member(entry.name, entry.size, entry.offset_data, refusal="it is stored as a sparse file")
                elif entry.isfile():
                    if entry.offset_data + entry.size > size:
                        raise BadArchive(CUT_SHORT)
                    earlier[entry.name] = Member(entry.name, entry.size, entry.offset_data)
                    yield earlier[entry.name]
                elif entry.islnk() and entry.linkname in earlier:
                    yield earlier[entry.linkname]._replace(name=entry.name)

    def open(self, member: Member) -> IO[bytes]:
        return cast(IO[bytes], MemberFile(open(self._path, "rb"), member.position, member.size))


def _entries(file: IO[bytes]) -> Iterator[tarfile.TarInfo]:
    """Shards are often joined with `cat`. And tarfile takes a bad header, or none, for the end; only zeros are."""
    while True:
        try:
            with tarfile.TarFile(fileobj=file) as part:
                yield from part
        except DAMAGE as error:
            raise BadArchive(CUT_SHORT) from error
        file.seek(part.offset)
        rest = file.read(MOST_PADDING)
        zeros = len(rest) - len(rest.lstrip(b"\0"))
        if not tarfile.BLOCKSIZE <= zeros < MOST_PADDING:
            raise BadArchive(CUT_SHORT)
        if zeros == len(rest):
            return
        file.seek(part.offset + zeros)
