"""An archive as a root. Its images have paths as if it were a folder: /data/photos.zip/trip/1.jpg."""

import errno
import os
from typing import TYPE_CHECKING, BinaryIO, ClassVar, cast

from regionseek.content import check_file_size
from regionseek.errors import RegionseekError, UnreadableImage
from regionseek.paths import folder_prefix
from regionseek.sources.archives.members import BadArchive, Member
from regionseek.sources.archives.naming import split
from regionseek.sources.archives.opening import OpenArchive, open_archive
from regionseek.sources.source import Found, Listing, Opened, Request, Stored
from regionseek.store.manifest import Root

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from regionseek.sources.archives.parquet import Parquet


class ArchiveSource:
    """A root may also be a folder inside the archive."""

    kind: ClassVar[str]

    def recognises(self, path: str) -> bool:
        inside = split(path)
        return inside is not None and inside.kind == self.kind

    def _locate(self, path: str) -> tuple[OpenArchive, str]:
        """The archive, and the name in it. Raises OSError."""
        inside = split(path)
        if inside is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return open_archive(inside.kind, inside.archive), inside.name

    def _member(self, path: str) -> tuple[OpenArchive, Member]:
        archive, name = self._locate(path)
        if name not in archive.members.by_name:
            if not name:
                raise UnreadableImage("it is an archive; name an image in it")
            raise FileNotFoundError(errno.ENOENT, "its archive holds no such file", path)
        return archive, archive.members.by_name[name]

    def look(self, path: str) -> Found:
        try:
            archive, name = self._locate(path)
            if not name:
                return Found.COLLECTION
            names = archive.members.by_name
        except OSError:
            return Found.NOTHING
        if name in names:
            return Found.IMAGE
        return Found.COLLECTION if any(other.startswith(f"{name}/") for other in names) else Found.NOTHING

    def check(self, path: str) -> None:
        try:
            self._locate(path)[0].reader.check()
        except (BadArchive, OSError) as error:
            raise RegionseekError(f"cannot take in {path}: {getattr(error, 'strerror', error)}") from error

    def list(self, request: Request) -> Listing:
        listing, root = Listing(), os.fsencode(request.root.path)
        try:
            archive, folder = self._locate(request.root.path)
            members = archive.rescan() if request.distrust_times else archive.members
        except OSError as error:
            listing.cannot_list(root, error.strerror or str(error))
            return listing
        if members.fault:
            listing.cannot_list(root, members.fault)
        # Any member may have changed when the archive has. Checksums only tell which may be copies of each other.
        times = archive.stamp.mtime_ns, archive.stamp.ctime_ns
        prefix, inner = folder_prefix(root), folder and f"{folder}/"
        for name, size, position, checksum, _ in members.by_name.values():
            if name.startswith(inner):
                path = prefix + os.fsencode(name[len(inner) :].replace("/", os.sep))
                listing.offer(request.selection, path, size, checksum.encode(), times, position)
        return listing

    def open(self, path: str) -> Opened:
        archive, member = self._member(path)
        if member.refusal:
            raise UnreadableImage(member.refusal)
        check_file_size(member.size)
        return Opened(cast(BinaryIO, archive.reader.open(member)), member.size)

    def stored(self, path: str) -> Stored:
        inside = split(path)
        return Stored(file=inside and inside.archive, part=self._member(path)[1].position)

    def is_away(self, root: Root) -> bool:
        return split(root.path) is None


class ZipFiles(ArchiveSource):
    kind = "zip"


class TarFiles(ArchiveSource):
    kind = "tar"


class ParquetFiles(ArchiveSource):
    kind = "parquet"

    def columns(self, root: Root, positions: "np.ndarray") -> "pa.Table":
        return cast("Parquet", self._locate(root.path)[0].reader).values(positions)
