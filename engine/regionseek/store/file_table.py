"""Which path holds which content: immutable deltas, of which search reads only the rows it reports."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from regionseek.paths import folder_prefix
from regionseek.store.keys import key_of
from regionseek.store.manifest import ADDED, Root, StoredFile
from regionseek.store.mapped import MappedFile

NO_CONTENT = -1
CACHED_GROUPS = 256
FILE_SCHEMA = pa.schema(
    [
        ("entry", pa.int64()),
        ("deleted", pa.bool_()),
        ("content_number", pa.int64()),
        ("root", pa.int32()),
        ("path", pa.binary()),
        ("size", pa.int64()),
        ("mtime_ns", pa.int64()),
        ("ctime_ns", pa.int64()),
        ("inode", pa.int64()),
        ("error", pa.string()),
        ("retry", pa.string()),
        ("decoder", pa.int32()),  # the one that refused the file
        ("token", pa.binary()),  # what a source other than a folder tells changes by
    ]
)


class File(NamedTuple):
    path: bytes
    relative_path: bytes
    entry: int
    key: str | None  # of an added image


class Entry(NamedTuple):
    entry: int
    content_number: int


class Overlap(NamedTuple):
    paths: np.ndarray  # a mask
    places: set[str]  # those that hold any of the paths


def deletions(entries: np.ndarray) -> pa.Table:
    """Rows that cancel earlier entries."""
    count = len(entries)
    known = {"entry": entries, "deleted": np.ones(count, bool), "content_number": np.full(count, NO_CONTENT)}
    columns = [pa.array(known[f.name], f.type) if f.name in known else pa.nulls(count, f.type) for f in FILE_SCHEMA]
    return pa.table(columns, schema=FILE_SCHEMA)


def within(paths: pa.ChunkedArray | pa.Array, places: Sequence[str]) -> Overlap:
    """Which absolute paths are one of these files or lie in one of these folders."""
    import pyarrow.compute as pc

    found = Overlap(np.zeros(len(paths), bool), set())

    def note(candidates: pa.ChunkedArray | pa.Array, places_by_key: dict[bytes, str]) -> None:
        matches = pc.is_in(candidates, value_set=pa.array(list(places_by_key), pa.binary()))
        found.paths[matches.to_numpy(zero_copy_only=False)] = True
        found.places.update(places_by_key[key] for key in candidates.filter(matches).unique().to_pylist())

    note(paths, {os.fsencode(place): place for place in places})
    # One pass for each length of name, however many folders there are.
    by_length: dict[int, dict[bytes, str]] = defaultdict(dict)
    for folder in set(places) - found.places:
        by_length[len(prefix := folder_prefix(folder))][prefix] = folder
    for length, folders in by_length.items():
        note(pc.binary_slice(paths, 0, length), folders)
    return found


class Delta:
    """One file of the table, sorted by content number."""

    def __init__(self, folder: Path, stored: StoredFile) -> None:
        self.file = file = MappedFile(folder, stored)
        # A closure over the file alone: a cycle through self would keep deleted files mapped until a collection.
        self.paths_in_group = lru_cache(CACHED_GROUPS)(lambda group: _root_and_path(file, group))
        self.rows_of_root = lru_cache(1)(lambda root: _rows_of_root(file, root))

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        table = self.file.read(["entry", "deleted", "content_number"])
        return {name: table[name].to_numpy() for name in table.column_names}

    def read(self, columns: Sequence[str] = FILE_SCHEMA.names) -> pa.Table:
        return self.file.read_as(FILE_SCHEMA, columns, defaults={})


def _root_and_path(file: MappedFile, group: int) -> tuple[pa.Array, pa.Array]:
    table = file.read(["root", "path"], group)
    return table["root"].combine_chunks(), table["path"].combine_chunks()


def _rows_of_root(file: MappedFile, root: int) -> tuple[np.ndarray, pa.ChunkedArray]:
    rows = np.flatnonzero(file.read(["root"])["root"].fill_null(-1).to_numpy() == root)
    return rows, file.read(["path"])["path"].take(rows) if len(rows) else pa.chunked_array([], pa.binary())


class FileTable:
    def __init__(self, deltas: Sequence[Delta], roots: Sequence[Root], live: list[np.ndarray] | None = None) -> None:
        self.deltas = deltas
        self._roots = roots
        self._prefixes = {root.number: folder_prefix(root.path) for root in roots}
        self._added = next((root.number for root in roots if root.kind == ADDED), None)
        if live is not None:
            self.live = live

    @cached_property
    def live(self) -> list[np.ndarray]:
        """For each delta, which rows stand."""
        keys = [delta.keys for delta in self.deltas]
        deleted = np.concatenate([np.empty(0, np.int64), *(key["entry"][key["deleted"]] for key in keys)])
        return [np.isin(key["entry"], deleted, invert=True) for key in keys]

    def content_numbers(self) -> np.ndarray:
        """One for each file, NO_CONTENT where it is unreadable."""
        return self._standing("content_number")

    def entries(self) -> np.ndarray:
        """One for each file, in the order of `content_numbers` and `load`."""
        return self._standing("entry")

    def _standing(self, key: str) -> np.ndarray:
        parts = (delta.keys[key][live] for delta, live in zip(self.deltas, self.live, strict=True))
        return np.concatenate([np.empty(0, np.int64), *parts])

    def files_of(self, contents: np.ndarray) -> Iterator[tuple[int, File]]:
        """The files that hold these contents, each with the content's position in the argument."""
        for delta, live in zip(self.deltas, self.live, strict=True):
            numbers, starts = delta.keys["content_number"], delta.file.group_starts
            firsts, ends = numbers.searchsorted(contents, "left"), numbers.searchsorted(contents, "right")
            for position in np.flatnonzero(firsts < ends).tolist():
                for row in range(firsts[position], ends[position]):
                    if live[row]:
                        group = int(starts.searchsorted(row, "right")) - 1
                        roots, paths = delta.paths_in_group(group)
                        place = row - int(starts[group])
                        root, relative = roots[place].as_py(), paths[place].as_py()
                        key = key_of(relative) if root == self._added else None
                        yield (
                            position,
                            File(self._prefixes[root] + relative, relative, int(delta.keys["entry"][row]), key),
                        )

    def entries_named(self, root: int, paths: Sequence[bytes]) -> list[list[Entry]]:
        """For each of some distinct paths in a root, its entry if it has one. Damage can leave it several."""
        import pyarrow.compute as pc

        found: list[list[Entry]] = [[] for _ in paths]
        wanted = pa.array(paths, pa.binary())
        for delta, live in zip(self.deltas, self.live, strict=True):
            rows, names = delta.rows_of_root(root)
            positions = pc.index_in(names, value_set=wanted)
            for row, position in zip(
                rows[positions.is_valid().to_numpy()], positions.drop_null().to_pylist(), strict=True
            ):
                if live[row]:
                    found[position].append(Entry(*(int(delta.keys[key][row]) for key in Entry._fields)))
        return found

    def absolute_paths(self, table: pa.Table) -> pa.ChunkedArray:
        import pyarrow.compute as pc

        position = pc.index_in(table["root"], pa.array(list(self._prefixes), pa.int32()))
        prefixes = pa.array(list(self._prefixes.values()), pa.binary()).take(position)
        return pc.binary_join_element_wise(prefixes, table["path"], pa.scalar(b""))

    def under(self, folders: Sequence[str]) -> "FileTable":
        live = []
        for delta, standing in zip(self.deltas, self.live, strict=True):
            paths = self.absolute_paths(delta.file.read(["root", "path"]))
            live.append(standing & within(paths, folders).paths)
        return FileTable(self.deltas, self._roots, live)

    def only(self, entries: np.ndarray) -> "FileTable":
        """`entries` is a mask by entry number."""
        live = [standing & entries[delta.keys["entry"]] for delta, standing in zip(self.deltas, self.live, strict=True)]
        return FileTable(self.deltas, self._roots, live)

    def load(self, columns: Sequence[str] = FILE_SCHEMA.names) -> pa.Table:
        """Every standing row, with one more column, `absolute`. The columns must include root and path."""
        parts = [delta.read(columns).filter(live) for delta, live in zip(self.deltas, self.live, strict=True)]
        table = pa.concat_tables(parts) if parts else FILE_SCHEMA.empty_table().select(columns)
        return table.append_column("absolute", self.absolute_paths(table))
