"""The directories of tags in a TIFF structure: a TIFF or RAW file, or an EXIF block."""

from typing import BinaryIO

from PIL.TiffImagePlugin import ImageFileDirectory_v2

from .containers import file_size, read_at


def is_big_tiff(header: bytes) -> bool:
    return header[:4] in (b"II+\0", b"MM\0+")


def empty_directory(header: bytes, group: int | None = None) -> ImageFileDirectory_v2:
    """For a file with this header; its `next` is the offset of the first directory."""
    # Pillow knows neither big-endian BigTIFF nor the version numbers of Olympus and Panasonic. It takes the
    # byte order apart from the version, though, so it is shown a version that it knows.
    known = b"II+\0" + header[4:16] if is_big_tiff(header) else b"II*\0" + header[4:8]
    return ImageFileDirectory_v2(known, prefix=header[:2], group=group)


def read_directory(file: BinaryIO, offset: int | None = None, group: int | None = None) -> ImageFileDirectory_v2:
    """The directory at `offset`, by default the first. Tags that lie outside the file are left out."""
    tags = empty_directory(read_at(file, 0, 16), group)
    file.seek(min(file_size(file), offset or tags.next or 0))
    tags.load(file)
    return tags
