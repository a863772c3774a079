"""The one way to an indexed image's bytes and pixels. A file that has changed since ingest is never taken for it."""

from collections.abc import Sequence

from regionseek import sources
from regionseek.boxes import Box
from regionseek.catalog.images import IndexedImage
from regionseek.content import content_id
from regionseek.errors import ImageUnavailable, UnreadableImage
from regionseek.imaging import WORKING_SIDE, Picture, decode

# Ingest has admitted these very bytes, under whatever limit it had.
ADMITTED_PIXELS = 2**62


def read_content(wanted_id: str, paths: Sequence[str]) -> bytes:
    """From the first of the files that still holds it. Raises ImageUnavailable if none does."""
    changed = None
    for path in paths:
        try:
            data = sources.read(path)
        except UnreadableImage:
            continue
        if content_id(data).hex() == wanted_id:
            return data
        changed = changed or path
    raise ImageUnavailable(changed or paths[0], changed=changed is not None)


def load_bytes(image: IndexedImage) -> bytes:
    return read_content(image.content_id, image.paths)


def load_picture(image: IndexedImage, *, side: int = WORKING_SIDE, box: Box | None = None) -> Picture:
    return decode(load_bytes(image), side=side, box=box, max_pixels=ADMITTED_PIXELS)
