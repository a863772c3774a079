"""Add and delete images by key: the only routes that change an index."""

from asyncio import wrap_future
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Query, Request, Response
from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr, TypeAdapter, ValidationError
from starlette.convertors import PathConvertor, register_url_convertor

from regionseek.annotating.cells import as_date
from regionseek.index import Index
from regionseek.paths import as_text
from regionseek.web import limits, schemas
from regionseek.web.refusals import Refused
from regionseek.web.uploads import BODY_DESCRIPTION, Uploads, checked_upload

_METADATA = TypeAdapter(dict[str, StrictBool | StrictInt | StrictFloat | StrictStr | None])


class _AnyText(PathConvertor):
    regex = "(?s:.*)"  # a key may hold slashes and line breaks


register_url_convertor("any_text", _AnyText())


def item_routes(index: Index, uploads: Uploads, writable: bool) -> APIRouter:
    router = APIRouter()
    writers = ThreadPoolExecutor(limits.THREADS, "write")  # so that no search queues behind a wait for the lock

    def admitted_key(request: Request, key: str) -> str:
        if not writable:
            raise Refused(403, "this server changes nothing; start it with regionseek serve --writable", "read_only")
        try:  # the server has put U+FFFD for any byte that is not UTF-8, which would make two keys one
            unquote(request.scope["raw_path"].decode(), errors="strict")
        except UnicodeError:
            raise Refused(400, "the key is not UTF-8; percent-encode its UTF-8 bytes") from None
        return key

    @router.put("/items/{key:any_text}", status_code=201, openapi_extra=BODY_DESCRIPTION)
    async def put_item(
        request: Request, response: Response, key: str, asked: Annotated[schemas.ItemParameters, Query()]
    ) -> schemas.Item:
        """Add the image in the body under a key, or replace that key's (200). It is then durable and searchable."""
        key = admitted_key(request, key)
        async with uploads.receive(request) as image:
            added = await wrap_future(
                writers.submit(lambda: index.add(key, checked_upload(image), _metadata(index, asked.metadata)))
            )
        response.status_code = 200 if added.replaced else 201
        return schemas.Item(key=key, path=as_text(added.path), content_id=added.content_id, replaced=added.replaced)

    @router.delete("/items/{key:any_text}", status_code=204)
    async def delete_item(request: Request, key: str) -> None:
        """Delete the image with a key. Its bytes are erased by the next compact."""
        if not await wrap_future(writers.submit(index.delete, admitted_key(request, key))):
            raise Refused(404, "no image has that key", "not_indexed", [key])

    return router


def _metadata(index: Index, text: str | None) -> dict[str, Any]:
    """JSON has no dates. A text is one if it is written as one, unless its column already holds text."""
    try:
        values: dict[str, Any] = _METADATA.validate_json(text or "{}")
    except ValidationError:
        raise Refused(400, 'metadata is a JSON object of texts, numbers and booleans, as in {"price": 12.5}') from None
    types = index.overview().column_types if values else {}
    for name, value in values.items():
        if isinstance(value, str) and types.get(name) != "text":
            values[name] = as_date(value) or value
    return values
