"""Result rows, with the same columns in Parquet, JSON and CSV."""

import base64
import csv
import io
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.paths import as_text, raw_if_not_text
from regionseek.search.hits import Hit

GROUP_ROWS = 65_536
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")

Row = dict[str, Any]


def result_schema(method: str, weights: Mapping[str, float]) -> pa.Schema:
    fields = [
        ("query", pa.string()),
        ("query_id", pa.string()),
        ("blocks", pa.list_(pa.int32())),
        ("rank", pa.int32()),
        ("path", pa.string()),
        ("relative_path", pa.string()),
        ("content_id", pa.string()),
        ("path_bytes", pa.binary()),
        ("distance", pa.float64()),
        *((f"{label}_distance", pa.float64()) for label in weights),
        ("box", pa.list_(pa.int32())),
        ("outline", pa.list_(pa.list_(pa.int32()))),
        ("matches", pa.int32()),
    ]
    return pa.schema(fields, {"method": method, "weights": json.dumps(dict(weights))})


def result_row(hit: Hit) -> Row:
    return {
        "query": as_text(hit.query),
        "query_id": hit.query_id,
        "blocks": list(hit.blocks),
        "rank": hit.rank,
        "path": as_text(hit.path),
        "relative_path": as_text(hit.relative_path),
        "content_id": hit.content_id,
        "path_bytes": raw_if_not_text(os.fsencode(hit.path)),
        "distance": hit.distance,
        **{f"{label}_distance": distance for label, distance in hit.distances.items()},
        "box": hit.box and list(hit.box),
        "outline": hit.outline and list(map(list, hit.outline)),
        "matches": hit.matches,
    }


def json_row(hit: Hit) -> Row:
    row = result_row(hit)
    row["path_bytes"] = row["path_bytes"] and base64.b64encode(row["path_bytes"]).decode()
    return row


def json_pieces(hits: Iterable[Hit]) -> Iterator[str]:
    """One array, a row a line. Nothing is yielded before the first hit, so an early failure leaves no fragment."""
    opening = "[\n"
    for hit in hits:
        yield opening + json.dumps(json_row(hit))
        opening = ",\n"
    yield "[]\n" if opening == "[\n" else "\n]\n"


def write_json(hits: Iterable[Hit], schema: pa.Schema, file: BinaryIO) -> None:
    file.writelines(piece.encode() for piece in json_pieces(hits))


def write_parquet(hits: Iterable[Hit], schema: pa.Schema, file: BinaryIO) -> None:
    rows = map(result_row, hits)
    with pq.ParquetWriter(file, schema, compression="zstd") as parquet:
        while group := list(islice(rows, GROUP_ROWS)):
            parquet.write_table(pa.Table.from_pylist(group, schema))


def write_csv(hits: Iterable[Hit], schema: pa.Schema, file: BinaryIO) -> None:
    text = io.TextIOWrapper(file, "utf-8", newline="")
    try:
        table = csv.writer(text)
        table.writerow(schema.names)
        table.writerows(map(_cell, json_row(hit).values()) for hit in hits)
    finally:
        text.detach()


def _cell(value: Any) -> Any:
    # A spreadsheet would run a name such as =cmd.jpg as a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value


TABLE_WRITERS = {".parquet": write_parquet, ".csv": write_csv, ".json": write_json}
