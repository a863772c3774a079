"""A file's content id, and the limit on its size."""

import hashlib
import os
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


def read_file(path: str) -> bytes:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            raise UnreadableImage("it is a folder" if os.path.isdir(path) else "it is not a regular file")
        check_file_size(os.path.getsize(path))
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise UnreadableImage(error.strerror) from error
