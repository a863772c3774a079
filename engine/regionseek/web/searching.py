"""From a request's parameters to `Index.search`, and from its results to a response."""

import io
import os

import xxhash
from fastapi import Response

from regionseek.errors import InvalidOption
from regionseek.index import Index
from regionseek.parsing import parse_box
from regionseek.paths import as_text
from regionseek.results import Results
from regionseek.results.rows import json_row, result_row
from regionseek.search.hits import shares
from regionseek.search.inputs import Indexed
from regionseek.tables import TABLE_WRITERS
from regionseek.web import schemas
from regionseek.web.collection import look_up
from regionseek.web.folders import resolve_folders
from regionseek.web.refusals import Refused

MEDIA_TYPES = {"parquet": "application/vnd.apache.parquet", "csv": "text/csv", "json": "application/json"}


def indexed(reference: str) -> Indexed:
    content_id, _, box = reference.partition(":")
    return Indexed(content_id, parse_box(box) if box else None)


def search(index: Index, query: bytes | Indexed | None, asked: schemas.SearchParameters) -> Response:
    results = _results(index, query, asked)
    digests = _digests(results)
    if asked.expect and asked.expect not in digests:
        raise Refused(409, "the hits are no longer those that were expected; search again", "hits_changed")
    wanted = slice(asked.offset, asked.offset + asked.count)
    if asked.download:
        return _file(results, wanted, asked.download)
    return Response(_document(results, digests, wanted).model_dump_json(), media_type=MEDIA_TYPES["json"])


def _results(index: Index, query: bytes | Indexed | None, asked: schemas.SearchParameters) -> Results:
    """Images are passed on only as bytes or `Indexed`, because `Index.search` would open a string as a path."""
    like, unlike = list(map(indexed, asked.like)), list(map(indexed, asked.unlike))
    options = asked.model_dump(include=set(schemas.PlainOptions.model_fields))
    try:
        return index.search(query, like=like, unlike=unlike, under=resolve_folders(index, asked.under), **options)
    except InvalidOption:
        for image in (query, *like, *unlike):
            if isinstance(image, Indexed):
                look_up(index, image.content_id, 400)  # names the one that has left the index, if that is the cause
        raise


def _digests(results: Results) -> list[str]:
    """For each hit, a digest of it and all hits before it."""
    so_far, digests = xxhash.xxh3_64(), []
    for hit in results:
        so_far.update(os.fsencode(hit.path) + f"\0{hit.content_id} {hit.distance:.3f}\0".encode())
        digests.append(so_far.hexdigest())
    return digests


def _document(results: Results, digests: list[str], wanted: slice) -> schemas.SearchResponse:
    answer = results.answers[0]
    rows = [
        schemas.HitRow(
            **json_row(hit),
            columns=hit.columns,
            width=hit.width,
            height=hit.height,
            shares=shares(hit, results.weights),
            digest=digest,
        )
        for hit, digest in zip(results[wanted], digests[wanted], strict=True)
    ]
    return schemas.SearchResponse(
        query_id=answer.content_id,
        method=results.method,
        weights=results.weights,
        blocks=list(answer.blocks),
        fallback=answer.fallback,
        box=answer.box,
        searched=results.stats.images,
        found=len(results),
        good=answer.good,
        notes=list(map(as_text, results.notes)),
        remark=answer.remark,
        hits=rows,
    )


def _file(results: Results, wanted: slice, kind: str) -> Response:
    file = io.BytesIO()
    TABLE_WRITERS[f".{kind}"](map(result_row, results[wanted]), results.schema, file)
    headers = {"Content-Disposition": f'attachment; filename="hits.{kind}"'}
    return Response(file.getvalue(), headers=headers, media_type=MEDIA_TYPES[kind])
