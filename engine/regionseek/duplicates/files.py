"""Which files hold a content right now, each counted once however many paths lead to it."""

import os
from dataclasses import dataclass, replace
from datetime import datetime

from regionseek.catalog.images import IndexedImage
from regionseek.catalog.loading import load_bytes
from regionseek.errors import ImageUnavailable


@dataclass(frozen=True)
class PresentFile:
    path: str
    other_paths: tuple[str, ...]  # links, bind mounts and hard links to this very file
    is_link: bool
    modified: datetime | None


@dataclass(frozen=True)
class Holding:
    data: bytes  # empty if no file holds the content
    files: list[PresentFile]  # the one to keep comes first
    unavailable: list[ImageUnavailable]


def holding(image: IndexedImage) -> Holding:
    """Reads every file, since only its bytes prove that it has not changed."""
    data, unavailable = b"", []
    paths_by_file: dict[object, list[str]] = {}
    file_by_trace: dict[object, tuple[int, int]] = {}
    modified: dict[str, datetime | None] = {}
    for path in image.paths:
        try:
            data = load_bytes(replace(image, paths=[path]))
            facts = os.stat(path)
        except ImageUnavailable as error:
            unavailable.append(error)
            continue
        except OSError:
            unavailable.append(ImageUnavailable(path, changed=False))
            continue
        file = facts.st_dev, facts.st_ino
        # A share that is mounted twice, or seen through a union mount, gives one file two device numbers. Its name
        # and its time of last change give it away: no program that copies files can set that time.
        twin = file_by_trace.setdefault((os.path.basename(os.path.realpath(path)), facts.st_ctime_ns), file)
        paths_by_file.setdefault(twin if twin[0] != facts.st_dev else file, []).append(path)
        modified[path] = _time(facts.st_mtime)
    files = []
    for paths in paths_by_file.values():
        path, *others = sorted(paths, key=lambda path: (os.path.realpath(path) != path, os.path.islink(path), path))
        files.append(PresentFile(path, tuple(others), os.path.islink(path), modified[path]))
    return Holding(data, sorted(files, key=lambda file: (file.is_link, file.path)), unavailable)


def _time(seconds: float) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(seconds))
    except (OverflowError, OSError, ValueError):
        return None
