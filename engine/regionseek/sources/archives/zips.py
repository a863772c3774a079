"""Zip files."""

import lzma
import stat
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO, cast

from regionseek.sources.archives.members import BadArchive, Member, MemberFile, as_unreadable

ENCRYPTED_FLAG = 0x1
UTF8_FLAG = 0x800
DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError, IndexError)
NOT_A_ZIP = "it is not a zip file, or is cut short"


class Zip:
    """A member's position is its place in the central directory."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self._path)

    def check(self) -> None:
        with open(self._path, "rb") as file, suppress(*DAMAGE):
            if zipfile.is_zipfile(file):
                return
        raise BadArchive(NOT_A_ZIP)

    def scan(self) -> Iterator[Member]:
        try:
            with zipfile.ZipFile(self._path) as file:
                entries = file.infolist()
        except DAMAGE as error:
            raise BadArchive(NOT_A_ZIP) from error
        for position, entry in enumerate(entries):
            name = _name(entry)
            if not name.endswith("/") and not stat.S_ISLNK(entry.external_attr >> 16):
                refusal = "it is encrypted" if entry.flag_bits & ENCRYPTED_FLAG else ""
                yield Member(name, entry.file_size, position, f"{entry.CRC:08x}", refusal)

    def open(self, member: Member) -> IO[bytes]:
        with self._lock, as_unreadable(DAMAGE):
            file = self._file.open(self._file.infolist()[member.position])
        return cast(IO[bytes], MemberFile(file, 0, member.size, DAMAGE))


def _name(entry: zipfile.ZipInfo) -> str:
    """Macs write UTF-8 without saying so, and some Windows programs write backslashes."""
    name = entry.filename
    if not entry.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")
