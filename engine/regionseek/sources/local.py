"""The two sources of local files: a folder that is walked, and files that were named one by one."""

import errno
import os
import stat

from regionseek.paths import folder_prefix
from regionseek.sources.mounts import folder_identity
from regionseek.sources.selection import Selection
from regionseek.sources.source import Found, Listing, Opened, Request
from regionseek.sources.volumes import VolumeCheck
from regionseek.sources.walk import Walk, is_bare
from regionseek.store.manifest import Root


class LocalFiles:
    def recognises(self, path: str) -> bool:
        return True

    def look(self, path: str) -> Found:
        if os.path.isdir(path):
            return Found.COLLECTION
        return Found.IMAGE if os.path.exists(path) else Found.NOTHING

    def open(self, path: str) -> Opened:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # opening a pipe would wait for ever
            raise OSError(errno.EINVAL, "it is not a regular file", path)
        return Opened(open(path, "rb"), status.st_size)

    def is_away(self, root: Root) -> bool:
        path = os.fsencode(root.path)
        if not os.path.isdir(path) or (is_bare(path) and not root.hidden):
            return True
        if not root.walked:
            return False
        own = next((volume for volume in root.volumes if not volume.place), None)
        if own is None or folder_identity(path) == own.folder:
            return False
        return not any(_has_image(names) for _, _, names in os.walk(path))


class Folder(LocalFiles):
    def list(self, request: Request) -> Listing:
        mounts = request.selection.library.mounts
        walk = Walk(request.root, request.selection, mounts.points)
        listing = walk.listing
        VolumeCheck(request, listing, walk.skipped_images or bool(walk.dangling)).run(walk.entrances)
        listing.away += _links_to_absent_places(walk.dangling)
        return listing


class NamedFiles(LocalFiles):
    """The root's path is some folder above them all, and their neighbours are left alone."""

    def list(self, request: Request) -> Listing:
        listing = Listing()
        emptied = set()
        for path in dict.fromkeys([*request.named, *(sorted(request.indexed()) if request.whole else ())]):
            try:
                status = os.stat(path)
            except (FileNotFoundError, NotADirectoryError):
                emptied.add(os.path.dirname(path))
            except OSError:
                listing.unlistable.append(path)
            else:
                if stat.S_ISREG(status.st_mode):
                    listing.add_file(path, status)
        listing.away += filter(is_bare, emptied)
        mounts, prefix = request.selection.library.mounts, folder_prefix(request.root.path)
        points = {mounts.point_of(os.path.dirname(path)) for path in listing.paths}
        VolumeCheck(request, listing).run(point for point in points if point.startswith(prefix))
        return listing


def _links_to_absent_places(dangling: list[bytes]) -> list[bytes]:
    """A link to a folder is offline when that is missing, and a link to a file only when its neighbours are too."""
    has_images: dict[bytes, bool] = {}
    absent = []
    for link in dangling:
        folder = os.path.dirname(os.path.realpath(link))
        if folder not in has_images:
            _, _, names = next(os.walk(folder), (folder, [], []))
            has_images[folder] = _has_image(names)
        if not Selection.has_image_name(link) or not has_images[folder]:
            absent.append(link)
    return absent


def _has_image(names: list[bytes]) -> bool:
    return any(map(Selection.has_image_name, names))
