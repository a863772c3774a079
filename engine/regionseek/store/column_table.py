"""The user's columns: immutable files of rows, each with all the values of one entry of the file table.

An entry's last row counts. The newest file has every column, and so says which there are and of what type.
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regionseek.store.column_types import BOOLEAN, TEXT, common_type
from regionseek.store.manifest import StoredFile
from regionseek.store.mapped import MappedFile

PREFIX = "user:"  # so that no name of the user's can be taken for one of OWNER's
# The content and path serve to find the row's file again once its entry is gone.
OWNER = pa.schema([("entry", pa.int64()), ("content_number", pa.int64()), ("path", pa.binary()), ("empty", pa.bool_())])
CACHED_GROUPS = 256


class Coded(NamedTuple):
    """A column as plain arrays, which are quick to compare."""

    values: np.ndarray  # for text, the codes
    present: np.ndarray
    codes: dict[str, int]


class ColumnFile:
    """Sorted by entry."""

    def __init__(self, folder: Path, stored: StoredFile) -> None:
        self.file = file = MappedFile(folder, stored)
        self.values_in_group = lru_cache(CACHED_GROUPS)(lambda group: _values(file, group))
        self._coded: dict[tuple[str, pa.DataType], Coded] = {}

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        table = self.file.read(["entry", "content_number", "empty"])
        return {name: table[name].to_numpy() for name in table.column_names}

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        schema = self.file.metadata.schema.to_arrow_schema()
        return {field.name.removeprefix(PREFIX): field.type for field in schema if field.name.startswith(PREFIX)}

    def column(self, name: str, wanted: pa.DataType) -> pa.ChunkedArray:
        if name not in self.types:
            return pa.chunked_array([pa.nulls(self.file.metadata.num_rows, wanted)])
        return column_as(self.file.read([PREFIX + name]), PREFIX + name, wanted)

    def coded(self, name: str, wanted: pa.DataType) -> Coded:
        if (name, wanted) not in self._coded:
            column, codes = self.column(name, wanted).combine_chunks(), {}
            present = column.is_valid().to_numpy(False)
            if wanted == TEXT:
                encoded = column.dictionary_encode()
                column, codes = (
                    encoded.indices,
                    {text: code for code, text in enumerate(encoded.dictionary.to_pylist())},
                )
            filler = pa.scalar(False if wanted == BOOLEAN else 0, column.type)
            self._coded[name, wanted] = Coded(column.fill_null(filler).to_numpy(False), present, codes)
        return self._coded[name, wanted]


def column_as(table: pa.Table, name: str, wanted: pa.DataType) -> pa.ChunkedArray:
    """In today's type. A column changes to an unrelated type only once none of its older values counts."""
    if name not in table.column_names or common_type(table[name].type, wanted) != wanted:
        return pa.chunked_array([pa.nulls(len(table), wanted)])
    return table[name].cast(wanted, safe=False)


def _values(file: MappedFile, group: int) -> dict[str, pa.ChunkedArray]:
    table = file.read([name for name in file.metadata.schema.names if name.startswith(PREFIX)], group)
    return {name.removeprefix(PREFIX): table[name] for name in table.column_names}


def stored_schema(types: dict[str, pa.DataType]) -> pa.Schema:
    return pa.schema([*OWNER, *(pa.field(PREFIX + name, type_) for name, type_ in types.items())])


class ColumnTable:
    def __init__(self, files: Sequence[ColumnFile]) -> None:
        self.files = files

    @property
    def types(self) -> dict[str, pa.DataType]:
        return self.files[-1].types if self.files else {}

    def values_of(self, entry: int) -> dict[str, Any]:
        """Every column, with None where the entry has no value. An older value may be of a narrower type."""
        values = dict.fromkeys(self.types)
        for part in reversed(self.files):
            entries = part.keys["entry"]
            row = int(entries.searchsorted(entry))
            if row < len(entries) and entries[row] == entry:
                group = int(part.file.group_starts.searchsorted(row, "right")) - 1
                place = row - int(part.file.group_starts[group])
                for name, column in part.values_in_group(group).items():
                    if name in values:
                        values[name] = column[place].as_py()
                break
        return values

    def key(self, name: str) -> np.ndarray:
        """One of `ColumnFile.keys` for the rows of all files, end to end. Rows are numbered in this order."""
        return np.concatenate([part.keys[name] for part in self.files]) if self.files else np.empty(0, np.int64)

    @cached_property
    def _row_of(self) -> np.ndarray:
        rows, start = np.full(self.key("entry").max(initial=-1) + 2, -1), 0
        for part in self.files:
            entries = part.keys["entry"]
            rows[entries] = np.where(part.keys["empty"], -1, np.arange(start, start + len(entries)))
            start += len(entries)
        return rows

    def rows_of(self, entries: np.ndarray) -> np.ndarray:
        """The row that counts for each entry, or -1 where it has no value at all."""
        return self._row_of[np.minimum(entries, len(self._row_of) - 1)]

    def filled_rows(self) -> np.ndarray:
        """The rows that count and have a value, whether or not their entries still stand."""
        return self._row_of[self._row_of >= 0]

    def take(self, name: str, rows: np.ndarray) -> pa.ChunkedArray:
        """A column's values in some rows, and null for -1. Only files that hold any of the rows are read."""
        return self._take(name, rows, self.types[name], user=True)

    def paths(self, rows: np.ndarray) -> pa.ChunkedArray:
        return self._take("path", rows, pa.binary(), user=False)

    def _take(self, name: str, rows: np.ndarray, type_: pa.DataType, user: bool) -> pa.ChunkedArray:
        chunks, places, start, count = [], np.full(len(rows), -1), 0, 0
        for part in self.files:
            end = start + len(part.keys["entry"])
            if len(here := np.flatnonzero((rows >= start) & (rows < end))):
                column = part.column(name, type_) if user else part.file.read([name])[name]
                chunks += column.take(rows[here] - start).chunks
                places[here] = np.arange(count, count + len(here))
                count += len(here)
            start = end
        return pa.chunked_array(chunks, type_).take(pa.array(places, mask=places < 0))
