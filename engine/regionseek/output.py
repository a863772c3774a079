"""Write a user's output file whole or not at all, and never over an image."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.paths import PathLike

# The PNG text that marks a figure as ours, and so as safe to replace.
FIGURE_MARK = {"Software": "regionseek"}


def checked_output(path: PathLike, suffixes: Sequence[str]) -> Path:
    target = Path(os.path.expanduser(path))
    if target.suffix.lower() not in suffixes:
        raise InvalidOption(f"cannot write {target}: its name must end in {' or '.join(suffixes)}")
    if not target.parent.is_dir():
        raise RegionseekError(f"cannot write {target}: the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise RegionseekError(f"cannot write {target}: it is not a regular file; choose another name")
    if _belongs_to_index(target.parent.resolve(), target.name):
        raise RegionseekError(f"cannot write {target}: it is part of an index; choose a place outside it")
    if target.exists() and _is_users_image(target):
        raise RegionseekError(f"{target} is an image, and images are never overwritten; choose another name")
    return target


@contextmanager
def replacing(path: PathLike, suffixes: Sequence[str]) -> Iterator[BinaryIO]:
    target = checked_output(path, suffixes)
    partial = target.with_name(f".regionseek-{secrets.token_hex(6)}.partial")
    try:
        with open(partial, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        raise RegionseekError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def _belongs_to_index(folder: Path, name: str) -> bool:
    if name.lower() == "manifest.json":
        return (folder / "segments").is_dir()
    return folder.name in ("segments", "files") and (folder.parent / "manifest.json").exists()


def _is_users_image(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return not FIGURE_MARK.items() <= image.info.items()
    except (OSError, Image.DecompressionBombError):
        return path.suffix.lower() == ".png"
