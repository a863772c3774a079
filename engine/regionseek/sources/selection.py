"""Which names a root takes in. The same rules hold for every source."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from regionseek.imaging import IMAGE_EXTENSIONS
from regionseek.paths import ancestors, composed
from regionseek.sources.mounts import Mounts
from regionseek.sources.root_map import RootMap
from regionseek.store.manifest import Root

EXTENSIONS = frozenset(map(os.fsencode, IMAGE_EXTENSIONS))
# Thumbnail stores, snapshots and recycle bins of file servers and operating systems, in lower case.
SKIPPED_FOLDERS = frozenset(
    b"@eadir @__thumb .@__thumb .thumbnails .appledouble __macosx #snapshot @recently-snapshot #recycle @recycle "
    b"$recycle.bin recycler .trash .trashes lost+found".split()
) | {b"system volume information"}
SKIPPED_FILES = frozenset({b"thumbs.db", b"desktop.ini"})
DOT = ord(".")
SEPARATOR = os.fsencode(os.sep)


class Places:
    """A set of paths in which a name matches however its accents are stored."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)
        for path in paths:
            folder, name = os.path.split(composed(path))
            self._names[folder].add(name)

    def __contains__(self, path: bytes) -> bool:
        folder, name = os.path.split(composed(os.fsdecode(path)))
        return name in self._names.get(folder, ())

    def any_in(self, folder: bytes) -> bool:
        return composed(os.fsdecode(folder)) in self._names


class Library:
    """What the roots of one index need to know of each other."""

    def __init__(self, roots: Sequence[Root], removed_roots: Sequence[str] = (), index_folder: str = "") -> None:
        self._roots = roots
        self.roots = RootMap(roots)
        removed = [root.place(path) for root in roots for path in root.removed]
        self.removed = Places([*removed, index_folder])
        self.closed_to_links = Places([*removed_roots, index_folder])

    @cached_property
    def mounts(self) -> Mounts:
        return Mounts()

    @cached_property
    def linked(self) -> dict[bytes, int]:
        """The folders outside all roots that links lead to, each with the one root that takes it in."""
        linked: dict[bytes, int] = {}
        for root in self._roots:
            for volume in root.volumes:
                if volume.target and os.path.realpath(root.place(volume.place)) == volume.target:
                    linked.setdefault(os.fsencode(volume.target), root.number)
        return linked


class Selection:
    def __init__(self, root: Root, library: Library) -> None:
        self.library = library
        self._root_path = os.fsencode(root.path)
        self._takes_hidden = root.hidden
        self._excluded = _exclusion(library.roots.around(root.path))
        self._takes_folder: dict[bytes, bool] = {}

    @staticmethod
    def has_image_name(path: bytes) -> bool:
        return path[path.rfind(b".") :].lower() in EXTENSIONS

    def hides(self, name: bytes) -> bool:
        return name.startswith(b".") and (not self._takes_hidden or name.startswith((b"._", b".Trash-")))

    @staticmethod
    def is_system_folder(path: bytes) -> bool:
        folder, name = os.path.split(path.lower())
        # Apple Photos keeps several previews of each original there.
        return name in SKIPPED_FOLDERS or (name == b"resources" and b".photoslibrary" in folder)

    def may_refuse_in(self, folder: bytes) -> bool:
        """Whether `refuses` is worth asking for the entries of a folder."""
        return self._excluded is not None or self.library.removed.any_in(folder)

    def refuses(self, path: bytes) -> bool:
        """Whether the user has excluded or removed this very path."""
        if self._excluded and self._excluded.match(composed(os.fsdecode(path)).replace(os.sep, "/")):
            return True
        return path in self.library.removed

    def reaches(self, path: bytes) -> bool:
        """Whether no name on the way from the root to a path keeps it out."""
        for place in ancestors(path):
            if len(place) <= len(self._root_path):
                break
            if self.hides(os.path.basename(place)) or self.is_system_folder(place) or self.refuses(place):
                return False
        return os.path.basename(path).lower() not in SKIPPED_FILES

    def takes(self, path: bytes) -> bool:
        """As `reaches`, for a source that lists names without walking. Nested roots are left to their own."""
        folder, _, name = path.rpartition(SEPARATOR)
        if folder not in self._takes_folder:
            owner = self.library.roots.owner(os.fsdecode(folder))
            is_own = owner is None or os.fsencode(owner.path) == self._root_path
            self._takes_folder[folder] = is_own and self.reaches(folder)
        if not self._takes_folder[folder] or self.hides(name) or name.lower() in SKIPPED_FILES:
            return False
        return not self.refuses(path)


def _exclusion(roots: Iterable[Root]) -> re.Pattern[str] | None:
    """Matches absolute paths. A glob stands for a name anywhere, or for the end of a path below its root."""
    patterns = []
    for root in roots:
        below_root = re.escape(composed(os.path.join(root.path, "")).replace(os.sep, "/")) + "(?s:.*/)?"
        for glob in root.excludes:
            pattern = composed(glob).replace("\\", "/").removeprefix("./").removeprefix("**/").rstrip("/")
            patterns.append(("" if os.path.isabs(pattern) else below_root) + fnmatch.translate(pattern))
    return re.compile("|".join(patterns), re.IGNORECASE) if patterns else None
