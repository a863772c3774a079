"""Tell a drive that is away from one whose images were deleted.

What an absent drive leaves behind proves nothing: its mount point may hold a marker, folders, even other images. So
a root remembers which volume it and each mount point or link in it were on, and a listing compares.
"""

import os
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from regionseek.paths import ancestors, folder_prefix
from regionseek.sources.mounts import Sighting
from regionseek.sources.source import Listing, Request
from regionseek.sources.walk import is_bare
from regionseek.store.manifest import Volume


class VolumeCheck:
    """Fills in a listing's `away` and `volumes`."""

    def __init__(self, request: Request, listing: Listing, skipped_images: bool = False) -> None:
        self._request = request
        self._listing = listing
        self._mounts = request.selection.library.mounts
        self._skipped_images = skipped_images
        self._root_path = os.fsencode(request.root.path)

    def run(self, entrances: Iterable[bytes]) -> None:
        """`entrances` are the mount points and links that the listing came through."""
        root, listing = self._request.root, self._listing
        recorded = {os.fsencode(root.place(volume.place)): volume for volume in root.volumes}
        present = {self._root_path, *entrances}
        unseen, volumes = set(listing.unlistable), []
        for place in sorted(present | recorded.keys()):
            before = recorded.get(place)
            if not unseen.isdisjoint(ancestors(place)) or (before and not self._request.whole):
                volumes += [before] if before else []
            elif place in present or (before and self._still_belongs(place, before)):
                now = self._mounts.sight(place)
                if self._is_away(place, before, now):
                    listing.away.append(place)
                    unseen.add(place)
                    volumes += [replace(before, stand_in=now.volume)] if before else []
                elif place in present:
                    relative = os.fsdecode(place[len(folder_prefix(root.path)) :])
                    volumes.append(Volume(relative, _link_target(place), now.volume, now.folder))
        listing.volumes = tuple(volumes)

    def _still_belongs(self, place: bytes, before: Volume) -> bool:
        """Not if the user has since deleted the link, or excluded the place."""
        is_wanted = not self._request.root.walked or self._request.selection.reaches(place)
        return is_wanted and _link_target(place) == before.target

    def _is_away(self, place: bytes, before: Volume | None, now: Sighting) -> bool:
        if not self._request.whole:
            return False
        if before is None or not before.identity or before.target != _link_target(place):
            return not self._has_images(place) and bool(_inside(self._indexed, place))
        if now.is_on(before):
            return self._looks_absent(place, before, now) and bool(_inside(self._indexed, place))
        indexed = _inside(self._indexed, place)
        missing = len(set(indexed).difference(_inside(self._listed, place)))
        if now.volume == before.stand_in:  # images that were since written under the mount point do not count
            return missing > 0
        return missing > len(indexed) / 2  # else the library has been moved to a new drive

    def _looks_absent(self, place: bytes, before: Volume, now: Sighting) -> bool:
        """Of a place that is on the same volume as before."""
        if self._has_images(place):
            return False
        if now.folder != before.folder:
            return True
        if now.is_mount_point:  # a share can be mounted, and empty while its server is down
            return not now.has_serial and is_bare(place)
        return place == self._root_path and self._request.root.walked and not self._listing.passed_over

    def _has_images(self, place: bytes) -> bool:
        if place == self._root_path:
            return bool(self._listing.paths) or self._skipped_images
        return bool(_inside(self._listed, place))

    @cached_property
    def _listed(self) -> list[bytes]:
        return sorted(self._listing.paths)

    @cached_property
    def _indexed(self) -> list[bytes]:
        return sorted(self._request.indexed())


def _inside(ordered: list[bytes], folder: bytes) -> list[bytes]:
    prefix = folder_prefix(folder)
    after = prefix[:-1] + bytes([prefix[-1] + 1])
    return ordered[bisect_left(ordered, prefix) : bisect_left(ordered, after)]


def _link_target(place: bytes) -> str:
    return os.fsdecode(os.path.realpath(place)) if os.path.islink(place) else ""
