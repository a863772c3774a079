"""Thumbnails of indexed images, kept within a size limit."""

from collections.abc import Callable
from threading import Lock

from cachetools import LRUCache, cached

from regionseek.boxes import Box
from regionseek.catalog.images import IndexedImage
from regionseek.catalog.loading import load_picture
from regionseek.render.thumbnails import thumbnail


def cached_thumbnails(capacity_bytes: int) -> Callable[[IndexedImage, int, Box | None], bytes]:
    """A function that gives the JPEG of an image, or of a box in it, and raises ImageUnavailable if no file has it."""

    @cached(LRUCache(capacity_bytes, len), key=lambda image, side, box: (image.content_id, side, box), lock=Lock())
    def jpeg(image: IndexedImage, side: int, box: Box | None) -> bytes:
        return thumbnail(load_picture(image, side=side, box=box)).jpeg

    return jpeg
