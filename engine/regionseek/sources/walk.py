"""List the image files under a root, and tell apart what is gone from what cannot be seen."""

import fnmatch
import os
import re
import stat
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from regionseek.imaging import IMAGE_EXTENSIONS
from regionseek.paths import contains
from regionseek.store.file_table import folder_prefix
from regionseek.store.manifest import Root

EXTENSIONS = frozenset(map(os.fsencode, IMAGE_EXTENSIONS))
# Thumbnail stores, snapshots and recycle bins of file servers and operating systems, in lower case.
SKIPPED_FOLDERS = frozenset(
    b"@eadir @__thumb .@__thumb .thumbnails .appledouble __macosx #snapshot @recently-snapshot #recycle @recycle "
    b"$recycle.bin recycler .trash .trashes lost+found".split()
) | {b"system volume information"}
SKIPPED_FILES = frozenset({b"thumbs.db", b"desktop.ini"})
_DOT = ord(".")
_pack_facts = struct.Struct("4q").pack


@dataclass
class Listing:
    """Files side by side with their facts: size, mtime, ctime and inode, four int64 a file."""

    paths: list[bytes] = field(default_factory=list)
    facts: bytearray = field(default_factory=bytearray)
    unlistable: list[bytes] = field(default_factory=list)
    dangling: list[bytes] = field(default_factory=list)  # links that lead nowhere
    mounts: list[bytes] = field(default_factory=list)
    has_files: bool = False

    def add(self, path: bytes, status: os.stat_result) -> None:
        self.paths.append(path)
        try:
            self.facts += _pack_facts(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        except struct.error:  # some file systems report far-off times or 128-bit inodes
            values = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
            self.facts += _pack_facts(*(value % 2**63 for value in values))


def has_image_name(name: bytes) -> bool:
    return name[name.rfind(b".") :].lower() in EXTENSIONS


def _exclusion(root: Root, roots: Sequence[Root]) -> re.Pattern[str] | None:
    """Matches absolute paths. A glob stands for a name anywhere, or for the end of a path below its root."""
    patterns = []
    for owner in roots:
        if owner.walked and contains(owner.path, root.path):
            for glob in owner.excludes:
                pattern = glob.replace("\\", "/").removeprefix("./").removeprefix("**/").rstrip("/")
                start = "" if os.path.isabs(pattern) else re.escape(os.path.join(owner.path, "")) + "(?s:.*/)?"
                patterns.append(start.replace(re.escape(os.sep), "/") + fnmatch.translate(pattern))
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None


def walk(root: Root, roots: Sequence[Root] = (), index_folder: str = "") -> Listing:
    """Nested roots are left to their own walk."""
    walker, seen = Walker(root, roots, index_folder), set()
    pending: list[tuple[bytes, int | None]] = [(os.fsencode(root.path), None)]
    while pending:
        folder, parent_device = pending.pop()
        try:
            status = os.stat(folder)
            if status.st_ino and (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            with _opened(folder) as descriptor:
                subfolders = walker.visit(list(os.scandir(folder)), descriptor)
        except OSError:
            walker.listing.unlistable.append(folder)
            continue
        if parent_device not in (None, status.st_dev):
            walker.listing.mounts.append(folder)
        pending += [(path, status.st_dev) for path in sorted(subfolders, reverse=True)]
    return walker.listing


@contextmanager
def _opened(folder: bytes) -> Iterator[int | None]:
    """Looking a name up in an open folder spares the system the rest of its path. Windows lists the facts anyway."""
    descriptor = os.open(folder, os.O_RDONLY) if os.name == "posix" else None
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


class Walker:
    def __init__(self, root: Root, roots: Sequence[Root], index_folder: str = "") -> None:
        self.listing = Listing()
        self._root = root
        self._excluded = _exclusion(root, roots)
        self._walked = [root.path, *(other.path for other in roots if other.walked)]
        self._nested = set(map(os.fsencode, self._walked))
        self._removed = {os.fsencode(other.place(path)) for other in roots for path in other.removed}
        if contains(root.path, index_folder):
            self._removed.add(os.fsencode(index_folder))

    def _wants(self, path: bytes) -> bool:
        excluded = self._excluded and self._excluded.match(os.fsdecode(path).replace(os.sep, "/"))
        return not excluded and path not in self._removed

    def _hides(self, name: bytes) -> bool:
        return name[0] == _DOT and (not self._root.hidden or name.startswith((b"._", b".Trash-")))

    def would_find(self, file: bytes) -> bool:
        path = file
        while path != os.fsencode(self._root.path):
            folder, name = os.path.split(path)
            if self._hides(name) or name.lower() in SKIPPED_FOLDERS or not self._wants(path):
                return False
            path = folder
        return has_image_name(file)

    def visit(self, entries: list[os.DirEntry[bytes]], descriptor: int | None) -> list[bytes]:
        """List one folder's files, and return the subfolders to go into."""
        listing, choosy, subfolders = self.listing, self._excluded or self._removed, []
        for entry in entries:
            name, path = entry.name, entry.path
            if name[0] == _DOT and self._hides(name):
                continue
            wanted = not choosy or self._wants(path)
            try:
                if entry.is_file():
                    if has_image_name(name):
                        listing.has_files = True
                        if wanted:
                            listing.add(path, entry.stat() if descriptor is None else os.stat(name, dir_fd=descriptor))
                    elif name.lower() not in SKIPPED_FILES:
                        listing.has_files = True
                elif not entry.is_dir():
                    if entry.is_symlink():
                        listing.dangling.append(path)
                elif name.lower() in SKIPPED_FOLDERS:
                    pass
                elif path in self._nested or not wanted:
                    listing.has_files = listing.has_files or not is_bare(path)
                elif not entry.is_symlink() or _leads_elsewhere(path, self._walked):
                    subfolders.append(path)
            except FileNotFoundError:  # deleted since the folder was listed
                pass
            except OSError as error:
                if isinstance(error, PermissionError) and not entry.is_symlink():
                    raise  # the folder can be listed but not entered
                (listing.dangling if os.path.islink(path) else listing.unlistable).append(path)
        return subfolders


def _leads_elsewhere(link: bytes, roots: Sequence[str]) -> bool:
    """A link into a root would list files twice, and one above a root would take in its neighbours."""
    target = os.fsdecode(os.path.realpath(link))
    return not any(contains(root, target) or contains(target, root) for root in roots)


def is_bare(folder: bytes) -> bool:
    """Missing, unlistable or without a visible entry, as a mount point is when its drive is away."""
    try:
        with os.scandir(folder) as entries:
            return all(entry.name[0] == _DOT for entry in entries)
    except OSError:
        return True


def look_up(paths: Iterable[bytes]) -> Listing:
    """The listing of files that were named one by one."""
    listing = Listing()
    for path in paths:
        try:
            status = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            folder = os.path.dirname(path)
            if folder not in listing.unlistable[-1:] and is_bare(folder):
                listing.unlistable.append(folder)
        except OSError:
            listing.unlistable.append(path)
        else:
            if stat.S_ISREG(status.st_mode):
                listing.add(path, status)
    return listing


class FolderImages(NamedTuple):
    paths: list[str]
    unlistable: list[str]  # places that could not be looked into, and may hold more


def images_in(folder: str) -> FolderImages:
    """Every image in a folder and below it, in order of path."""
    listing = walk(Root(0, folder))
    return FolderImages(sorted(map(os.fsdecode, listing.paths)), sorted(map(os.fsdecode, listing.unlistable)))


def relative_to(root: Root, path: bytes) -> str:
    return os.fsdecode(path[len(folder_prefix(root.path)) :])
