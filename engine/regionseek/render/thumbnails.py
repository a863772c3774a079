"""Small upright JPEG copies."""

import io
from typing import NamedTuple

from PIL import Image

from regionseek.imaging import Picture
from regionseek.search import inputs


class Thumbnail(NamedTuple):
    jpeg: bytes
    width: int  # of the upright original
    height: int


def thumbnail(source: inputs.Pixels, side: int) -> Thumbnail:
    """At most `side` pixels long. Raises UnreadableImage or MissingExtra, as for a file that is offline."""
    return as_thumbnail(inputs.read(source, side=side)[0])


def as_thumbnail(picture: Picture) -> Thumbnail:
    jpeg = io.BytesIO()
    Image.fromarray(picture.pixels).save(jpeg, "JPEG", quality=82)
    return Thumbnail(jpeg.getvalue(), picture.width, picture.height)
