"""The one way to an indexed image's bytes and pixels. A file that has changed since ingest is never taken for it."""

from regionseek.boxes import Box
from regionseek.catalog.images import IndexedImage
from regionseek.content import content_id, read_file
from regionseek.errors import ImageUnavailable, UnreadableImage
from regionseek.imaging import WORKING_SIDE, Picture, decode


def load_bytes(image: IndexedImage) -> bytes:
    """From the first of its files that still holds them. Raises ImageUnavailable if none does."""
    changed = None
    for path in image.paths:
        try:
            data = read_file(path)
        except UnreadableImage:
            continue
        if content_id(data).hex() == image.content_id:
            return data
        changed = changed or path
    raise ImageUnavailable(changed or image.paths[0], changed=changed is not None)


def load_picture(image: IndexedImage, *, side: int = WORKING_SIDE, box: Box | None = None) -> Picture:
    # Ingest has admitted these very bytes, under whatever limit it had.
    return decode(load_bytes(image), side=side, box=box, max_pixels=image.width * image.height * 2)
