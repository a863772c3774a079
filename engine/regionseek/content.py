"""A file's content id, and the limit on its size."""

import hashlib
from typing import BinaryIO

import xxhash

from regionseek.errors import UnreadableImage

MAX_FILE_BYTES = 4 * 1024**3


def content_id(data: bytes) -> bytes:
    return xxhash.xxh3_128_digest(data)


def streamed_content_id(file: BinaryIO) -> bytes:
    return hashlib.file_digest(file, xxhash.xxh3_128).digest()  # type: ignore[call-overload]


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableImage(f"the file has {size:,} bytes, over the limit of {MAX_FILE_BYTES:,}")
