"""Write an index's files durably, and for no more eyes than its manifest is open to."""

import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from regionseek.store.manifest import MANIFEST

PRIVATE = 0o600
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
