"""A manifest for an index that has lost both of its own, from what the segments' files say of themselves.

The roots are gone, and so the file table is of no use. The features are not: the next ingest of the same folders finds
each content by its id, and decodes nothing. The user's columns find their files again in the same way.
A file that is not taken in stays where it is.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from regionseek.features.families import OPTIONAL_FAMILIES, features
from regionseek.features.recipe import Recipe
from regionseek.store.column_table import ColumnFile, ColumnTable
from regionseek.store.journal import file_number, stored_names
from regionseek.store.manifest import Manifest, SegmentEntry
from regionseek.store.mapped import if_readable
from regionseek.store.migration import todays_version
from regionseek.store.segment_data import IMAGES, SegmentData


def salvage(folder: Path) -> Manifest:
    entries: list[SegmentEntry] = []
    id_of: dict[int, bytes] = {}
    number_of: dict[bytes, int] = {}
    for names in reversed(list(_segments_files(folder))):
        if entry := _entry(folder, names):
            segment = SegmentData(folder, entry, {})
            numbers, ids = segment.column("content_number").tolist(), map(bytes, segment.column("content_id"))
            contents = dict(zip(numbers, ids, strict=True))
            # A leftover of an earlier accident may number its contents otherwise. The newer segment wins.
            if all(id_of.get(n, id_) == id_ and number_of.get(id_, n) == n for n, id_ in contents.items()):
                id_of |= contents
                number_of |= {content_id: number for number, content_id in contents.items()}
                entries.insert(0, replace(entry, oldest_decoder=int(segment.column("decoder").min())))
    recipe = _recipe(entries)
    segments = tuple(_with_features_of(recipe, entry) for entry in entries)
    names_of_columns = (name for name in stored_names(folder) if name.endswith(".columns.parquet"))
    columns = tuple(file.stored for name in names_of_columns if (file := if_readable(folder, name)))
    owners = ColumnTable([ColumnFile(folder, stored) for stored in columns])
    return Manifest(
        segments=segments,
        recipe=recipe,
        columns=columns,
        next_entry=int(owners.key("entry").max(initial=-1)) + 1,
        next_content=int(owners.key("content_number").max(initial=max(id_of, default=-1))) + 1,
    )


def _segments_files(folder: Path) -> Iterator[dict[str, str]]:
    """By role. A segment is written in one go: its list of images, and then its features under the next numbers."""
    names: dict[str, str] = {}
    for name in stored_names(folder):
        role = name.split(".")[1]
        if role == IMAGES:
            if names:
                yield names
            names = {IMAGES: name}
        elif names and name.startswith("segments/") and file_number(name) == file_number(names[IMAGES]) + len(names):
            names.setdefault(role, name)
    if names:
        yield names


def _entry(folder: Path, names: dict[str, str]) -> SegmentEntry | None:
    files = {role: file for role, name in names.items() if (file := if_readable(folder, name))}
    if IMAGES not in files:
        return None
    rows = files[IMAGES].metadata.num_rows
    files = {role: file for role, file in files.items() if file.metadata.num_rows == rows}
    versions = {
        role: todays_version(role, file.metadata.metadata[b"version"].decode())
        for role, file in files.items()
        if role != IMAGES
    }
    return SegmentEntry(rows, versions, {role: file.stored for role, file in files.items()})


def _recipe(entries: list[SegmentEntry]) -> Recipe:
    """Each optional family at the size that gives the version of its newest file."""
    newest = {name: version for entry in entries for name, version in entry.versions.items()}
    recipe = Recipe()
    for name, optional in OPTIONAL_FAMILIES.items():
        specs = map(optional.model.spec, optional.model.sizes) if optional.model else [None]
        trials = (recipe.with_family(name, spec) for spec in specs if name in newest)
        recipe = next((trial for trial in trials if optional.make(trial).version == newest[name]), recipe)
    return recipe


def _with_features_of(recipe: Recipe, entry: SegmentEntry) -> SegmentEntry:
    """Files of other versions are left out, because a merge would delete them."""
    current = {name: feature.version for name, feature in features(recipe).items()}
    versions = dict(item for item in entry.versions.items() if item in current.items())
    return replace(entry, versions=versions, parquet={role: entry.parquet[role] for role in (IMAGES, *versions)})
