"""Which class each image belongs to, with notes on whatever a user might not expect."""

import os
from collections.abc import Iterable, Sequence

from regionseek import sources
from regionseek.errors import RegionseekError
from regionseek.evaluation.label_file import LabelRow, read_label_file
from regionseek.path_matching import PathFinder
from regionseek.paths import PathLike, as_text, resolve
from regionseek.store.keys import key_of
from regionseek.store.manifest import ADDED


def folder_labels(paths: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """The name of each image's folder, so that train/cats and test/cats are one class."""
    folder_of = {path: os.path.dirname(path) for path in paths}
    names = {folder: as_text(os.path.basename(folder)) for folder in folder_of.values()}
    notes = []
    if namesakes := _first_alike(names):
        notes.append(f"folders of the same name, such as {' and '.join(namesakes)}, count as one class")
    return {path: names[folder] for path, folder in folder_of.items()}, notes


def file_labels(source: PathLike, paths: Sequence[str], roots: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """From a file whose paths are absolute, relative to a root or to the file, the unique end of a path, or keys."""
    file = os.path.expanduser(source)
    finder = PathFinder(paths, [*roots, os.path.dirname(resolve(file))])
    added = {root for root in roots if sources.kind_of(root) == ADDED}
    by_key = {key_of(os.path.basename(path)): path for path in paths if os.path.dirname(path) in added}
    rows: dict[str, LabelRow] = {}
    unknown = []
    for row in read_label_file(file):
        path = by_key.get(row.name) or finder.find_one(row.name, f"{file}, {row.place}")
        if path is None:
            unknown.append(row)
        elif (earlier := rows.setdefault(path, row)).label != row.label:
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
