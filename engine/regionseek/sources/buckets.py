"""Object storage, through fsspec. A root is a bucket or a prefix, and its images have paths like s3://bucket/key.

A client's errors can quote an endpoint with its password, or a signed request. None of their text is passed on.
"""

import errno
import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any, BinaryIO, cast

from regionseek.errors import MissingExtra, RegionseekError
from regionseek.sources.archives.naming import has_archive_name
from regionseek.sources.source import Found, Listing, Opened, Request, SourceOffline, Stored
from regionseek.store.manifest import Root

PACKAGES = {"s3": "s3fs", "gs": "gcsfs", "az": "adlfs"}
PREFIXES = tuple(f"{protocol}://" for protocol in PACKAGES)
# s3fs and botocore both retry, and by their defaults a silent server holds a read up for minutes. With these it is
# found offline before ingest's time limit could blame an image.
S3_ATTEMPTS = 2
S3_READ_SECONDS = 12
PAUSE_SECONDS = 5  # after a failure to connect, reads fail at once instead of each waiting for its own


class Buckets:
    def __init__(self) -> None:
        self._outages: dict[str, tuple[float, str]] = {}  # by bucket: until when, and why

    def recognises(self, path: str) -> bool:
        return path.startswith(PREFIXES)

    def look(self, path: str) -> Found:
        try:
            return Found.IMAGE if self._info(path)["type"] == "file" else Found.COLLECTION
        except OSError:
            return Found.NOTHING

    def _info(self, path: str) -> dict[str, Any]:
        with self._asking(path):
            return _file_system(path).info(path)

    def check(self, path: str) -> None:
        if has_archive_name(path):
            raise RegionseekError(f"cannot take in {path}: archives are read from local disks; copy or mount it")
        self._outages.pop(_bucket(path), None)
        try:
            self._info(path)
        except OSError as error:
            raise RegionseekError(f"cannot take in {path}: {error.strerror}") from None

    def list(self, request: Request) -> Listing:
        listing, root = Listing(), request.root.path
        self._outages.pop(_bucket(root), None)
        try:
            with self._asking(root):
                objects = _file_system(root).find(root, detail=True)
        except OSError as error:
            listing.cannot_list(os.fsencode(root), str(error.strerror))
            return listing
        protocol, _, folder = root.partition("://")
        for name, facts in objects.items():
            if name.startswith(f"{folder}/") and not name.endswith("/"):
                listing.offer(request.selection, os.fsencode(f"{protocol}://{name}"), facts["size"], _token(facts))
        if not objects:  # as another server, or another account, may well answer
            listing.away.append(os.fsencode(root))
        return listing

    def open(self, path: str) -> Opened:
        with self._asking(path):
            file = _file_system(path).open(path, "rb")
        return Opened(cast(BinaryIO, _Download(file, lambda: self._asking(path))), file.size)

    def stored(self, path: str) -> Stored:
        with self._asking(path):
            return Stored(bucket=_bucket(path), modified=_file_system(path).modified(path).timestamp())

    def is_away(self, root: Root) -> bool:
        return False

    @contextmanager
    def _asking(self, path: str) -> Iterator[None]:
        """Whatever a client raises becomes an OSError in our own words."""
        until, reason = self._outages.get(_bucket(path), (0, ""))
        if time.monotonic() < until:
            raise SourceOffline(errno.EHOSTUNREACH, reason)
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            failure = _in_own_words(error, path)
            if isinstance(failure, SourceOffline):
                self._outages[_bucket(path)] = time.monotonic() + PAUSE_SECONDS, str(failure.strerror)
            raise failure from None


class _Download(io.BufferedIOBase):
    def __init__(self, file: BinaryIO, asking: Callable[[], AbstractContextManager[None]]) -> None:
        self._file = file
        self._asking = asking

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int | None = -1) -> bytes:
        with self._asking():
            return self._file.read(-1 if size is None else size)

    def close(self) -> None:
        self._file.close()
        super().close()


def _bucket(path: str) -> str:
    return "/".join(path.split("/")[:3])


def _token(facts: dict[str, Any]) -> bytes:
    """Each service has its own names for these."""
    names = ("ETag", "etag", "LastModified", "last_modified", "updated")
    return next((str(facts[name]) for name in names if str(facts.get(name) or "").strip('"')), "").encode()


def _file_system(path: str) -> Any:
    settings = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _connect(path.partition("://")[0], os.getpid(), settings)


@lru_cache(len(PACKAGES))
def _connect(protocol: str, process: int, settings: frozenset[tuple[str, str]]) -> Any:
    """A client reads its settings once, and does not survive a fork."""
    import fsspec

    options: dict[str, Any] = {"use_listings_cache": False, "skip_instance_cache": True}
    if protocol != "s3":
        return fsspec.filesystem(protocol, **options)
    ours = {"retries": {"total_max_attempts": S3_ATTEMPTS}, "read_timeout": S3_READ_SECONDS}
    users = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
    system = fsspec.filesystem("s3", config_kwargs=ours | users, **options)
    system.retries = S3_ATTEMPTS
    return system


def _in_own_words(error: Exception, path: str) -> OSError:
    kind, protocol = type(error).__name__, path.partition("://")[0]
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, "there is no such bucket, or nothing of that name in it")
    if isinstance(error, PermissionError):
        return PermissionError(errno.EACCES, "access is denied; check the credentials, and what they may read")
    if kind == "ParamValidationError":
        return OSError(errno.EINVAL, "that is not a valid name for a bucket or an object")
    if kind == "FileExpired":
        return OSError(errno.EBUSY, "it changed while it was being read")
    # HTTP 400, as for an object that is encrypted with a key of its own. It must not hold up the objects after it.
    if isinstance(error, OSError) and error.errno == errno.EINVAL:
        return OSError(errno.EINVAL, "the server refused the request; check the name, region, token and encryption")
    if isinstance(error, ImportError):
        missing = MissingExtra("storage", "S3") if protocol == "s3" else f"it needs: pip install {PACKAGES[protocol]}"
        return SourceOffline(errno.ENOSYS, str(missing))
    if "Credential" in kind:
        return SourceOffline(errno.EACCES, "no credentials were found; set them up as for the provider's own tools")
    return SourceOffline(errno.EHOSTUNREACH, f"the server cannot be reached, or failed ({kind}); check the endpoint")
