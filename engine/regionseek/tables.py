"""Write rows to Parquet, JSON or CSV, with the same columns in each."""

import base64
import csv
import io
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

GROUP_ROWS = 65_536
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

Row = dict[str, Any]


def json_ready(row: Row) -> Row:
    """Bytes become base64, and times ISO 8601."""
    return {name: _as_text(value) if isinstance(value, bytes | datetime) else value for name, value in row.items()}


def _as_text(value: bytes | datetime) -> str:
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
        table.writerow(schema.names)
        table.writerows(map(_cell, json_ready(row).values()) for row in rows)
    finally:
        text.detach()


def _cell(value: Any) -> Any:
    # A spreadsheet would run a name such as =cmd.jpg as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


TABLE_WRITERS = {".parquet": write_parquet, ".csv": write_csv, ".json": write_json}
