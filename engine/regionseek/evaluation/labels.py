"""Which class each image belongs to, with notes on whatever a user might not expect."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from regionseek.errors import RegionseekError
from regionseek.evaluation.label_file import LabelRow, read_label_file
from regionseek.paths import PathLike, as_text, resolve


def folder_labels(paths: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """The name of each image's folder, so that train/cats and test/cats are one class."""
    folder_of = {path: os.path.dirname(path) for path in paths}
    names = {folder: as_text(os.path.basename(folder)) for folder in folder_of.values()}
    notes = []
    if namesakes := _first_alike(names):
        notes.append(f"folders of the same name, such as {' and '.join(namesakes)}, count as one class")
    return {path: names[folder] for path, folder in folder_of.items()}, notes


def file_labels(source: PathLike, paths: Iterable[str], roots: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """From a file whose paths are absolute, relative to a root or to the file, or the unique end of a path."""
    file = os.path.expanduser(source)
    finder = _PathFinder(paths, [*roots, os.path.dirname(resolve(file))])
    rows: dict[str, LabelRow] = {}
    unknown = []
    for row in read_label_file(file):
        matches = finder.find(row.name) or finder.find(row.name.replace("\\", "/"))
        if len(matches) > 1:
            raise RegionseekError(
                f"{file}, {row.place}: {row.name} could be {matches[0]} or {matches[1]}; give more of its path"
            )
        if not matches:
            unknown.append(row)
        elif (earlier := rows.setdefault(matches[0], row)).label != row.label:
            raise RegionseekError(
                f"{file}, {row.place}: {row.name} is labelled {row.label}, but {earlier.label} on {earlier.place}; "
                "keep one label for each image"
            )
    notes = []
    if unknown:
        first = f"the first is {unknown[0].name} on {unknown[0].place}"
        if not rows:
            raise RegionseekError(f"no path in {file} is an indexed image ({first}); write them relative to {roots[0]}")
        notes.append(f"rows of {file} that name no image being evaluated: {len(unknown):,}; {first}")
    if alike := _first_alike({row.label: row.label.casefold() for row in rows.values()}):
        notes.append(f"the labels {' and '.join(alike)} differ only in case, and count as different classes")
    return {path: row.label for path, row in rows.items()}, notes


def _first_alike(keys: dict[str, str]) -> tuple[str, str] | None:
    """The first two items that have the same key."""
    seen: dict[str, str] = {}
    for item, key in keys.items():
        if seen.setdefault(key, item) != item:
            return seen[key], item
    return None


def _comparable(path: str) -> str:
    # macOS stores accents apart from their letters, and spreadsheets join them.
    return unicodedata.normalize("NFC", as_text(os.path.normpath(path)))


class _PathFinder:
    def __init__(self, paths: Iterable[str], bases: Sequence[str]) -> None:
        self._bases = bases
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[int, dict[str, list[str]]] = {}  # by how many names an ending has
        for path in dict.fromkeys(paths):
            self._by_path[_comparable(path)].append(path)

    def find(self, name: str) -> list[str]:
        name = os.path.expanduser(name)
        joined = [os.path.join(base, name) for base in self._bases]
        return (
            self._known(map(_comparable, joined))
            or self._known(self._ending_in(_comparable(name)))
            or self._known(_comparable(resolve(path)) for path in (*joined, name))
        )

    def _known(self, keys: Iterable[str]) -> list[str]:
        return sorted({path for key in keys for path in self._by_path.get(key, ())})

    def _ending_in(self, tail: str) -> list[str]:
        depth = tail.count(os.sep) + 1
        if depth not in self._by_ending:
            self._by_ending[depth] = defaultdict(list)
            for key in self._by_path:
                self._by_ending[depth][os.sep.join(key.split(os.sep)[-depth:])].append(key)
        return self._by_ending[depth].get(tail, [])
