"""Set the user's columns, and keep them with files that are edited, moved or renamed."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from regionseek.errors import InvalidOption
from regionseek.store.building import FILE_GROUP_ROWS, PARQUET_OPTIONS
from regionseek.store.column_following import owners_of, predecessors
from regionseek.store.column_table import OWNER, PREFIX, stored_schema
from regionseek.store.column_types import TYPE_NAMES, as_stored_values, cast, common_type
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.manifest import StoredFile
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import Writer

log = logging.getLogger(__name__)


class Values(NamedTuple):
    """Columns for some entries of the file table, a row each. A null takes a value away."""

    entries: np.ndarray
    table: pa.Table


def columns_after_ingest(writer: Writer, delta: pa.Table, given: Sequence[Values] = ()) -> tuple[StoredFile, ...]:
    """The manifest's `columns`, for the commit that adds these rows to the file table.

    Each new entry takes over the values of the file that it was before. `given` is then set on new entries; a column
    of it that cannot be stored is passed over, since it must not keep the images out.
    """
    snapshot = writer.snapshot
    if not snapshot.manifest.columns and not given:
        return ()
    new = delta.filter(pc.invert(delta["deleted"]))
    before = predecessors(snapshot, new, delta["entry"].filter(delta["deleted"]).to_numpy())
    owners, rows = owners_of(snapshot, new), np.where(before < 0, -1, snapshot.columns.rows_of(before))
    touched = rows >= 0
    for values in given:
        touched |= np.isin(new["entry"].to_numpy(), values.entries)
    return set_columns(writer, owners.filter(touched), rows[touched], given, before[rows >= 0], skip_errors=True)


def columns_without(writer: Writer, entries: np.ndarray) -> tuple[StoredFile, ...]:
    """For files that are forgotten on purpose: no file that turns up later takes over their values."""
    return set_columns(writer, OWNER.empty_table(), np.empty(0, np.int64), (), entries)


def columns_handed_over(writer: Writer, entries: np.ndarray, heirs: pa.Table) -> tuple[StoredFile, ...]:
    """Each entry's values go to a row of the file table, in the columns where that has none of its own."""
    columns = writer.snapshot.columns
    heirs, entries = heirs.filter(has_values := columns.rows_of(entries) >= 0), entries[has_values]
    if not len(entries):
        return writer.manifest.columns
    own, handed = columns.rows_of(heirs["entry"].to_numpy()), columns.rows_of(entries)
    table = pa.table({name: pc.coalesce(columns.take(name, own), columns.take(name, handed)) for name in columns.types})
    return set_columns(
        writer, owners_of(writer.snapshot, heirs), own, [Values(heirs["entry"].to_numpy(), table)], entries
    )


def set_columns(
    writer: Writer,
    owners: pa.Table,
    rows: np.ndarray,
    given: Sequence[Values],
    emptied: np.ndarray,
    *,
    skip_errors: bool = False,
) -> tuple[StoredFile, ...]:
    """The manifest's `columns` with a new row for each owner: the values of one of `rows`, and `given` over them.

    The entries `emptied` lose all their values.
    """
    old = writer.snapshot.columns
    emptied = emptied[old.rows_of(emptied) >= 0]
    entries = owners["entry"].to_numpy()
    columns = {name: old.take(name, rows) for name in old.types}
    for values in given:
        places = pc.index_in(pa.array(entries), value_set=pa.array(values.entries, pa.int64()))
        for name in values.table.column_names:
            try:
                new = as_stored_values(name, values.table[name]).take(places)
                kept = columns.get(name, pa.chunked_array([pa.nulls(len(entries))]))
                replaced = np.concatenate([entries, emptied])
                columns[name] = _overlaid(writer.snapshot, name, kept, new, places.is_valid(), replaced)
            except InvalidOption as error:
                if not skip_errors:
                    raise
                log.warning("passing over a column: %s", error)
    columns = {name: column for name, column in columns.items() if column.type != pa.null()}
    table = pa.concat_tables([as_rows(owners, columns), _empty_rows(emptied, columns)])
    # An empty row says nothing unless it hides an earlier one.
    table = table.filter(~table["empty"].to_numpy() | (old.rows_of(table["entry"].to_numpy()) >= 0))
    return (*writer.manifest.columns, write_column_file(writer, table)) if len(table) else writer.manifest.columns


def _overlaid(
    snapshot: Snapshot, name: str, kept: pa.ChunkedArray, new: pa.ChunkedArray, is_new: pa.Array, replaced: np.ndarray
) -> pa.ChunkedArray:
    wanted = common_type(kept.type, new.type)
    if wanted != kept.type and kept.type != pa.null():
        others = pa.chunked_array(
            [*kept.filter(pc.invert(is_new)).chunks, *_values_elsewhere(snapshot, name, replaced, kept.type).chunks],
            kept.type,
        )
        if wanted is not None:
            cast(name, others, wanted)  # raises if a whole number is too long to become a float
        elif others.null_count == len(others):
            wanted, kept = new.type, pa.nulls(len(kept), new.type)
        else:
            raise InvalidOption(
                f"the column {name} holds {TYPE_NAMES[kept.type]} values, so it cannot take the "
                f"{TYPE_NAMES[new.type]} {new.drop_null()[0].as_py()!r:.60}; convert that, or use another column"
            )
    return kept if wanted == pa.null() else pc.if_else(is_new, cast(name, new, wanted), kept.cast(wanted, safe=False))


def _values_elsewhere(snapshot: Snapshot, name: str, replaced: np.ndarray, type_: pa.DataType) -> pa.ChunkedArray:
    columns = snapshot.columns
    if name not in columns.types or common_type(columns.types[name], type_) != type_:
        return pa.chunked_array([], type_)
    rows = columns.filled_rows()
    return columns.take(name, rows[~np.isin(columns.key("entry")[rows], replaced)]).cast(type_, safe=False)


def as_rows(owners: pa.Table, columns: dict[str, pa.ChunkedArray]) -> pa.Table:
    empty = np.ones(len(owners), bool)
    for column in columns.values():
        empty &= column.is_null().to_numpy()
    fields = {name: owners[name] for name in ("entry", "content_number", "path")} | {"empty": empty}
    schema = stored_schema({name: column.type for name, column in columns.items()})
    return pa.table(fields | {PREFIX + name: column for name, column in columns.items()}, schema=schema)


def _empty_rows(entries: np.ndarray, like: dict[str, pa.ChunkedArray]) -> pa.Table:
    count = len(entries)
    owners = {"entry": entries, "content_number": np.full(count, NO_CONTENT), "path": pa.nulls(count, pa.binary())}
    nulls = {name: pa.chunked_array([pa.nulls(count, column.type)]) for name, column in like.items()}
    return as_rows(pa.table(owners), nulls)


def write_column_file(writer: Writer, rows: pa.Table) -> StoredFile:
    ordered = rows.sort_by("entry")
    return writer.store(
        "columns", "columns.parquet", lambda file: pq.write_table(ordered, file, FILE_GROUP_ROWS, **PARQUET_OPTIONS)
    )
