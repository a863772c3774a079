"""The manifest and its copy on disk. Either stands in for the other, so that one bad file does not cost the index."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from regionseek.errors import IndexDamaged, IndexUnavailable
from regionseek.store import disk
from regionseek.store.manifest import LOCK, MANIFEST, NEXT_IN_LINE, Manifest, parse, serialise

COPY = "manifest.copy.json"
NEXT = "manifest.json.next"
BESIDE_NO_INDEX = {LOCK, NEXT_IN_LINE, NEXT, ".DS_Store", "lost+found"}
REPLACE_SECONDS = 10


class ManifestLost(IndexDamaged):
    """Neither the manifest nor its copy can be read."""


class Loaded(NamedTuple):
    manifest: Manifest
    from_copy: bool  # the manifest itself is missing, damaged or older


def read_bytes(folder: Path, name: str = MANIFEST) -> bytes | None:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except OSError:
        # A bad sector, or on Windows a file that is just being replaced.
        if name == MANIFEST and read_bytes(folder, COPY) is None:
            raise
        return None


def load(folder: Path) -> Loaded | None:
    """The newest sound manifest, or None where there is no index yet and one may be made."""
    # Listed first: a first commit that comes in between then cannot make a new index look foreign.
    empty = not folder.exists() or (folder.is_dir() and set(os.listdir(folder)) <= BESIDE_NO_INDEX)
    data, copy_data = read_bytes(folder), read_bytes(folder, COPY)
    manifest = parse(data, folder) if data else None
    copy = parse(copy_data, folder) if copy_data and copy_data != data else None
    if copy and (manifest is None or (copy.commit > manifest.commit and _has_its_files(folder, copy))):
        return Loaded(copy, from_copy=True)
    if manifest:
        return Loaded(manifest, from_copy=False)
    if empty:
        return None
    if any(folder.glob("segments/*.images.parquet")) or has_packs(folder):
        raise ManifestLost(
            f"{folder / MANIFEST} is missing or damaged, and so is its copy; "
            "run regionseek ingest with the index's folders, which keeps the stored features"
        )
    raise IndexUnavailable(
        f"{folder} holds something other than a regionseek index; give --index a new or empty folder"
    )


def has_packs(folder: Path) -> bool:
    return any(folder.glob("items/*.items.parquet"))


def _has_its_files(folder: Path, manifest: Manifest) -> bool:
    """Not so if an older release has gone on from a restored manifest, and has left the copy behind."""
    return all((folder / file.name).exists() for file in manifest.parquet_files())


def publish(folder: Path, manifest: Manifest, mode: int) -> None:
    """The commit point. The copy follows, and both are in place before any file that they used to name is deleted."""
    data = serialise(manifest)
    disk.write_file(folder / NEXT, mode, lambda file: file.write(data))
    _replace(folder / NEXT, folder / MANIFEST)
    disk.sync_folder(folder)
    update_copy(folder, mode)


def update_copy(folder: Path, mode: int) -> None:
    data = read_bytes(folder)
    if data and data != read_bytes(folder, COPY):
        # Not synced: a copy that a power cut tears fails its checksum, and the next writer replaces it.
        disk.write_file(folder / NEXT, mode, lambda file: file.write(data), sync=False)
        _replace(folder / NEXT, folder / COPY)


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while a reader, or a virus scanner, has the target open. Neither keeps it for long."""
    deadline = time.monotonic() + REPLACE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.01)
    os.replace(source, target)
