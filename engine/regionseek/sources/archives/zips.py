"""Zip files."""

import lzma
import os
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
SPLIT = "it is the last part of a split zip; join the parts with: zip -s 0 FILE.zip --out WHOLE.zip"
END_RECORD_BYTES = 22
END_SIGNATURE = b"PK\5\6"


class Zip:
    """A member's position is its place in the central directory."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self._path)

    def check(self) -> None:
        with open(self._path, "rb") as file:
            if _is_split(file):
                raise BadArchive(SPLIT)
            with suppress(*DAMAGE):
                if zipfile.is_zipfile(file):
                    return
        raise BadArchive(NOT_A_ZIP)

    def scan(self) -> Iterator[Member]:
        self.check()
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


def _is_split(file: IO[bytes]) -> bool:
    """zipfile would list the members of all parts, and then look for each of them in this one."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - END_RECORD_BYTES))
    signature, part_number = file.read(4), int.from_bytes(file.read(2), "little")
    return signature == END_SIGNATURE and part_number not in (0, 0xFFFF)  # the latter refers to a Zip64 record


def _name(entry: zipfile.ZipInfo) -> str:
    """Macs write UTF-8 without saying so, and some Windows programs write backslashes."""
    name = entry.filename
    if not entry.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")
