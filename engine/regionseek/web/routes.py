"""The JSON API."""

from asyncio import wrap_future
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response

from regionseek.catalog.images import IndexedImage
from regionseek.errors import InvalidOption
from regionseek.index import Index
from regionseek.paths import as_text
from regionseek.render.thumbnails import thumbnail
from regionseek.web import limits, schemas
from regionseek.web.collection import Collection
from regionseek.web.searching import indexed, search
from regionseek.web.thumbnails import Thumbnails
from regionseek.web.uploads import BODY_DESCRIPTION, Uploads, affordable

SIDES = {"small": 480, "large": 1600}
_JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}


def api(index: Index) -> APIRouter:
    router = APIRouter(responses={"4XX": {"model": schemas.Refusal}, 503: {"model": schemas.Refusal}})
    collection, uploads, thumbnails = Collection(index), Uploads(), Thumbnails(limits.THUMBNAIL_CACHE_BYTES)
    # Few threads bound the decoders' memory, and two pools keep a search from queueing behind a page of thumbnails.
    searchers = ThreadPoolExecutor(limits.THREADS, "search")
    renderers = ThreadPoolExecutor(limits.THREADS, "thumbnail")

    def look_up(content_id: str) -> IndexedImage:
        try:
            return index.image(content_id)
        except InvalidOption as error:
            raise HTTPException(404, "no indexed image has that content id") from error

    @router.get("/collection")
    async def describe_collection() -> schemas.Collection:
        """The number of images, the roots, the methods that can be used and the limits."""
        return await wrap_future(searchers.submit(collection.describe))

    @router.get("/sample")
    async def sample(
        count: Annotated[int, Query(ge=1, le=limits.MAX_SAMPLE)] = 24,
        under: schemas.Folder = None,
        seed: Annotated[int | None, Query(ge=0)] = None,
    ) -> list[schemas.Image]:
        """Some images, drawn at random."""
        images = await wrap_future(searchers.submit(lambda: index.sample(count, collection.folder(under), seed)))
        return list(map(_described, images))

    @router.get("/images/{content_id}")
    async def describe_image(content_id: str) -> schemas.Image:
        """The paths of an image, and its size when upright."""
        return _described(await wrap_future(searchers.submit(look_up, content_id)))

    @router.get("/images/{content_id}/thumbnail", **_JPEG)
    async def image_thumbnail(content_id: str, size: Literal["small", "large"] = "small") -> Response:
        """An upright JPEG, at most 480 or 1,600 pixels long."""
        jpeg = await wrap_future(renderers.submit(lambda: thumbnails.jpeg(look_up(content_id), SIDES[size])))
        if jpeg is None:
            raise HTTPException(404, "the image's file is offline or has changed; connect it or run regionseek ingest")
        return Response(jpeg, headers={"Cache-Control": "private, max-age=86400, immutable"}, media_type="image/jpeg")

    @router.post("/preview", openapi_extra=BODY_DESCRIPTION, **_JPEG)
    async def preview_upload(request: Request) -> Response:
        """An upright JPEG of the body. The headers Image-Width and Image-Height give the upright original's size."""
        async with uploads.receive(request) as image:
            preview = await wrap_future(searchers.submit(lambda: thumbnail(affordable(image), SIDES["large"])))
        headers = {"Image-Width": str(preview.width), "Image-Height": str(preview.height)}
        return Response(preview.jpeg, headers=headers, media_type="image/jpeg")

    @router.get("/search", response_model=schemas.Answer)
    async def search_by_id(asked: Annotated[schemas.IndexedSearchParameters, Query()]) -> Response:
        """Search with an indexed image."""
        return await wrap_future(searchers.submit(search, index, collection, indexed(asked.id), asked))

    @router.post("/search", response_model=schemas.Answer, openapi_extra=BODY_DESCRIPTION)
    async def search_by_upload(request: Request, asked: Annotated[schemas.SearchParameters, Query()]) -> Response:
        """Search with the image in the body."""
        async with uploads.receive(request) as image:
            return await wrap_future(searchers.submit(lambda: search(index, collection, affordable(image), asked)))

    return router


def _described(image: IndexedImage) -> schemas.Image:
    paths = list(map(as_text, image.paths))
    return schemas.Image(content_id=image.content_id, paths=paths, width=image.width, height=image.height)
