"""Write an index's files durably, and for no more eyes than its manifest is open to."""

import errno
import os
import stat
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from regionseek.store.manifest import MANIFEST

PRIVATE = 0o600
SYNCS_AT_ONCE = 12
LOSS_OF_DATA = (errno.EIO, errno.ENOSPC, errno.EDQUOT)


def file_mode(folder: Path) -> int:
    """A new index is its owner's alone. One that has been shared with chmod stays shared."""
    try:
        return stat.S_IMODE((folder / MANIFEST).stat().st_mode) & 0o666 | PRIVATE
    except OSError:
        return PRIVATE


def make_folder(folder: Path, mode_of_files: int) -> None:
    """Whoever may read the files may enter it."""
    if not folder.is_dir():
        folder.mkdir(mode_of_files | (mode_of_files & 0o444) >> 2, parents=True, exist_ok=True)
        sync_folder(folder.parent)


def open_file(path: Path, how: str, mode: int) -> BinaryIO:
    return open(path, how, opener=lambda name, flags: os.open(name, flags, mode))  # type: ignore[return-value]


def write_file(path: Path, mode: int, write: Callable[[BinaryIO], object], sync: bool = True) -> None:
    with open_file(path, "wb", mode) as file:
        write(file)
        file.flush()
        if sync:
            os.fsync(file.fileno())


def sync_files(paths: Sequence[Path]) -> None:
    """With their names. Side by side, since a file system flushes once for all the syncs that are waiting."""
    tasks: list[Callable[[], None]] = [partial(_sync_file, path) for path in paths]
    tasks += [partial(sync_folder, folder) for folder in {path.parent for path in paths}]
    with ThreadPoolExecutor(SYNCS_AT_ONCE) as threads:
        with suppress(RuntimeError):  # no pool takes work once the main thread has ended, but others may still write
            tasks = [threads.submit(task).result for task in tasks]
        for task in tasks:
            task()


def _sync_file(path: Path) -> None:
    with open(path, "r+b" if os.name == "nt" else "rb") as file:  # Windows syncs only what is open for writing
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Windows and many network shares refuse this, and make names durable in their own way."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno in LOSS_OF_DATA:
            raise
