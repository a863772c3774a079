"""Hold changed places back until they have been left alone for a moment."""

import threading
from collections.abc import Iterable

from regionseek.paths import ancestors


class Settling:
    """Times are those of one monotonic clock. May be shared by threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._due: dict[str, float] = {}

    def note(self, places: Iterable[str], due: float) -> None:
        """The latest word on a place counts."""
        with self._lock:
            self._due.update(dict.fromkeys(places, due))

    def put_back(self, places: Iterable[str], due: float) -> None:
        with self._lock:
            self._due = dict.fromkeys(places, due) | self._due

    def take(self, now: float) -> list[str]:
        """A folder waits for everything in it, since to list it would be to read what is still being written."""
        with self._lock:
            busy = {folder for place, due in self._due.items() if due > now for folder in ancestors(place)}
            ready = [place for place in self._due if place not in busy]
            for place in ready:
                del self._due[place]
        return ready
