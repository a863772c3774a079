"""Learn where roots change: from the system's events in folders, and by looking at drives and archives."""

import errno
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from regionseek.errors import RegionseekError
from regionseek.ingest.watching.settling import Settling
from regionseek.sources.archives.naming import split
from regionseek.sources.archives.opening import stamp_of
from regionseek.sources.mounts import folder_identity
from regionseek.sources.selection import Selection
from regionseek.store.manifest import Root

WRITTEN_SECONDS = 1.0  # after a write that more may follow
FINISHED_SECONDS = 0.2  # after a file was closed, moved or deleted
LOOK_SECONDS = 1.0  # between two calls of `follow`
# Not files being opened or read, as ingest itself does.
EVENTS = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class _Handler(events.FileSystemEventHandler):
    """Of one folder, which its root may know under the name of a link."""

    def __init__(self, folder: str, known_as: str, settling: Settling) -> None:
        self.folder_was_deleted = False
        self._folder = folder
        self._known_as = known_as
        self._settling = settling

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        is_deletion = event.event_type == events.EVENT_TYPE_DELETED
        self.folder_was_deleted |= is_deletion and paths == [self._folder]
        # Windows does not tell whether what was deleted was a folder.
        if not (event.is_directory or (is_deletion and os.name == "nt")):
            paths = [path for path in paths if Selection.has_image_name(os.fsencode(path)) or os.path.islink(path)]
        may_go_on = event.event_type in (events.EVENT_TYPE_CREATED, events.EVENT_TYPE_MODIFIED)
        due = time.monotonic() + (WRITTEN_SECONDS if may_go_on else FINISHED_SECONDS)
        self._settling.note((self._known_as + path.removeprefix(self._folder) for path in paths), due)


@dataclass
class _Followed:
    state: object
    watches: dict[ObservedWatch, _Handler] = field(default_factory=dict)


class Lookout:
    def __init__(self, settling: Settling) -> None:
        self._settling = settling
        self._followed: dict[str, _Followed] = {}
        self._observer = Observer()
        self._observer.start()

    def follow(self, roots: Sequence[Root]) -> list[str]:
        """Watch these roots from now on. Returns those that are new, or in which events may have been missed."""
        states = {root.path: _state(root) for root in roots}
        for path, followed in list(self._followed.items()):
            was_deleted = any(handler.folder_was_deleted for handler in followed.watches.values())
            if was_deleted or path not in states or states[path] != followed.state:
                for watch in self._followed.pop(path).watches:
                    with suppress(KeyError):  # two roots have shared it
                        self._observer.unschedule(watch)
        new = [root for root in roots if root.path not in self._followed]
        for root in new:
            self._followed[root.path] = _Followed(states[root.path])
            if root.kind == "folder":
                for place in (root.path, *(root.place(volume.place) for volume in root.volumes if volume.target)):
                    self._watch(place, self._followed[root.path])
        return [root.path for root in new]

    def _watch(self, place: str, followed: _Followed) -> None:
        folder = os.path.realpath(place)
        handler = _Handler(folder, place, self._settling)
        try:
            followed.watches[self._observer.schedule(handler, folder, recursive=True, event_filter=EVENTS)] = handler
        except OSError as error:
            # Any other cause is the folder's being offline, and its state changes when it is back.
            if error.errno in (errno.ENOSPC, errno.EMFILE):
                raise RegionseekError(
                    f"cannot watch all folders of {place}: {error.strerror}; "
                    "on Linux, raise fs.inotify.max_user_watches and max_user_instances with sysctl"
                ) from error

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()


def _state(root: Root) -> object:
    """Changes with what no event tells of: a drive that comes or goes, or an archive that is written to."""
    if root.kind == "folder":
        places = {root.path, *(root.place(volume.place) for volume in root.volumes)}
        return {place: folder_identity(os.fsencode(place)) for place in places}
    with suppress(OSError):
        return (inside := split(root.path)) and stamp_of(inside.archive)
    return None
