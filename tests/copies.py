"""What the tests of `duplicates` share."""

import os

from PIL import Image
from PIL.ExifTags import IFD, Base

from regionseek import Index


def groups_in(folder, index_folder=None, **options):
    """The groups of a folder's images, by their names."""
    index = Index(index_folder or folder.with_suffix(".index"))
    index.ingest(folder, workers=1, **({"points": True} if options.get("similar") else {}))
    return [[os.path.basename(path) for path in group] for group in index.duplicates(**options)]


def taken_at(time, fraction=None, camera=None):
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"2024:06:30 {time}"
    if fraction:
        exif.get_ifd(IFD.Exif)[Base.SubsecTimeOriginal] = fraction
    if camera:
        exif[Base.Make] = camera
    return exif
