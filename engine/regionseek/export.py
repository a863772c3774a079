"""An index as one Parquet file: a row an image, with its identity, metadata and vectors."""

import json
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.errors import InvalidOption
from regionseek.features.family import FixedFeature, Scope
from regionseek.features.grid import ALL_BLOCKS
from regionseek.paths import as_text, raw_if_not_text
from regionseek.store.segment import Segment
from regionseek.store.snapshot import Snapshot

GROUP_ROWS = 4096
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


def _vector_columns(snapshot: Snapshot) -> dict[str, tuple[FixedFeature, Scope]]:
    return {
        family.name if scope == "whole" else f"{family.name}_blocks": (family, scope)
        for family in snapshot.features.values()
        if isinstance(family, FixedFeature) and family.name != "selection"
        for scope in family.scopes
    }


def export_schema(snapshot: Snapshot, columns: str | Sequence[str] | None) -> pa.Schema:
    types = dict(METADATA)
    for name, (family, scope) in _vector_columns(snapshot).items():
        vector = pa.list_(pa.from_numpy_dtype(family.dtype))
        types[name] = vector if scope == "whole" else pa.list_(vector)
    names = (
        columns.replace(",", " ").lower().replace("colour", "color").split() if isinstance(columns, str) else columns
    )
    if names is not None and (not names or not set(names) <= set(types)):
        unknown = ", ".join(name for name in names if name not in types) or "given"
        raise InvalidOption(f"there is no column {unknown}; choose from {', '.join(types)}")
    about = {name: {"version": f.version, "zero": f.zero, "scale": f.scale} for name, f in snapshot.features.items()}
    return pa.schema([(name, types[name]) for name in dict.fromkeys(names or types)], {"families": json.dumps(about)})


def write_export(snapshot: Snapshot, schema: pa.Schema, file: BinaryIO) -> int:
    """Returns the number of rows."""
    count = 0
    with pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as parquet:
        for segment, rows, files in _groups(snapshot):
            columns = [_column(snapshot, field, segment, rows, files) for field in schema]
            parquet.write_table(pa.table(columns, schema=schema))
            count += len(rows)
    return count


def _groups(snapshot: Snapshot) -> Iterator[tuple[Segment, np.ndarray, pa.Table]]:
    """Files in the order of their contents' rows, so that each vector file is read once from start to end."""
    files = snapshot.files.load(["content_number", "root", "path", "mtime_ns"]).combine_chunks()
    numbers = files["content_number"].to_numpy()
    holders = np.append(snapshot.segment_of, -1)[numbers]
    row_of = np.empty(snapshot.manifest.next_content, np.int64)
    for position, segment in enumerate(snapshot.segments):
        row_of[segment.column("content_number")] = np.arange(segment.rows)
        held = np.flatnonzero(holders == position)
        held = held[row_of[numbers[held]].argsort(kind="stable")]
        for start in range(0, len(held), GROUP_ROWS):
            group = held[start : start + GROUP_ROWS]
            yield segment, row_of[numbers[group]], files.take(group)


def _column(snapshot: Snapshot, field: pa.Field, segment: Segment, rows: np.ndarray, files: pa.Table) -> object:
    match field.name:
        case "path" | "relative_path":
            return list(map(as_text, files["absolute" if field.name == "path" else "path"].to_pylist()))
        case "path_bytes":
            return list(map(raw_if_not_text, files["absolute"].to_pylist()))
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
            return segment.images([name])[name].take(rows)
    family, scope = _vector_columns(snapshot)[field.name]
    if not segment.has(family):
        return pa.nulls(len(rows), field.type)
    vectors = segment.stored(family, rows, scope)
    lists = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), family.dimensions)
    return (lists if scope == "whole" else pa.FixedSizeListArray.from_arrays(lists, len(ALL_BLOCKS))).cast(field.type)
