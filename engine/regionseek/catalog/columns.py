"""The user's columns of one or several indexes, as they are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from regionseek.store.column_types import BOOLEAN, PYTHON_TYPES, TEXT, TYPE_NAMES, common_type
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.snapshot import Snapshot

COMMONEST = 50


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: str  # text, integer, number, boolean, date or datetime
    count: int  # of the images that have a value
    distinct: int
    values: list[tuple[Any, int]]  # of text and booleans, the commonest with their counts
    min: Any  # of the other types
    max: Any


def column_types(snapshots: Sequence[Snapshot]) -> dict[str, pa.DataType]:
    """Where indexes disagree on a column's type, it is shown as text."""
    types: dict[str, pa.DataType] = {}
    for snapshot in snapshots:
        for name, type_ in snapshot.columns.types.items():
            types[name] = common_type(types.get(name, type_), type_) or TEXT
    return types


def shown_values(values: dict[str, Any], types: dict[str, pa.DataType]) -> dict[str, Any]:
    """One index's values, as the columns of all."""
    return {name: _shown(values.get(name), type_) for name, type_ in types.items()}


def _shown(value: Any, type_: pa.DataType) -> Any:
    if value is None or type(value) is PYTHON_TYPES[type_]:
        return value
    return pa.scalar(value).cast(type_, safe=False).as_py()


def summarise(snapshots: Sequence[Snapshot]) -> list[ColumnSummary]:
    types = column_types(snapshots)
    holders = [snapshot for snapshot in snapshots if snapshot.columns.types]
    rows = [each.columns.rows_of(each.files.entries()[each.files.content_numbers() != NO_CONTENT]) for each in holders]
    summaries = []
    for name, type_ in types.items():
        parts = (
            each.columns.take(name, at) for each, at in zip(holders, rows, strict=True) if name in each.columns.types
        )
        chunks = [chunk for part in parts for chunk in part.cast(type_, safe=False).chunks]
        summaries.append(_summary(name, pa.chunked_array(chunks, type_).drop_null()))
    return summaries


def _summary(name: str, values: pa.ChunkedArray) -> ColumnSummary:
    import pyarrow.compute as pc

    counts = pa.Table.from_struct_array(values.value_counts())
    commonest, limits = [], {"min": None, "max": None}
    if values.type in (TEXT, BOOLEAN):
        top = counts.sort_by([("counts", "descending"), ("values", "ascending")]).slice(0, COMMONEST)
        commonest = [(row["values"], row["counts"]) for row in top.to_pylist()]
    else:
        limits = pc.min_max(values).as_py()
    return ColumnSummary(name, TYPE_NAMES[values.type], len(values), len(counts), commonest, **limits)
