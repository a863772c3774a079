"""From a request's parameters to `Index.search`, and from its results to a response."""

import io

from fastapi import Response

from regionseek.index import Index
from regionseek.parsing import parse_box
from regionseek.results import Results
from regionseek.results.rows import TABLE_WRITERS, json_row, result_schema
from regionseek.search.hits import shares
from regionseek.search.inputs import Indexed
from regionseek.web import schemas
from regionseek.web.collection import Collection

MEDIA_TYPES = {"parquet": "application/vnd.apache.parquet", "csv": "text/csv", "json": "application/json"}


def indexed(reference: str) -> Indexed:
    content_id, _, box = reference.partition(":")
    return Indexed(content_id, parse_box(box) if box else None)


def search(index: Index, collection: Collection, query: bytes | Indexed, asked: schemas.SearchParameters) -> Response:
    """Images are passed on only as bytes or `Indexed`, because `Index.search` would open a string as a path."""
    results = index.search(
        query,
        like=list(map(indexed, asked.like)),
        unlike=list(map(indexed, asked.unlike)),
        under=collection.folder(asked.under),
        **asked.model_dump(include=set(schemas.PlainOptions.model_fields)),
    )
    if asked.download:
        return _file(results, asked.offset, asked.download)
    return Response(_answer(results, asked.offset).model_dump_json(), media_type=MEDIA_TYPES["json"])


def _answer(results: Results, offset: int) -> schemas.Answer:
    answer = results.answers[0]
    return schemas.Answer(
        query_id=answer.content_id,
        method=results.method,
        weights=results.weights,
        blocks=list(answer.blocks),
        fallback=answer.fallback,
        box=answer.box,
        searched=results.stats.images,
        notes=results.notes,
        hits=[
            schemas.Hit(**json_row(hit), width=hit.width, height=hit.height, shares=shares(hit, results.weights))
            for hit in results[offset:]
        ],
    )


def _file(results: Results, offset: int, kind: str) -> Response:
    file = io.BytesIO()
    TABLE_WRITERS[f".{kind}"](results[offset:], result_schema(results.method, results.weights), file)
    headers = {"Content-Disposition": f'attachment; filename="hits.{kind}"'}
    return Response(file.getvalue(), headers=headers, media_type=MEDIA_TYPES[kind])
