"""The images that were given to `Index.add`, whose bytes the index keeps. Their paths are INDEX/added/KEY."""

import errno
import io
import os
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from regionseek.errors import RegionseekError
from regionseek.paths import folder_prefix
from regionseek.sources.source import Found, Listing, Opened, Request
from regionseek.store.keys import key_of, name_of
from regionseek.store.manifest import ADDED, MANIFEST, Root
from regionseek.store.manifest_files import COPY

if TYPE_CHECKING:
    from regionseek.store.snapshot import Reader, Snapshot


@lru_cache(8)
def _reader(folder: Path) -> "Reader":
    # Imported late: every worker asks this source whether a path is its own, and few go on to open one.
    from regionseek.store.snapshot import Reader

    return Reader(folder)


class Added:
    def recognises(self, path: str) -> bool:
        return _split(path) is not None

    def look(self, path: str) -> Found:
        if place := _split(path):
            if not place[1]:
                return Found.COLLECTION
            if _reader(place[0]).snapshot().packs.intact(key_of(place[1])):
                return Found.IMAGE
        return Found.NOTHING

    def list(self, request: Request) -> Listing:
        """Names, and the settings that choose among them, play no part: what was added is wanted."""
        listing, prefix = Listing(), folder_prefix(request.root.path)
        snapshot = _reader(Path(request.root.path).parent).snapshot()
        indexed, known = _indexed_versions(snapshot, request.root), set()
        for row in snapshot.packs.latest_rows():
            name = name_of(row.key)
            content_id, added_ns = indexed.get(name, (row.content_id, 0))
            if content_id != row.content_id and added_ns > row.added_ns:
                continue  # an image that the key had before must not stand in for the one that replaced it
            known.add(path := prefix + name)
            if row.content_id:
                listing.add_image(path, row.size, row.content_id, (row.added_ns, 0))
        # Neither there nor deleted: their pack is missing, and may yet be restored.
        listing.away += (path for path in request.indexed() if path not in known)
        return listing

    def open(self, path: str) -> Opened:
        place = _split(path)
        try:
            row = place and _reader(place[0]).snapshot().packs.find(key_of(place[1]))
        except RegionseekError as error:
            raise OSError(errno.EIO, str(error), path) from error
        if not row:
            raise FileNotFoundError(errno.ENOENT, "the index has no image with that key", path)
        if row.data is None:
            raise OSError(errno.EIO, "its bytes were lost to damage; add it again", path)
        return Opened(io.BytesIO(row.data), row.size)

    def is_away(self, root: Root) -> bool:
        return False


def _indexed_versions(snapshot: "Snapshot", root: Root) -> dict[bytes, tuple[bytes | None, int]]:
    """By name, the content id that the file table has, and when that was added."""
    files = snapshot.files.load(["root", "path", "token", "mtime_ns"])
    files = files.filter(files["root"].to_numpy() == root.number)
    names, content_ids, times = (files[column].to_pylist() for column in ("path", "token", "mtime_ns"))
    return dict(zip(names, zip(content_ids, times, strict=True), strict=True))


def _split(path: str) -> tuple[Path, str] | None:
    """The index's folder, and the image's name or else nothing."""
    if ADDED not in path:
        return None
    for root, name in (os.path.split(path), (path, "")):
        folder, last = os.path.split(root)
        if last == ADDED and _is_index(folder):
            return Path(folder), name
    return None


def _is_index(folder: str) -> bool:
    """A user's own folder may be called added, and even have a manifest.json beside it."""
    has_manifest = os.path.isfile(os.path.join(folder, MANIFEST)) and not os.path.lexists(os.path.join(folder, ADDED))
    return has_manifest or os.path.isfile(os.path.join(folder, COPY))
