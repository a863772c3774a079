"""Orientation and date from EXIF. Broken metadata never costs an image its pixels."""

import re
from datetime import datetime

from PIL import Image
from PIL.ExifTags import IFD, Base

_DATE = re.compile(r"\s*(\d{4})[:/-](\d\d)[:/-](\d\d)[ T](\d\d):(\d\d):(\d\d)")


def read_exif(source: Image.Image | bytes | None) -> tuple[int, datetime | None]:
    """The orientation (1 to 8) and the time taken, from an image or a bare EXIF block."""
    orientation = 1
    try:
        if isinstance(source, Image.Image):
            exif = source.getexif()
        else:
            exif = Image.Exif()
            exif.load(source or b"")
        if exif.get(Base.Orientation) in range(1, 9):
            orientation = int(exif[Base.Orientation])
        written = exif.get_ifd(IFD.Exif).get(Base.DateTimeOriginal) or exif.get(Base.DateTimeOriginal)
        date = _DATE.match(written.decode("latin-1") if isinstance(written, bytes) else str(written))
        return orientation, datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*date.groups())) if date else None
    except MemoryError:
        raise
    except Exception:  # Pillow's parser fails in many ways, and cameras write dates such as 0000:00:00.
        return orientation, None
