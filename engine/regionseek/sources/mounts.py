"""Which volume a folder is on."""

import os
from typing import NamedTuple

from regionseek.store.manifest import Volume


class Sighting(NamedTuple):
    """A folder as it is now."""

    volume: str  # empty if the folder is missing
    folder: str
    is_mount_point: bool = False
    has_serial: bool = False

    def is_on(self, recorded: Volume) -> bool:
        # A container sees the very same folder under another mount point.
        return bool(self.volume) and (self.volume == recorded.identity or self.folder == recorded.folder)


class Mounts:
    """The system's mount points as of one ingest. Only its table shows a bind mount within one device."""

    def __init__(self) -> None:
        import psutil

        self._types = {os.fsencode(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
        self.points = set(self._types)
        self._point_of: dict[bytes, bytes] = {}

    def point_of(self, real_path: bytes) -> bytes:
        if real_path not in self._point_of:
            parent = os.path.dirname(real_path)
            is_point = parent == real_path or real_path in self.points or os.path.ismount(real_path)
            self._point_of[real_path] = real_path if is_point else self.point_of(parent)
        return self._point_of[real_path]

    def is_fuse(self, real_path: bytes) -> bool:
        """Whether a program serves the file, as one does that mounts a bucket."""
        return self._types.get(self.point_of(real_path), "").partition(".")[0] in ("fuse", "macfuse")

    def sight(self, folder: bytes) -> Sighting:
        real_path = os.path.realpath(folder)
        point = self.point_of(real_path)
        try:
            status, top = os.stat(real_path), os.stat(point)
            serial = _serial_number(real_path, status)
        except OSError:
            return Sighting("", "")
        volume = f"{serial:x}:{top.st_ino}:{os.fsdecode(point)}"
        return Sighting(volume, folder_identity(real_path), point == real_path, serial != 0)


def folder_identity(folder: bytes) -> str:
    """Another folder that takes its name has another."""
    try:
        status = os.stat(folder)
        return f"{_serial_number(folder, status):x}:{status.st_ino}"
    except OSError:
        return ""


def _serial_number(folder: bytes, status: os.stat_result) -> int:
    """The file system's own, or 0. Some give their device's number instead, which depends on the order of plugging."""
    if os.name == "nt":
        return status.st_dev
    serial = os.statvfs(folder).f_fsid
    return 0 if serial & 0xFFFFFFFF == status.st_dev else serial
