"""An index as one Parquet file: a row an image, with its identity, metadata and vectors."""

import json
from collections.abc import Container, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.errors import InvalidOption
from regionseek.features.attributes import SELECTION
from regionseek.features.family import VECTOR_FIELD, Feature, FixedFeature, RaggedFamily, Scope
from regionseek.features.grid import ALL_BLOCKS
from regionseek.paths import as_text, raw_if_not_text
from regionseek.regions import holds_regions
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.keys import key_of
from regionseek.store.segment import Segment
from regionseek.store.snapshot import Snapshot
from regionseek.tables import names_beside, with_users

GROUP_ROWS = 1024
METADATA = {
    "path": pa.string(),
    "relative_path": pa.string(),
    "content_id": pa.string(),
    "path_bytes": pa.binary(),
    "root": pa.string(),
    "bytes": pa.int64(),
    "modified": pa.timestamp("us", "UTC"),
    "width": pa.int32(),
    "height": pa.int32(),
    "format": pa.string(),
    "taken": pa.timestamp("ms"),
    "blocks": pa.list_(pa.int32()),
}


class Group(NamedTuple):
    """Some files whose contents are in one segment."""

    files: pa.Table
    segment: Segment
    rows: np.ndarray  # one for each file, ascending


class FixedColumn(NamedTuple):
    feature: FixedFeature
    scope: Scope

    def empty(self) -> pa.Array:
        return self._as_lists(np.empty((0, 1, self.feature.dimensions), self.feature.dtype))

    def values(self, group: Group) -> pa.Array:
        return self._as_lists(group.segment.stored(self.feature, group.rows, self.scope))

    def _as_lists(self, stored: np.ndarray) -> pa.Array:
        vectors = _as_exported(self.feature, stored)
        return _nested_lists(vectors[:, 0] if self.scope == "whole" else vectors)


class RaggedColumn(NamedTuple):
    feature: RaggedFamily

    def empty(self) -> pa.Array:
        return self._as_lists(np.empty(0, self.feature.row), np.zeros(1), np.empty((0, 2), np.int32))

    def values(self, group: Group) -> pa.Array:
        stored = group.segment.ragged(self.feature, group.rows)
        sizes = np.column_stack([group.segment.column(side)[group.rows] for side in ("width", "height")])
        return self._as_lists(stored.rows, stored.starts, sizes.repeat(stored.counts, axis=0))

    def _as_lists(self, rows: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> pa.Array:
        family = self.feature
        fields = (
            family.exported(rows, sizes) if family.exported else {name: rows[name] for name in family.row.names or ()}
        )
        if VECTOR_FIELD in fields:
            fields[VECTOR_FIELD] = _as_exported(family, fields[VECTOR_FIELD])
        structs = pa.StructArray.from_arrays(list(map(_nested_lists, fields.values())), list(fields))
        return pa.ListArray.from_arrays(starts.astype(np.int32), structs)


def _is_signed(feature: Feature) -> bool:
    return bool(feature.zero) or holds_regions(feature)


def _as_exported(feature: Feature, stored: np.ndarray) -> np.ndarray:
    """Signed values become floats: as bytes with an offset, any two would have a cosine near 1."""
    if not _is_signed(feature):
        return stored
    return np.subtract(stored, feature.zero, dtype=np.float32) / np.float32(feature.scale)


def _nested_lists(values: np.ndarray) -> pa.Array:
    """One entry for each place on the first axis, with a level of lists for each further axis."""
    flat = values.astype(np.float32) if values.dtype == np.float16 else values  # few readers know half floats
    array = pa.array(flat.ravel())
    for length in reversed(values.shape[1:]):
        array = pa.ListArray.from_arrays(np.arange(0, len(array) + 1, length, dtype=np.int32), array)
    return array


def _feature_columns(snapshot: Snapshot) -> dict[str, FixedColumn | RaggedColumn]:
    columns: dict[str, FixedColumn | RaggedColumn] = {}
    for name, feature in snapshot.features.items():
        if isinstance(feature, RaggedFamily):
            columns[name] = RaggedColumn(feature)
        elif feature != SELECTION:  # that is the column `blocks`
            for scope in feature.scopes:
                columns[name if scope == "whole" else f"{name}_blocks"] = FixedColumn(feature, scope)
    return columns


def _own_types(snapshot: Snapshot) -> dict[str, pa.DataType]:
    features = {name: column.empty().type for name, column in _feature_columns(snapshot).items()}
    return METADATA | features | {"key": pa.string()}


def export_schema(snapshot: Snapshot, columns: str | Sequence[str] | None) -> pa.Schema:
    types = with_users(_own_types(snapshot), snapshot.columns.types)
    names = _listed_names(columns, types) if isinstance(columns, str) else columns
    if names is not None and (not names or not set(names) <= set(types)):
        unknown = ", ".join(name for name in names if name not in types) or "given"
        raise InvalidOption(f"there is no column {unknown}; choose from {', '.join(types)}")
    about = {
        name: {"version": feature.version, "zero": 0, "scale": 1 if _is_signed(feature) else feature.scale}
        for name, feature in snapshot.features.items()
    }
    return pa.schema([(name, types[name]) for name in dict.fromkeys(names or types)], {"families": json.dumps(about)})


def _listed_names(text: str, known: Container[str]) -> list[str]:
    """Ours may be in any case, and have only spaces between them. The user's are taken as they are."""
    names = []
    for part in map(str.strip, text.split(",")):
        for word in [part] if part in known else part.split():
            names.append(word if word in known else word.lower().replace("colour", "color"))
    return names


def write_export(snapshot: Snapshot, schema: pa.Schema, file: BinaryIO) -> int:
    """Returns the number of rows."""
    count, columns = 0, snapshot.columns
    users = dict(zip(names_beside(tuple(_own_types(snapshot)), tuple(columns.types)), columns.types, strict=True))
    # Read once, and not for each group: the groups are in another order than the rows of the columns.
    values = {
        name: columns.take(users[name], np.arange(len(columns.key("entry")))) for name in schema.names if name in users
    }
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as parquet:
        for group in _groups(snapshot):
            rows = columns.rows_of(group.files["entry"].to_numpy())
            arrays = [
                values[field.name].take(pa.array(rows, mask=rows < 0))
                if field.name in values
                else _column(snapshot, field, group)
                for field in schema
            ]
            parquet.write_table(pa.table(arrays, schema=schema))
            count += len(group.rows)
    return count


def _groups(snapshot: Snapshot) -> Iterator[Group]:
    """Files in the order of their contents' rows, so that each vector file is read once from start to end."""
    files = snapshot.files.load(["entry", "content_number", "root", "path", "mtime_ns"]).combine_chunks()
    numbers = files["content_number"].to_numpy()
    holders = np.where(numbers == NO_CONTENT, -1, snapshot.segment_of[numbers])
    row_of = np.empty(snapshot.manifest.next_content, np.int64)
    for position, segment in enumerate(snapshot.segments):
        row_of[segment.column("content_number")] = np.arange(segment.rows)
        held = np.flatnonzero(holders == position)
        held = held[row_of[numbers[held]].argsort(kind="stable")]
        for start in range(0, len(held), GROUP_ROWS):
            chosen = held[start : start + GROUP_ROWS]
            yield Group(files.take(chosen), segment, row_of[numbers[chosen]])


def _column(snapshot: Snapshot, field: pa.Field, group: Group) -> object:
    files, segment, rows = group
    match field.name:
        case "path" | "relative_path":
            return list(map(as_text, files["absolute" if field.name == "path" else "path"].to_pylist()))
        case "path_bytes":
            return list(map(raw_if_not_text, files["absolute"].to_pylist()))
        case "key":
            added = snapshot.manifest.added_root
            named = zip(files["root"].to_pylist(), files["path"].to_pylist(), strict=True)
            return [key_of(name) if added and root == added.number else None for root, name in named]
        case "root":
            roots = {root.number: as_text(root.path) for root in snapshot.manifest.roots}
            return [roots[number] for number in files["root"].to_pylist()]
        case "content_id":
            return segment.hex_ids(rows)
        case "modified":
            return files["mtime_ns"].to_numpy() // 1000
        case "blocks":
            return [segment.selected_blocks(row) or ALL_BLOCKS for row in rows]
        case name if name in METADATA:
            return pa.array(segment.column(name)[rows], field.type)
    column = _feature_columns(snapshot)[field.name]
    return column.values(group) if segment.has(column.feature) else pa.nulls(len(rows), field.type)
