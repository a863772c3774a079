"""The manifest: the one file that says which other files make up the index."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import xxhash

from regionseek.errors import IndexUnavailable
from regionseek.features.families import OPTIONAL_FAMILIES
from regionseek.features.recipe import Recipe
from regionseek.models import ModelSpec
from regionseek.store.migration import from_format_1

FORMAT = "regionseek"
FORMAT_VERSION = 2
FIRST_DECODER = 1  # of format 1, which did not record it
NAMED_FILES = "files"  # the kind of root that is not walked
ADDED = "added"  # the kind of root whose images the index itself keeps, and its name in the index's folder
MANIFEST = "manifest.json"
LOCK = "writer.lock"
NEXT_IN_LINE = "next-writer.lock"
RECHECK = "recheck"  # its presence makes the next writer checksum every file


@dataclass(frozen=True)
class StoredFile:
    name: str  # relative to the index folder
    size: int
    checksum: str
    mtime_ns: int  # while this and the size hold, the file is trusted without being read


@dataclass(frozen=True)
class SegmentEntry:
    rows: int
    versions: dict[str, str]  # by family or attribute
    parquet: dict[str, StoredFile]  # "images", and one for each of those
    derived: dict[str, StoredFile] = field(default_factory=dict)  # by role
    derived_versions: dict[str, str] = field(default_factory=dict)
    oldest_decoder: int = FIRST_DECODER  # the least of its images' `decoder`


@dataclass(frozen=True)
class Volume:
    """What a root, or a mount point or link in it, was on when it was last listed."""

    place: str  # relative to the root
    target: str = ""  # of a link
    identity: str = ""  # of the volume; empty where format 1 recorded only the place
    folder: str = ""  # the identity of the folder itself
    stand_in: str = ""  # the volume that shows at the place while this one is away


@dataclass(frozen=True)
class Root:
    number: int
    path: str
    kind: str = "folder"  # of source
    hidden: bool = False
    excludes: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()  # these two are relative to `path`
    offline: tuple[str, ...] = ()
    volumes: tuple[Volume, ...] = ()
    unaccounted: bool = False  # part of the file table was lost, and this root has not been listed in full since

    @property
    def walked(self) -> bool:
        """Else it holds only files that were named one by one."""
        return self.kind != NAMED_FILES

    def place(self, relative: str) -> str:
        return os.path.join(self.path, relative) if relative else self.path


@dataclass(frozen=True)
class Manifest:
    roots: tuple[Root, ...] = ()
    removed: tuple[str, ...] = ()  # forgotten roots and linked places, which no link may lead back into
    segments: tuple[SegmentEntry, ...] = ()
    file_table: tuple[StoredFile, ...] = ()
    columns: tuple[StoredFile, ...] = ()  # the user's; oldest first
    items: tuple[StoredFile, ...] = ()  # the packs of added images
    recipe: Recipe = field(default_factory=Recipe)
    max_pixels: int | None = None
    next_root: int = 0
    next_file: int = 0
    next_entry: int = 0
    next_content: int = 0
    commit: int = 0  # counts them, so that of two manifests the newer is known
    format_version: int = FORMAT_VERSION  # as it is stored; every commit writes today's

    @property
    def added_root(self) -> Root | None:
        return next((root for root in self.roots if root.kind == ADDED), None)

    def parquet_files(self) -> Iterator[StoredFile]:
        yield from self.file_table
        yield from self.columns
        yield from self.items
        for segment in self.segments:
            yield from segment.parquet.values()

    def derived_files(self) -> Iterator[StoredFile]:
        for segment in self.segments:
            yield from segment.derived.values()

    def files(self) -> list[StoredFile]:
        return [*self.parquet_files(), *self.derived_files()]


def _as_json(value: object, sort_keys: bool = False) -> str:
    """Every `add` writes a manifest, and `asdict` and `indent` would each take several times as long as this."""
    return json.dumps(value, sort_keys=sort_keys, default=_fields)


def _fields(value: Any) -> dict[str, Any]:
    return {each.name: getattr(value, each.name) for each in fields(value)}


def _checksum(content: dict[str, Any]) -> str:
    return xxhash.xxh3_64_hexdigest(_as_json(content, sort_keys=True).encode())


def serialise(manifest: Manifest) -> bytes:
    """A line for each key."""
    content = _fields(manifest)
    del content["format_version"]
    content["roots"] = [replace(root, path=ADDED) if root.kind == ADDED else root for root in manifest.roots]
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "checksum": _checksum(content)}
    lines = ",\n".join(f' "{key}": {_as_json(value)}' for key, value in (header | content).items())
    return f"{{\n{lines}\n}}".encode()


def parse(data: bytes, folder: Path) -> Manifest | None:
    """None if the data is damaged, or no manifest at all. One from a newer release is refused."""
    try:
        content = json.loads(data)
    except ValueError:
        return None
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        return None
    version = content.pop("format_version", None)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise IndexUnavailable(
            f"the index at {folder} has format {version}, newer than the {FORMAT_VERSION} that this release reads; "
            "upgrade regionseek"
        )
    # The checksum does not cover the version, but only format 1 has no recipe.
    if content.pop("checksum", None) != _checksum(content) or version != (2 if "recipe" in content else 1):
        return None
    manifest = _from_content(from_format_1(content) if version == 1 else content, version, folder)
    if unknown := [name for name in manifest.recipe.families if name not in OPTIONAL_FAMILIES]:
        raise IndexUnavailable(
            f"the index at {folder} has the family {unknown[0]}, which this release does not know; upgrade regionseek"
        )
    return manifest


def _from_content(content: dict[str, Any], version: int, folder: Path) -> Manifest:
    recipe = content["recipe"]
    typed: dict[str, Any] = {
        "roots": tuple(_root(root, folder) for root in content["roots"]),
        "removed": tuple(content["removed"]),
        "segments": tuple(
            SegmentEntry(**entry | {"parquet": _stored(entry["parquet"]), "derived": _stored(entry["derived"])})
            for entry in content["segments"]
        ),
        "file_table": tuple(StoredFile(**file) for file in content["file_table"]),
        "columns": tuple(StoredFile(**file) for file in content.get("columns", ())),
        "items": tuple(StoredFile(**file) for file in content.get("items", ())),
        "recipe": Recipe(tuple(recipe["families"]), tuple(ModelSpec(**spec) for spec in recipe["models"])),
    }
    return Manifest(**content | typed, format_version=version)


def _root(given: dict[str, Any], folder: Path) -> Root:
    typed: dict[str, Any] = {key: tuple(given[key]) for key in ("excludes", "removed", "offline")}
    typed["volumes"] = tuple(Volume(**volume) for volume in given["volumes"])
    if given["kind"] == ADDED:  # it goes wherever the index is moved or copied to
        typed["path"] = os.path.join(folder, ADDED)
    return Root(**given | typed)


def _stored(files: dict[str, dict[str, Any]]) -> dict[str, StoredFile]:
    return {role: StoredFile(**file) for role, file in files.items()}


def no_index(folder: Path) -> IndexUnavailable:
    return IndexUnavailable(f"there is no index at {folder}; make one with: regionseek ingest FOLDER")
