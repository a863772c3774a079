"""The one writer of an index: new files first, then the manifest, then the deletion of what it no longer names."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import filelock

from regionseek.errors import IndexDamaged, IndexUnavailable
from regionseek.store import manifest as manifests
from regionseek.store.manifest import FORMAT_VERSION, LOCK, MANIFEST, NEXT_MANIFEST, RECHECK, Manifest, StoredFile
from regionseek.store.mapped import checksum, map_file
from regionseek.store.snapshot import Snapshot

SUBFOLDERS = ("segments", "files", "derived")
OUR_FILE = re.compile(r"\d{8,}\.[\w.-]+")


class Writer:
    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.snapshot = Snapshot(folder, manifest)
        self._next_file = manifest.next_file

    @property
    def manifest(self) -> Manifest:
        return self.snapshot.manifest

    def store(self, subfolder: str, label: str, write: Callable[[BinaryIO], object]) -> StoredFile:
        """Write a new file durably. It is part of the index only once a commit names it."""
        name = f"{subfolder}/{self._next_file:08}.{label}"
        self._next_file += 1
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        _write_durably(path, write)
        status = path.stat()
        return StoredFile(name, status.st_size, checksum(map_file(path)), status.st_mtime_ns)

    def commit(self, **changes: Any) -> None:
        manifest = replace(self.manifest, next_file=self._next_file, format_version=FORMAT_VERSION, **changes)
        if manifest == self.manifest:
            return
        for subfolder in SUBFOLDERS:
            _sync_folder(self.folder / subfolder)
        _publish(self.folder, manifest)
        self.snapshot = Snapshot(self.folder, manifest, self.snapshot)
        _delete_unnamed(self.folder, manifest)


@contextmanager
def open_writer(folder: Path, *, create: bool = False) -> Iterator[Writer]:
    # Looked at before the lock file is made, so that a foreign or newer folder stays untouched.
    if read_manifest(folder) is None and not create:
        raise manifests.no_index(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / LOCK, blocking=False):
            manifest = read_manifest(folder)
            if manifest is None:
                _publish(folder, manifest := Manifest())
            _delete_unnamed(folder, manifest)
            try:
                yield (writer := Writer(folder, manifest))
                writer.commit()  # a write that changed nothing still migrates an older format
            except BaseException as error:
                if isinstance(error, IndexDamaged):
                    request_recheck(folder)
                with suppress(OSError):  # frees the space that a full disk needs
                    _delete_unnamed(folder, read_manifest(folder) or manifest)
                raise
    except filelock.Timeout:
        raise IndexUnavailable(f"another process is writing to the index at {folder}; wait for it to end") from None
    except OSError as error:
        raise IndexUnavailable(
            f"cannot write to the index at {folder}: {error.strerror or error}; "
            "what was committed is safe, so mend that and run the command again"
        ) from error


def read_manifest(folder: Path) -> Manifest | None:
    data = manifests.read_bytes(folder)
    return None if data is None else manifests.parse(data, folder)


def request_recheck(folder: Path) -> None:
    with suppress(OSError):  # a read-only index cannot be repaired either
        (folder / RECHECK).touch()


def _publish(folder: Path, manifest: Manifest) -> None:
    _write_durably(folder / NEXT_MANIFEST, lambda file: file.write(manifests.serialise(manifest)))
    os.replace(folder / NEXT_MANIFEST, folder / MANIFEST)
    _sync_folder(folder)


def _write_durably(path: Path, write: Callable[[BinaryIO], object]) -> None:
    with open(path, "wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if os.name == "posix" and folder.is_dir():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _delete_unnamed(folder: Path, manifest: Manifest) -> None:
    named = {file.name for file in manifest.files()}
    for subfolder in SUBFOLDERS:
        for path in (folder / subfolder).glob("*"):
            if OUR_FILE.fullmatch(path.name) and f"{subfolder}/{path.name}" not in named:
                with suppress(PermissionError):  # Windows keeps a mapped file; a later commit deletes it
                    path.unlink()
