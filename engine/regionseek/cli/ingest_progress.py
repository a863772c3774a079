"""How far an ingest is, and the time left: a bar on a terminal, and elsewhere a line now and then."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack

from regionseek.cli.console import ShowProgress, TimeLeft, amount_done, byte_size, live_bar, note

LINE_SECONDS = 60


class IngestProgress(ExitStack):
    def __init__(self, quiet: bool, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__()
        self._quiet = quiet
        self._clock = clock
        self._last_line = clock()
        self._left: dict[str, TimeLeft] = defaultdict(lambda: TimeLeft(clock))
        self._bar: ShowProgress | None = None
        if sys.stderr.isatty() and not quiet:
            self._bar = self.enter_context(live_bar("Looking for changes"))

    def downloading(self, name: str, done: int, size: int) -> None:
        if name not in self._left:
            earlier = f", of which {byte_size(done)} are here already" if done else ""
            note(f"downloading {name}, {byte_size(size)}{earlier}; if stopped, it goes on next time", self._quiet)
        amount = amount_done(byte_size(done), byte_size(size), self._left[name].told(done, size))
        self._show("Downloading" if done < size else "Preparing the model", done, size, amount)

    def indexing(self, done: int, total: int) -> None:
        left = self._left["indexing"].told(done, total)
        self._show("Indexing", done, total, amount_done(f"{done:,}", f"{total:,}", left))

    def _show(self, doing: str, done: int, total: int, amount: str) -> None:
        if self._bar:
            self._bar(doing, done, total, amount)
        elif done in (0, total):
            self._last_line = self._clock()
        elif self._clock() - self._last_line >= LINE_SECONDS:
            self._last_line = self._clock()
            note(f"{doing.lower()}: {amount}", self._quiet)
