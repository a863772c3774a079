"""Write a user's output file whole or not at all, and never over an image."""

import os
import secrets
import signal
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.paths import PathLike

# The PNG text that marks a figure as ours, and so as safe to replace.
FIGURE_MARK = {"Software": "regionseek"}
ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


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
    with _exiting_on_termination():
        try:
            with _create_like(target, partial) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(partial, target)
        except OSError as error:
            raise RegionseekError(f"cannot write {target}: {error.strerror or error}") from error
        finally:
            partial.unlink(missing_ok=True)


def _create_like(target: Path, path: Path) -> BinaryIO:
    """A new file that is at no time open to anyone whom the target, if there is one, shuts out."""
    if not target.exists():
        return open(path, "xb")
    old = target.stat()
    file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    mode = stat.S_IMODE(old.st_mode)
    if os.fstat(file.fileno()).st_gid != old.st_gid:
        try:
            os.chown(path, -1, old.st_gid)
        except OSError:  # the group's rights would go to another group
            mode &= ~stat.S_IRWXG
    with suppress(OSError):  # some file systems have no modes
        os.chmod(path, mode)
    return file


@contextmanager
def _exiting_on_termination() -> Iterator[None]:
    """Turns the signals that would end the process on the spot into SystemExit, so that clean-up runs."""

    def exit_(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    may_handle = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in ENDING_SIGNALS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, exit_)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)


def _belongs_to_index(folder: Path, name: str) -> bool:
    if name.lower() in ("manifest.json", "manifest.copy.json"):
        return (folder / "segments").is_dir()
    return folder.name in ("segments", "files") and (folder.parent / "manifest.json").exists()


def _is_users_image(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return not FIGURE_MARK.items() <= image.info.items()
    except (OSError, Image.DecompressionBombError):
        return path.suffix.lower() == ".png"
