"""List the image files under a folder, following links without taking anything in twice."""

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from regionseek.paths import ancestors
from regionseek.sources.selection import DOT, EXTENSIONS, SKIPPED_FILES, Library, Selection
from regionseek.sources.source import Listing
from regionseek.store.manifest import Root


class _Folder(NamedTuple):
    path: bytes
    real_path: bytes  # differs behind a link
    is_link: bool = False
    parent_device: int | None = None


class Walk:
    """One pass over a root, or over `only` some files and folders of it. Nested roots are left to their own."""

    def __init__(
        self, root: Root, selection: Selection, mount_points: Container[bytes] = (), only: Iterable[bytes] = ()
    ) -> None:
        self.listing = Listing()
        self.dangling: list[bytes] = []  # links that lead nowhere
        self.entrances: list[bytes] = []  # mount points and followed links, where another drive may begin
        self.skipped_images = False  # whether there may be images that are excluded, removed or another root's
        self._root = root
        self._selection = selection
        self._library = selection.library
        self._mount_points = mount_points
        self._only = set(only)
        self._on_the_way = {folder for place in self._only for folder in ancestors(place)}
        self._seen: set[tuple[int, int]] = set()
        pending = [_Folder(os.fsencode(root.path), os.fsencode(root.path))]
        while pending:
            pending += sorted(self._enter(pending.pop()), reverse=True)

    def _enter(self, folder: _Folder) -> list[_Folder]:
        """List a folder's files, and return the subfolders to go into."""
        try:
            status = os.stat(folder.path)
            if status.st_ino and (status.st_dev, status.st_ino) in self._seen:
                return []
            self._seen.add((status.st_dev, status.st_ino))
            with _opened(folder.path) as descriptor:
                entries = self._list_files(folder, descriptor)
        except OSError:
            self.listing.unlistable.append(folder.path)
            return []
        on_other_device = folder.parent_device not in (None, status.st_dev)
        if folder.is_link or on_other_device or folder.real_path in self._mount_points:
            self.entrances.append(folder.path)
        subfolders = (self._subfolder(folder, entry, status.st_dev) for entry in entries)
        return list(filter(None, subfolders))

    def _list_files(self, folder: _Folder, descriptor: int | None) -> list[os.DirEntry[bytes]]:
        """Returns the wanted entries that are folders. A refresh spends its time here, so the loop calls little."""
        listing, subfolders = self.listing, []
        choosy = self._selection.may_refuse_in(folder.path) or (
            folder.real_path != folder.path and self._library.closed_to_links.any_in(folder.real_path)
        )
        entries = list(os.scandir(folder.path))
        if self._only and self._only.isdisjoint(ancestors(folder.path)):
            entries = [entry for entry in entries if entry.path in self._on_the_way]
        for entry in entries:
            name = entry.name
            if name[0] == DOT and self._selection.hides(name):
                continue
            try:
                if choosy and self._refuses(folder, entry):
                    self._note_skipped(entry)
                elif entry.is_file():
                    if name[name.rfind(b".") :].lower() in EXTENSIONS:
                        status = entry.stat() if descriptor is None else os.stat(name, dir_fd=descriptor)
                        listing.add_file(entry.path, status)
                    elif self._is_root(entry.path):
                        self.skipped_images = True
                    elif name.lower() not in SKIPPED_FILES:
                        listing.pass_over(name)
                elif entry.is_dir():
                    subfolders.append(entry)
                elif entry.is_symlink():
                    self.dangling.append(entry.path)
            except FileNotFoundError:  # deleted since the folder was listed
                pass
            except OSError as error:
                if isinstance(error, PermissionError) and not entry.is_symlink():
                    raise  # the folder can be listed but not entered
                (self.dangling if os.path.islink(entry.path) else listing.unlistable).append(entry.path)
        return subfolders

    def _refuses(self, folder: _Folder, entry: os.DirEntry[bytes]) -> bool:
        if self._selection.refuses(entry.path):
            return True
        behind_link = folder.real_path != folder.path
        return behind_link and os.path.join(folder.real_path, entry.name) in self._library.closed_to_links

    def _is_root(self, path: bytes) -> bool:
        return self._library.roots.walked_at(os.fsdecode(path)) is not None

    def _note_skipped(self, entry: os.DirEntry[bytes]) -> None:
        if not self.skipped_images:
            self.skipped_images = self._selection.has_image_name(entry.name) or not is_bare(entry.path)

    def _subfolder(self, parent: _Folder, entry: os.DirEntry[bytes], device: int) -> _Folder | None:
        if self._selection.is_system_folder(entry.path):
            return None
        if self._is_root(entry.path):
            self._note_skipped(entry)
            return None
        if entry.is_symlink():
            target = os.path.realpath(entry.path)
            return _Folder(entry.path, target, is_link=True) if self._follows_link_to(target) else None
        real_path = os.path.join(parent.real_path, entry.name)
        if real_path != entry.path and self._library.linked.get(real_path, self._root.number) != self._root.number:
            return None
        return _Folder(entry.path, real_path, parent_device=device)

    def _follows_link_to(self, target: bytes) -> bool:
        """If so, the folder is this root's from now on."""
        library, text = self._library, os.fsdecode(target)
        # A link into a root would list files twice, and one above a root would take in its neighbours.
        if library.roots.owner(text) or any(root.walked for root in library.roots.within(text)):
            return False
        if any(place in library.closed_to_links for place in ancestors(target)):
            return False
        owners = (library.linked[place] for place in ancestors(target) if place in library.linked)
        if next(owners, self._root.number) != self._root.number:
            return False
        library.linked[target] = self._root.number
        return True


@contextmanager
def _opened(folder: bytes) -> Iterator[int | None]:
    """Looking a name up in an open folder spares the system the rest of its path. Windows lists the facts anyway."""
    descriptor = os.open(folder, os.O_RDONLY) if os.name == "posix" else None
    try:
        yield descriptor
    finally:
        if descriptor is not None:
            os.close(descriptor)


def is_bare(folder: bytes) -> bool:
    """Missing, unlistable or without a visible entry."""
    try:
        with os.scandir(folder) as entries:
            return all(entry.name[0] == DOT for entry in entries)
    except OSError:
        return True


class FolderImages(NamedTuple):
    paths: list[str]
    unlistable: list[str]  # places that could not be looked into, and may hold more


def images_in(folder: str) -> FolderImages:
    """Every image in a folder and below it, in order of path."""
    root = Root(0, folder)
    listing = Walk(root, Selection(root, Library([root]))).listing
    return FolderImages(sorted(map(os.fsdecode, listing.paths)), sorted(map(os.fsdecode, listing.unlistable)))
