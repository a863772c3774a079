"""Where images live. Nothing else knows how a root is listed or how an indexed path is read.

A new kind of root is a module with a `Source`, and a line in the table.
"""

import os
import pkgutil
from functools import cache

from regionseek.content import check_file_size
from regionseek.errors import IndexUnavailable, UnreadableImage
from regionseek.sources.source import Container, Found, Listing, Opened, Request, Source, Stored
from regionseek.store.manifest import Root

__all__ = ["Found", "Listing", "Opened", "Request", "Source", "kind_of", "look", "open_image", "read", "source_of"]

# By the kind that the manifest records for a root. A path belongs to the first source that recognises it.
SOURCES = {
    "added": "regionseek.sources.added:Added",
    "bucket": "regionseek.sources.buckets:Buckets",
    "zip": "regionseek.sources.archives.source:ZipFiles",
    "tar": "regionseek.sources.archives.source:TarFiles",
    "parquet": "regionseek.sources.archives.source:ParquetFiles",
    "folder": "regionseek.sources.local:Folder",
    "files": "regionseek.sources.local:NamedFiles",
}


@cache
def source(kind: str) -> Source:
    return pkgutil.resolve_name(SOURCES[kind])()


def source_of(root: Root) -> Source:
    if root.kind not in SOURCES:
        raise IndexUnavailable(f"this release cannot read the {root.kind} root {root.path}; upgrade regionseek")
    return source(root.kind)


def kind_of(path: str) -> str:
    return next(kind for kind in SOURCES if source(kind).recognises(path))


def look(path: str) -> Found:
    return source(kind_of(path)).look(path)


def container_of(path: str) -> Container | None:
    found = source(kind_of(path))
    return found if isinstance(found, Container) else None


def stored(path: str) -> Stored:
    """Raises OSError."""
    if container := container_of(path):
        return container.stored(path)
    return Stored(file=path) if kind_of(path) == "folder" else Stored()


def open_image(path: str | bytes) -> Opened:
    path = os.fsdecode(path)
    return source(kind_of(path)).open(path)


def read(path: str) -> bytes:
    """An image's bytes as they are now. Raises UnreadableImage."""
    try:
        file, size = open_image(path)
        with file:
            check_file_size(size)
            return file.read(size)
    except OSError as error:
        raise UnreadableImage(error.strerror or str(error)) from error
