"""The two sources of local files: a folder that is walked, and files that were named one by one."""

import errno
import os
import stat
from dataclasses import replace

from regionseek.paths import ancestors, folder_prefix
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
        if request.changed and (listing := _list_changed(request)):
            return listing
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


def _list_changed(request: Request) -> Listing | None:
    """None if a drive or link may have come or gone there: only the whole root can tell deleted from offline."""
    root, mounts, changed = request.root, request.selection.library.mounts, set(request.changed)
    above = {folder for place in changed for folder in ancestors(place)}
    volumes = {os.fsencode(root.place(volume.place)): volume for volume in root.volumes}
    offline = {os.fsencode(root.place(place)) for place in root.offline}
    root_path = os.fsencode(root.path)
    if root_path not in volumes or is_bare(root_path) or not above.isdisjoint(offline):
        return None
    if any(not changed.isdisjoint(ancestors(place)) for place in (*volumes, *offline)):
        return None
    for place in above.intersection(volumes):
        now, before = mounts.sight(place), volumes[place]
        if now.folder != before.folder or (now.is_mount_point and is_bare(place)):
            return None
    walk = Walk(root, request.selection, mounts.points, only=changed)
    if walk.dangling or walk.listing.unlistable or not volumes.keys() >= set(walk.entrances):
        return None
    return replace(walk.listing, only_changed=True)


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
