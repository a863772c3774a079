"""Write rows to Parquet, JSON or CSV, with the same columns in each."""

import base64
import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from functools import lru_cache
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

GROUP_ROWS = 65_536
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

Row = dict[str, Any]


@lru_cache(64)
def names_beside(ours: tuple[str, ...], users: tuple[str, ...]) -> tuple[str, ...]:
    """What the user's columns are called in a table that has ours. Many readers take Width and width for one name."""
    taken, own, names = {name.casefold() for name in ours}, {name.casefold() for name in users}, []
    for name in users:
        shown = name
        while shown.casefold() in taken or (shown != name and shown.casefold() in own):
            shown = f"user_{shown}"
        taken.add(shown.casefold())
        names.append(shown)
    return tuple(names)


def with_users(ours: Row, users: Mapping[str, Any]) -> Row:
    """A row, or the types of a table's columns, with the user's at the end."""
    return ours | dict(zip(names_beside(tuple(ours), tuple(users)), users.values(), strict=True)) if users else ours


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def json_ready(row: Row) -> Row:
    """Bytes become base64, and dates and times ISO 8601."""
    return {name: _as_text(value) if isinstance(value, bytes | date) else value for name, value in row.items()}


def _as_text(value: bytes | date) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value.isoformat()


def json_pieces(rows: Iterable[Row]) -> Iterator[str]:
    """One array, a row a line. Nothing is yielded before the first row, so an early failure leaves no fragment."""
    opening = "[\n"
    for row in rows:
        yield opening + json.dumps(json_ready(row))
        opening = ",\n"
    yield "[]\n" if opening == "[\n" else "\n]\n"


def write_json(rows: Iterable[Row], schema: pa.Schema, file: BinaryIO) -> None:
    file.writelines(piece.encode() for piece in json_pieces(rows))


def write_parquet(rows: Iterable[Row], schema: pa.Schema, file: BinaryIO) -> None:
    rows = iter(rows)
    with pq.ParquetWriter(file, schema, compression="zstd") as parquet:
        while group := list(islice(rows, GROUP_ROWS)):
            parquet.write_table(pa.Table.from_pylist(group, schema))


def write_csv(rows: Iterable[Row], schema: pa.Schema, file: BinaryIO) -> None:
    text = io.TextIOWrapper(file, "utf-8", newline="")
    try:
        table = csv.writer(text)
        table.writerow(map(_cell, schema.names))
        table.writerows(map(_cell, json_ready(row).values()) for row in rows)
    finally:
        text.detach()


def _cell(value: Any) -> Any:
    # A spreadsheet would run a name such as =cmd.jpg as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


TABLE_WRITERS = {".parquet": write_parquet, ".csv": write_csv, ".json": write_json}
