"""Small upright JPEG copies."""

import io
from typing import NamedTuple

from PIL import Image

from regionseek.imaging import Picture


class Thumbnail(NamedTuple):
    jpeg: bytes
    width: int  # of the upright original
    height: int


def thumbnail(picture: Picture) -> Thumbnail:
    """At the size that the picture was decoded to."""
    jpeg = io.BytesIO()
    Image.fromarray(picture.pixels).save(jpeg, "JPEG", quality=82)
    return Thumbnail(jpeg.getvalue(), picture.width, picture.height)
