"""Archives as they are now, each scanned once.

Finding one member of a tar or Parquet file takes a pass over all of it. So the list of members is kept in the user's
cache folder, where the workers, the next ingest and any process that wants a thumbnail find it. It holds no image,
and is used only while the archive is untouched. Lists that nothing has read for a month are deleted.
"""

import json
import os
import pkgutil
import tempfile
import time
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import xxhash

from regionseek.models.cache import cache_folder
from regionseek.sources.archives.members import Archive, Member, Members, gather

FORMATS = {
    "zip": "regionseek.sources.archives.zips:Zip",
    "tar": "regionseek.sources.archives.tars:Tar",
    "parquet": "regionseek.sources.archives.parquet:Parquet",
}
OPEN_ARCHIVES = 16
LIST_VERSION = 2  # to be raised when a scan would give other members
UNUSED_SECONDS = 30 * 24 * 3600


class Stamp(NamedTuple):
    """Differs once a file has been written to or replaced."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int


def stamp_of(path: str) -> Stamp:
    status = os.stat(path)
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class OpenArchive:
    def __init__(self, kind: str, path: str, stamp: Stamp) -> None:
        self.reader: Archive = pkgutil.resolve_name(FORMATS[kind])(path)
        self.stamp = stamp
        self._path = path

    @cached_property
    def members(self) -> Members:
        return self._kept_list() or self.rescan()

    def rescan(self) -> Members:
        self.members = members = gather(self.reader)
        if stamp_of(self._path) == self.stamp:
            with suppress(OSError):  # without a cache folder, each process scans for itself
                self._keep_list(members)
        return members

    @property
    def _list_path(self) -> Path:
        return cache_folder() / "archives" / f"{xxhash.xxh3_128_hexdigest(os.fsencode(self._path))}.json"

    def _kept_list(self) -> Members | None:
        with suppress(OSError, ValueError):
            checksum, _, text = self._list_path.read_bytes().partition(b"\n")
            if checksum == self._checksum(text):
                with suppress(OSError):  # the cache may be read-only
                    os.utime(self._list_path)
                rows, fault = json.loads(text)
                return Members({row[0]: Member(*row) for row in rows}, fault)
        return None

    def _keep_list(self, members: Members) -> None:
        text = json.dumps([list(members.by_name.values()), members.fault]).encode()
        self._list_path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._list_path.parent) as folder:
            partial = Path(folder, "list")
            partial.touch(0o600)
            partial.write_bytes(self._checksum(text) + b"\n" + text)
            partial.replace(self._list_path)
        _delete_unused_lists(self._list_path.parent)

    def _checksum(self, text: bytes) -> bytes:
        """It covers the stamp, so the list of an earlier state fails as a damaged one does."""
        return xxhash.xxh3_128_hexdigest(repr((LIST_VERSION, *self.stamp)).encode() + text).encode()


@cache
def _delete_unused_lists(folder: Path) -> None:
    """Once in a process, which may go on to write the lists of thousands of shards."""
    for path in folder.glob("*.json"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - UNUSED_SECONDS:
                path.unlink()


_opened = lru_cache(OPEN_ARCHIVES)(OpenArchive)


def open_archive(kind: str, path: str) -> OpenArchive:
    """Raises OSError."""
    return _opened(kind, path, stamp_of(path))
