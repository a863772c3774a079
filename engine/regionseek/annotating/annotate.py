"""`annotate`: find each row's image, and set the table's other columns on it in one commit."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from regionseek.annotating import cells
from regionseek.errors import InvalidOption, RegionseekError
from regionseek.path_matching import PathFinder
from regionseek.paths import PathLike, resolve
from regionseek.store import merging
from regionseek.store.column_following import owners_of
from regionseek.store.column_types import TEXT, TYPE_NAMES, stored_type
from regionseek.store.column_writing import Values, set_columns
from regionseek.store.keys import key_of
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import open_writer
from regionseek.table_reading import PATH_HEADERS, WholeTable, read_whole_table, whole_table

HEADERS = {"key": ("key",), "path": PATH_HEADERS}


class UnmatchedRow(NamedTuple):
    place: str  # "line 3" or "row 3"
    name: str


@dataclass(frozen=True)
class AnnotateReport:
    annotated: int  # images
    columns: dict[str, str]  # those of the table, each with its type
    unmatched: list[UnmatchedRow]  # the rows that name no image of the index
    notes: list[str]


def annotate(folder: Path, given: PathLike | Any, wait: float) -> AnnotateReport:
    table, bases = _read(given)
    with open_writer(folder, wait=wait) as writer:
        snapshot = writer.snapshot
        snapshot.require_images()
        files = snapshot.files.load(["entry", "content_number", "root", "path"])
        by_key = _rows_by_key(snapshot, files)
        table = table._replace(named=_naming_columns(table, by_key))
        values, notes = _values(table, snapshot)
        row_of, unmatched = _matched(table, values, snapshot, files, by_key, bases)
        owners = owners_of(snapshot, files.take(list(row_of)))
        entries = owners["entry"].to_numpy()
        changes = [Values(entries, values.take(list(row_of.values())))]
        writer.commit(columns=set_columns(writer, owners, snapshot.columns.rows_of(entries), changes, entries[:0]))
        merging.merge_tiers(writer)
        types = writer.snapshot.columns.types
    columns = {name: TYPE_NAMES[types[name]] for name in values.column_names if name in types}
    return AnnotateReport(len(entries), columns, unmatched, notes)


def _read(given: PathLike | Any) -> tuple[WholeTable, list[str]]:
    """The table, and the folder that its paths may be relative to."""
    if isinstance(given, str | os.PathLike):
        return read_whole_table(os.path.expanduser(given), HEADERS), [os.path.dirname(resolve(given))]
    try:
        return whole_table(pa.table(given), HEADERS, "the table"), []
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InvalidOption(
            f"give a CSV or Parquet file, a DataFrame, an Arrow table or a dict of lists: {error}"
        ) from error


def _rows_by_key(snapshot: Snapshot, files: pa.Table) -> dict[str, int]:
    added = snapshot.manifest.added_root
    rows = np.flatnonzero(files["root"].to_numpy() == (added.number if added else -1))
    paths = files["absolute"].take(rows).to_pylist()
    return {key_of(os.path.basename(path)): row for path, row in zip(paths, rows.tolist(), strict=True)}


def _naming_columns(table: WholeTable, by_key: dict[str, int]) -> dict[str, int]:
    """Of a table that has both a key and a path, the one that is not needed is a column like any other."""
    if len(table.named) == 1:
        return table.named
    keys = table.texts("key")
    if not any(key in by_key or key.strip() in by_key for key in keys):
        return {"path": table.named["path"]}
    # `path` itself is what `export` writes beside the key; `filename` and the like are the user's data.
    if all(key.strip() for key in keys) and table.header[table.named["path"]].lower() != "path":
        return {"key": table.named["key"]}
    return table.named


def _values(table: WholeTable, snapshot: Snapshot) -> tuple[pa.Table, list[str]]:
    """Typed, without the columns that name the images."""
    columns, notes = {}, []
    for position, (name, column) in enumerate(zip(table.header, table.columns, strict=True)):
        if position in table.named.values() or name.startswith("__index_level_"):
            continue
        if not name:
            if table.is_typed or any(cell.strip() for cell in column.to_pylist()):
                notes.append(f"column {position + 1} has no name, and was left out")
        elif name in columns:
            raise RegionseekError(f"{table.name} has two columns named {name}; rename one")
        elif stored_type(column.type) is None:
            notes.append(f"the column {name} holds {column.type}, and was left out")
        elif table.is_typed:
            columns[name] = column
        else:
            texts = column.to_pylist()
            columns[name] = _typed(name, texts, table, snapshot)
            if columns[name].type == TEXT and (row := cells.obstacle(texts)) is not None:
                notes.append(
                    f"the column {name} is kept as text because of {texts[row].strip()!r:.40} on {table.places[row]}; "
                    "to compare it with < and >, write numbers as 1234.5 and dates as 2024-06-30"
                )
            elif cells.may_be_serial_dates(name, columns[name]):
                notes.append(
                    f"the column {name} is kept as numbers; if they are a spreadsheet's dates, "
                    "format them as 2024-06-30, save the table and annotate again"
                )
    if not columns:
        raise RegionseekError(f"{table.name} has no column to attach; it needs text, numbers, booleans or dates")
    return pa.table(columns), notes


def _typed(name: str, texts: list[str], table: WholeTable, snapshot: Snapshot) -> pa.Array:
    """Cells that look like numbers join a column of text as text, unless they mend one that a stray cell made text."""
    # Spreadsheets write semicolons where the comma is the decimal mark, and there 1.234 is a whole number.
    column, stored = cells.typed(texts, ",." if table.delimiter == ";" else ","), snapshot.columns
    if column.type != TEXT and stored.types.get(name) == TEXT:
        values = stored.take(name, stored.filled_rows()).drop_null()
        if len(values) > len(texts) or cells.obstacle(values.to_pylist()) is None:
            return cells.as_text(texts)
    return column


def _matched(
    table: WholeTable, values: pa.Table, snapshot: Snapshot, files: pa.Table, by_key: dict[str, int], bases: list[str]
) -> tuple[dict[int, int], list[UnmatchedRow]]:
    """For rows of `files`, the table's row that names them; and the table's rows that name none."""
    paths = list(map(os.fsdecode, files["absolute"].to_pylist()))
    by_path = {path: position for position, path in enumerate(paths)}
    roots = [root.path for root in snapshot.manifest.roots]
    finder = PathFinder(paths if "path" in table.named else (), [*roots, *bases])

    row_of: dict[int, int] = {}
    unmatched = []
    for row, (place, key, path) in enumerate(zip(table.places, table.texts("key"), table.texts("path"), strict=True)):
        file = by_key.get(key if table.is_typed or key in by_key else key.strip())  # CSV cells may be padded
        if file is None and path.strip() and (found := finder.find_one(path.strip(), f"{table.name}, {place}")):
            file = by_path[found]
        if file is None:
            unmatched.append(UnmatchedRow(place, path.strip() or key))
        elif (earlier := row_of.setdefault(file, row)) != row and values.slice(earlier, 1) != values.slice(row, 1):
            raise RegionseekError(
                f"{table.name}, {place}: {path or key} has other values on {table.places[earlier]}; "
                "keep one row for each image"
            )
    if not row_of:
        first = f" (the first is {unmatched[0].name} on {unmatched[0].place})" if unmatched else ""
        advice = f"write paths relative to {roots[0]}" if "path" in table.named else "a key is what was given to add"
        raise RegionseekError(f"no row of {table.name} names an indexed image{first}; {advice}")
    return row_of, unmatched
