"""Which files hold a content right now, each counted once however many paths lead to it."""

import os
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from regionseek import sources
from regionseek.catalog.images import IndexedImage
from regionseek.catalog.loading import load_bytes
from regionseek.errors import ImageUnavailable
from regionseek.paths import is_url
from regionseek.sources.mounts import Mounts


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


class _Copy(NamedTuple):
    """What the bytes at one path are stored in."""

    device: object
    number: object  # on that device
    trace: object  # is the same through any mount
    modified: float | None


def holding(image: IndexedImage) -> Holding:
    """Reads every file, since only its bytes prove that it has not changed."""
    data, unavailable = b"", []
    copies: dict[str, _Copy] = {}
    for path in image.paths:
        try:
            data = load_bytes(replace(image, paths=[path]))
            copies[path] = _copy_at(path)
        except ImageUnavailable as error:
            unavailable.append(error)
        except OSError:
            unavailable.append(ImageUnavailable(path, changed=False))
    files = []
    for paths in _same_files(copies):
        path, *others = sorted(paths, key=lambda path: (os.path.realpath(path) != path, os.path.islink(path), path))
        files.append(PresentFile(path, tuple(others), os.path.islink(path), _time(copies[path].modified)))
    return Holding(data, sorted(files, key=lambda file: (file.is_link, file.path)), unavailable)


def _copy_at(path: str) -> _Copy:
    stored = sources.stored(path)
    if stored.file is None:
        return _Copy(stored.bucket, path, path, stored.modified)
    facts = os.stat(stored.file)
    # A share that is mounted twice, or seen through a union mount, gives one file two device numbers. Its name
    # and its time of last change give it away: no program that copies files can set that time.
    trace = os.path.basename(os.path.realpath(stored.file)), facts.st_ctime_ns, stored.part
    return _Copy(facts.st_dev, (facts.st_ino, stored.part), trace, facts.st_mtime if stored.part is None else None)


def _same_files(copies: dict[str, _Copy]) -> list[list[str]]:
    """The paths, with those together that may lead to the very same bytes.

    A bucket may be mounted, be served from a folder, or have a second name. So an object is taken for a namesake that
    changed in the same second, or for one on a FUSE mount, which shows the time of the file that was uploaded.
    """
    mounts = Mounts() if any(map(is_url, copies)) else None
    first_by_trace: dict[object, _Copy] = {}
    by_name_and_second: dict[tuple[str, int | None], list[_Copy]] = defaultdict(list)  # None is any second
    paths_by_file: dict[object, list[str]] = defaultdict(list)
    for path in sorted(copies, key=is_url):
        copy, name = copies[path], os.path.basename(path)
        second = None if copy.modified is None else int(copy.modified)
        twins = [first_by_trace.setdefault(copy.trace, copy)]
        if is_url(path):
            twins += by_name_and_second[name, second] + by_name_and_second[name, None]
        file = next((twin for twin in twins if twin.device != copy.device), copy)
        paths_by_file[file.device, file.number].append(path)
        if mounts and second is not None:
            on_fuse = not is_url(path) and mounts.is_fuse(os.fsencode(os.path.realpath(path)))
            by_name_and_second[name, None if on_fuse else second].append(file)
    return list(paths_by_file.values())


def _time(seconds: float | None) -> datetime | None:
    try:
        return None if seconds is None else datetime.fromtimestamp(int(seconds))
    except (OverflowError, OSError, ValueError):
        return None
