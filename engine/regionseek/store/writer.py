"""The one writer of an index: new files first, then the manifest, then the deletion of what it no longer names."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from regionseek.errors import IndexDamaged, IndexUnavailable
from regionseek.store import disk, manifest_files
from regionseek.store.journal import DAMAGED, Journal, file_number, stored_names
from regionseek.store.locking import write_lock
from regionseek.store.manifest import FORMAT_VERSION, MANIFEST, RECHECK, Manifest, StoredFile, no_index
from regionseek.store.manifest_files import ManifestLost
from regionseek.store.mapped import as_stored
from regionseek.store.rescuing import adopt_packs
from regionseek.store.salvage import salvage
from regionseek.store.snapshot import Snapshot

log = logging.getLogger(__name__)


class Writer:
    """To be made only under the index's lock, as `open_writer` does."""

    def __init__(self, folder: Path, mode: int, previous: Snapshot | None = None) -> None:
        """What `previous` has already read of files that are still named is not read again."""
        self.folder = folder
        self.repaired: list[str] = []  # the manifest, if it had to be restored
        self._mode = mode
        self._journal = Journal(folder)
        self._damaged: set[str] = set()
        manifest = self._sound_manifest()
        # Past every file that is there, named or not, so that none is ever overwritten.
        self._next_file = max([manifest.next_file, *(file_number(name) + 1 for name in stored_names(folder))])
        unaccounted = self._journal.unaccounted(manifest)
        self._clear_leftovers(manifest, unaccounted)
        self.snapshot = Snapshot(folder, manifest, previous)
        adopt_packs(self, unaccounted)

    @property
    def manifest(self) -> Manifest:
        return self.snapshot.manifest

    @property
    def next_file_number(self) -> int:
        return self._next_file

    def _sound_manifest(self) -> Manifest:
        """The index's manifest, which is first written if it is new, or restored if it is damaged."""
        try:
            loaded = manifest_files.load(self.folder)
        except ManifestLost:
            return self._restore(salvage(self.folder))
        if loaded is None:
            manifest_files.publish(self.folder, Manifest(), self._mode)
            return Manifest()
        if loaded.from_copy:
            return self._restore(loaded.manifest)
        manifest_files.update_copy(self.folder, self._mode)
        return loaded.manifest

    def _restore(self, manifest: Manifest) -> Manifest:
        log.info("restoring the manifest of %s", self.folder)
        self._journal.forget()  # what it calls leftovers may have been committed in the manifest that is lost
        manifest = replace(manifest, format_version=FORMAT_VERSION)
        manifest_files.publish(self.folder, manifest, self._mode)
        self.repaired.append(MANIFEST)
        return manifest

    def _clear_leftovers(self, manifest: Manifest, unaccounted: list[str]) -> None:
        self._journal.note((name for name in unaccounted if name.startswith("derived/")), self._mode)
        self._journal.delete_unnamed(manifest, self._mode)

    def store(self, subfolder: str, label: str, write: Callable[[BinaryIO], object]) -> StoredFile:
        """Write a new file. It is durable, and part of the index, only once a commit names it."""
        name = f"{subfolder}/{self._next_file:08}.{label}"
        self._next_file += 1
        self._journal.note([name], self._mode)
        disk.make_folder(self.folder / subfolder, self._mode)
        disk.write_file(self.folder / name, self._mode, write, sync=False)
        return as_stored(self.folder, name)

    def set_aside(self, name: str) -> None:
        """A damaged file that cannot be made again. The next commit renames it, and no writer deletes it."""
        self._damaged.add(name)

    def commit(self, **changes: Any) -> None:
        """Replace fields of the manifest, atomically. An index of an older format becomes one of today's."""
        manifest = replace(self.manifest, format_version=FORMAT_VERSION, **changes)
        if manifest == self.manifest and not self._damaged:
            return
        manifest = replace(manifest, next_file=self._next_file, commit=manifest.commit + 1)
        old_names, new_names = ({file.name for file in each.files()} for each in (self.manifest, manifest))
        disk.sync_files([self.folder / name for name in sorted(new_names - old_names)])
        self._journal.note(old_names - new_names - self._damaged, self._mode)
        manifest_files.publish(self.folder, manifest, self._mode)
        self.snapshot = Snapshot(self.folder, manifest, self.snapshot)
        while self._damaged:
            name = self._damaged.pop()
            with suppress(OSError):  # it is missing, or Windows keeps it while it is mapped
                (self.folder / name).rename(self.folder / f"{name}{DAMAGED}")
        self._journal.delete_unnamed(manifest, self._mode)

    def discard_uncommitted(self) -> None:
        """After a failure, which may have come just after the commit point. It frees the space of a full disk."""
        with suppress(OSError, IndexDamaged):
            loaded = manifest_files.load(self.folder)
            if loaded and not loaded.from_copy:  # the copy may be a commit behind
                self._journal.delete_unnamed(loaded.manifest, self._mode)


@contextmanager
def open_writer(
    folder: Path, *, create: bool = False, wait: float | None = None, previous: Snapshot | None = None
) -> Iterator[Writer]:
    """With `create`, a missing index is made, and one that has lost both its manifests is salvaged.

    `wait` is as in `write_lock`, which raises IndexBusy.
    """
    # Looked at before the lock file is made, so that a foreign or newer folder stays untouched.
    if create:
        read_manifest(folder)
    elif manifest_files.load(folder) is None:
        raise no_index(folder)
    try:
        mode = disk.file_mode(folder)
        disk.make_folder(folder, mode)
        with write_lock(folder, wait):
            writer = Writer(folder, mode, previous)
            try:
                yield writer
                writer.commit()  # a write that changed nothing still migrates an older format
            except BaseException as error:
                if isinstance(error, IndexDamaged):
                    request_recheck(folder)
                writer.discard_uncommitted()
                raise
    except OSError as error:
        raise IndexUnavailable(
            f"cannot write to the index at {folder}: {error.strerror or error}; "
            "what was committed is safe, so mend that and run the command again"
        ) from error


def read_manifest(folder: Path) -> Manifest | None:
    """For one who is about to make an index: None where there is none, or only one to salvage."""
    try:
        loaded = manifest_files.load(folder)
    except ManifestLost:
        return None
    return loaded.manifest if loaded else None


def request_recheck(folder: Path) -> None:
    with suppress(OSError):  # a read-only index cannot be repaired either
        (folder / RECHECK).touch(disk.file_mode(folder))
