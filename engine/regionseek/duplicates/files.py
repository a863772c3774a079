"""Which files hold a content right now, each counted once however many paths lead to it."""

import os
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from regionseek import sources
from regionseek.catalog.images import IndexedImage
from regionseek.catalog.loading import load_bytes
from regionseek.errors import ImageUnavailable
from regionseek.paths import is_url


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
    """The paths, with those together that may lead to the very same bytes."""
    first_by_trace: dict[object, _Copy] = {}
    by_name_and_second: dict[tuple[str, int], list[_Copy]] = {}
    paths_by_file: dict[object, list[str]] = {}
    for path in sorted(copies, key=is_url):
        copy = copies[path]
        twins = [first_by_trace.setdefault(copy.trace, copy)]
        if copy.modified is not None:
            # A bucket may be mounted, be served from a folder, or have a second name. It tells only whole seconds.
            namesakes = by_name_and_second.setdefault((os.path.basename(path), int(copy.modified)), [])
            twins += namesakes if is_url(path) else []
        file = next((twin for twin in twins if twin.device != copy.device), copy)
        if copy.modified is not None:
            namesakes.append(file)
        paths_by_file.setdefault((file.device, file.number), []).append(path)
    return list(paths_by_file.values())


def _time(seconds: float | None) -> datetime | None:
    try:
        return None if seconds is None else datetime.fromtimestamp(int(seconds))
    except (OverflowError, OSError, ValueError):
        return None
