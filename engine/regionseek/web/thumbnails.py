"""Thumbnails of indexed images, found by content id and kept within a size limit."""

import os
import threading
from collections import OrderedDict
from contextlib import suppress

from regionseek.catalog.images import IndexedImage
from regionseek.content import streamed_content_id
from regionseek.errors import RegionseekError
from regionseek.render.thumbnails import thumbnail


class Thumbnails:
    def __init__(self, capacity: int) -> None:
        self._spare_bytes = capacity
        self._kept: OrderedDict[tuple[str, int], bytes] = OrderedDict()  # the least recently used first
        self._lock = threading.Lock()

    def jpeg(self, image: IndexedImage, side: int) -> bytes | None:
        """None if every file of the image is offline or has changed."""
        key = image.content_id, side
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        jpeg = _render(image, side)
        with self._lock:
            if jpeg and key not in self._kept:
                self._kept[key] = jpeg
                self._spare_bytes -= len(jpeg)
                while self._spare_bytes < 0:
                    self._spare_bytes += len(self._kept.popitem(last=False)[1])
        return jpeg


def _render(image: IndexedImage, side: int) -> bytes | None:
    for path in filter(os.path.isfile, image.paths):
        with suppress(OSError, RegionseekError), open(path, "rb") as file:
            # What has taken the file's place since the ingest was never indexed, so it is not shown.
            if streamed_content_id(file).hex() == image.content_id:
                return thumbnail(path, side).jpeg
    return None
