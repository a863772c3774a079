"""Result rows, with the same columns in Parquet, JSON and CSV."""

import json
import os
from collections.abc import Mapping

import pyarrow as pa

from regionseek.paths import as_text, raw_if_not_text
from regionseek.search.hits import Hit
from regionseek.tables import Row, json_ready, with_users


def result_schema(method: str, weights: Mapping[str, float], columns: Mapping[str, pa.DataType]) -> pa.Schema:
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
        ("probability", pa.float64()),
        ("key", pa.string()),
    ]
    return pa.schema(with_users(dict(fields), columns), {"method": method, "weights": json.dumps(dict(weights))})


def result_row(hit: Hit) -> Row:
    return with_users(own_row(hit), hit.columns)


def own_row(hit: Hit) -> Row:
    """Without the user's columns."""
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
        "probability": hit.probability,
        "key": hit.key,
    }


def json_row(hit: Hit) -> Row:
    return json_ready(own_row(hit))
