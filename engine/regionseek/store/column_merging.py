"""Make one file of the user's columns out of several."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from regionseek.store.column_table import OWNER, PREFIX, column_as
from regionseek.store.column_writing import as_rows, write_column_file
from regionseek.store.manifest import StoredFile
from regionseek.store.rescuing import readable_groups
from regionseek.store.writer import Writer


def merged_columns(writer: Writer, first: int, standing: np.ndarray | None = None) -> tuple[StoredFile, ...]:
    """The manifest's `columns`, with the files from `first` on as one. So a later file always has a higher number.

    With `standing`, the rows of all other entries are dropped.
    """
    parts = writer.snapshot.columns.files[first:]
    for part in parts:
        part.file.require_checksum()
    rows = _last_rows([part.file.read() for part in parts])
    if standing is not None:
        rows = rows.filter(np.isin(rows["entry"].to_numpy(), standing))
    return (*writer.manifest.columns[:first], *_written(writer, rows, is_all=first == 0))


def rescued_columns(writer: Writer, sound: dict[str, StoredFile]) -> tuple[StoredFile, ...]:
    """Where only a row's owner can be read, it has no values: older ones must not come back."""
    if all(file.name in sound for file in writer.manifest.columns):
        return tuple(sound[file.name] for file in writer.manifest.columns)
    tables: list[pa.Table] = []
    for file in writer.manifest.columns:
        tables += readable_groups(writer.folder, file.name, OWNER.names)
        if file.name not in sound:
            writer.set_aside(file.name)
    return _written(writer, _last_rows(tables), is_all=True) if tables else ()


def _last_rows(tables: Sequence[pa.Table]) -> pa.Table:
    """Each entry's last row, with the columns of the last table that has any."""
    schema = next((table.schema for table in reversed(tables) if table.schema.names != OWNER.names), OWNER)
    types = {field.name: field.type for field in schema if field.name.startswith(PREFIX)}
    rows = pa.concat_tables(
        as_rows(table, {name.removeprefix(PREFIX): column_as(table, name, type_) for name, type_ in types.items()})
        for table in reversed(tables)
    )
    return rows.take(np.unique(rows["entry"].to_numpy(), return_index=True)[1])


def _written(writer: Writer, rows: pa.Table, is_all: bool) -> tuple[StoredFile, ...]:
    if is_all:  # an empty row has no earlier one to hide
        rows = rows.filter(~rows["empty"].to_numpy())
    return (write_column_file(writer, rows),) if len(rows) else ()
