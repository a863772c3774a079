"""Which files a writer may delete.

A Parquet file that the manifest does not name may be a killed writer's leftover, or the only copy of work that is
newer than a restored manifest. So a writer notes each file before it makes or drops it, and deletes only noted files.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from regionseek.store import disk
from regionseek.store.manifest import Manifest

JOURNAL = "writer.journal"
DAMAGED = ".damaged"  # ends the name of a file that a repair has set aside
SUBFOLDERS = ("segments", "files", "derived", "columns", "items")
STORED_NAME = re.compile(rf"({'|'.join(SUBFOLDERS)})/(?P<number>\d{{8,}})\.[\w.-]+")


def stored_names(folder: Path) -> list[str]:
    """Every file that is named as an index's files are, in the order in which they were written."""
    names = (f"{subfolder}/{path.name}" for subfolder in SUBFOLDERS for path in (folder / subfolder).glob("*"))
    return sorted(filter(STORED_NAME.fullmatch, names), key=file_number)


def file_number(name: str) -> int:
    return int(name.partition("/")[2].partition(".")[0])


class Journal:
    """It is not synced: a note that a power cut loses only leaves a file behind."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / JOURNAL

    def note(self, names: Iterable[str], mode: int) -> None:
        if lines := "".join(f"{name}\n" for name in names):
            with disk.open_file(self._path, "ab", mode) as file:
                file.write(lines.encode())

    def noted(self) -> set[str]:
        try:
            return set(filter(STORED_NAME.fullmatch, self._path.read_text("utf-8", "replace").split("\n")))
        except FileNotFoundError:
            return set()

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def delete_unnamed(self, manifest: Manifest, mode: int) -> None:
        unnamed = self.noted() - {file.name for file in manifest.files()}
        for name in list(unnamed):
            with suppress(OSError):  # Windows keeps a mapped file; a later commit deletes it
                (self._folder / name).unlink(missing_ok=True)
                unnamed.remove(name)
        self.forget()
        self.note(unnamed, mode)

    def unaccounted(self, manifest: Manifest) -> list[str]:
        """The files that are neither part of the index nor a writer's to delete."""
        accounted = self.noted() | {file.name for file in manifest.files()}
        return [name for name in stored_names(self._folder) if name not in accounted]
