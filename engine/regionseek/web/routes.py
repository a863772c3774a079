"""The JSON API."""

from asyncio import wrap_future
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from regionseek.catalog.images import IndexedImage
from regionseek.errors import RegionseekError, UnreadableImage
from regionseek.imaging import decode
from regionseek.index import Index
from regionseek.parsing import parse_box
from regionseek.paths import as_text
from regionseek.render.thumbnails import Thumbnail, thumbnail
from regionseek.web import limits, schemas
from regionseek.web.collection import describe, look_up
from regionseek.web.copies import Copies
from regionseek.web.folders import resolve_folders, suggest_folders
from regionseek.web.items import item_routes
from regionseek.web.refusals import Refused
from regionseek.web.searching import indexed, search
from regionseek.web.thumbnails import cached_thumbnails
from regionseek.web.uploads import BODY_DESCRIPTION, Uploads, checked_upload

SIDES = {"small": 480, "large": 1600}
_JPEG: dict[str, Any] = {"response_class": Response, "responses": {200: {"content": {"image/jpeg": {}}}}}


def api(index: Index, writable: bool) -> APIRouter:
    router = APIRouter(responses={"4XX": {"model": schemas.Refusal}, 503: {"model": schemas.Refusal}})
    copies, uploads, thumbnail_jpeg = Copies(index), Uploads(), cached_thumbnails(limits.THUMBNAIL_CACHE_BYTES)
    # Few threads bound the decoders' memory, and two pools keep a search from queueing behind a page of thumbnails.
    searchers = ThreadPoolExecutor(limits.THREADS, "search")
    renderers = ThreadPoolExecutor(limits.THREADS, "thumbnail")

    router.include_router(item_routes(index, uploads, writable))

    @router.get("/health")
    def health() -> schemas.Health:
        """200 if the indexes can be opened, else 503. It needs no token, and so tells nothing more."""
        try:
            for snapshot in index.overview().snapshots:
                snapshot.require_sound()
        except (RegionseekError, OSError):
            raise Refused(503, "the index cannot be read; run regionseek verify") from None
        return schemas.Health()

    @router.get("/collection")
    async def describe_collection() -> schemas.Collection:
        """The number of images, the roots, the methods that can be used and the limits."""
        return await wrap_future(searchers.submit(lambda: describe(index.overview(), writable)))

    @router.get("/folders")
    async def list_folders(near: Annotated[schemas.Text, Query(description="A part of a name.")] = "") -> list[str]:
        """Indexed folders whose names hold a text or are nearly it, as `under` takes them."""
        names = await wrap_future(searchers.submit(lambda: suggest_folders(index.overview(), near, limits.MAX_FOLDERS)))
        return list(map(as_text, names))

    @router.get("/sample")
    async def sample(asked: Annotated[schemas.SampleParameters, Query()]) -> list[schemas.Image]:
        """Some images, drawn at random."""

        def draw() -> list[IndexedImage]:
            if not len(index):
                return []
            under = resolve_folders(index, asked.under)
            return index.sample(asked.count, under, asked.seed, since=asked.since, until=asked.until, where=asked.where)

        return list(map(_described, await wrap_future(searchers.submit(draw))))

    @router.get("/duplicates")
    async def find_duplicates(
        request: Request, asked: Annotated[schemas.DuplicatesParameters, Query()]
    ) -> schemas.DuplicatesResponse:
        """Groups of copies, the one to keep first. Nothing is deleted."""
        return await copies.find(request, asked)

    @router.get("/images/{content_id}")
    async def describe_image(content_id: str) -> schemas.Image:
        """The paths of an image, and its size when upright."""
        return _described(await wrap_future(searchers.submit(look_up, index, content_id)))

    @router.get("/images/{content_id}/thumbnail", **_JPEG)
    async def image_thumbnail(
        content_id: str, size: Literal["small", "large"] = "small", box: schemas.Text | None = None
    ) -> Response:
        """An upright JPEG of the image, or of the box X,Y,W,H in it, at most 480 or 1,600 pixels long."""
        part = parse_box(box) if box else None
        jpeg = await wrap_future(
            renderers.submit(lambda: thumbnail_jpeg(look_up(index, content_id), SIDES[size], part))
        )
        return Response(jpeg, headers={"Cache-Control": "private, max-age=86400, immutable"}, media_type="image/jpeg")

    @router.post("/preview", openapi_extra=BODY_DESCRIPTION, **_JPEG)
    async def preview_upload(request: Request) -> Response:
        """An upright JPEG of the body. The headers Image-Width and Image-Height give the upright original's size."""
        async with uploads.receive(request) as image:
            preview = await wrap_future(searchers.submit(lambda: _preview(image)))
        headers = {"Image-Width": str(preview.width), "Image-Height": str(preview.height)}
        return Response(preview.jpeg, headers=headers, media_type="image/jpeg")

    @router.get("/search", response_model=schemas.SearchResponse)
    async def search_by_id(asked: Annotated[schemas.IndexedSearchParameters, Query()]) -> Response:
        """Search with an indexed image, with words, or with both."""
        return await wrap_future(searchers.submit(search, index, indexed(asked.id) if asked.id else None, asked))

    @router.post("/search", response_model=schemas.SearchResponse, openapi_extra=BODY_DESCRIPTION)
    async def search_by_upload(request: Request, asked: Annotated[schemas.SearchParameters, Query()]) -> Response:
        """Search with the image in the body."""
        async with uploads.receive(request) as image:
            return await wrap_future(searchers.submit(lambda: search(index, checked_upload(image), asked)))

    return router


def _preview(upload: bytes) -> Thumbnail:
    try:
        return thumbnail(decode(checked_upload(upload), side=SIDES["large"]))
    except UnreadableImage as error:
        raise UnreadableImage(f"cannot read the image: {error}") from error


def _described(image: IndexedImage) -> schemas.Image:
    paths = list(map(as_text, image.paths))
    return schemas.Image(content_id=image.content_id, paths=paths, width=image.width, height=image.height)
