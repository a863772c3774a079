"""Ingest, and then take in each change as it comes. The index's lock is held only while one is taken in."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from regionseek import sources
from regionseek.errors import IndexBusy, InvalidOption
from regionseek.ingest.executor import Executor
from regionseek.ingest.options import IngestOptions, IngestReport
from regionseek.ingest.pipeline import ingest, new_executor, write
from regionseek.ingest.targets import changed_targets, look_at
from regionseek.ingest.watching.observing import LOOK_SECONDS, Lookout
from regionseek.ingest.watching.settling import Settling
from regionseek.paths import ancestors
from regionseek.sources import Found
from regionseek.sources.selection import Library, Selection
from regionseek.store.manifest import Manifest, Root
from regionseek.store.snapshot import Reader
from regionseek.store.writer import open_writer, read_manifest

TICK_SECONDS = 0.1
# Buckets send no events, nor do network shares of what other machines write.
COMPARE_ALL_SECONDS = 15 * 60
COUNTS = ("added", "updated", "moved", "removed", "recomputed", "decoded", "bytes_read", "seconds")

log = logging.getLogger(__name__)


def watch(folder: Path, paths: Sequence[str], options: IngestOptions) -> IngestReport:
    """Until Ctrl-C or `options.stop`. Returns the first ingest's report, with the later counts added."""
    manifest = read_manifest(folder) or Manifest()
    given = look_at(manifest, paths, os.fspath(folder))
    if single := next((path for path in paths if given[path] is Found.IMAGE), None):
        raise InvalidOption(f"--watch follows folders, archives and buckets, not single images such as {single}")
    settling = Settling()
    with closing(Lookout(settling)) as lookout, closing(new_executor(options)) as executor:
        watcher = _Watcher(folder, paths, options, settling, lookout, executor)
        # Watched before they are listed, so that no change falls in between.
        new = [Root(-1, path, sources.kind_of(path)) for path in paths if given[path] is Found.COLLECTION]
        lookout.follow(list({root.path: root for root in (*new, *watcher.roots_in(manifest))}.values()))
        return watcher.run()


class _Watcher:
    def __init__(
        self,
        folder: Path,
        paths: Sequence[str],
        options: IngestOptions,
        settling: Settling,
        lookout: Lookout,
        executor: Executor,
    ) -> None:
        self._folder = folder
        self._paths = paths
        self._options = options
        self._settling = settling
        self._lookout = lookout
        self._executor = executor
        self._stop = options.stop or threading.Event()
        self._reader = Reader(folder)
        self._total = IngestReport()

    def roots_in(self, manifest: Manifest) -> list[Root]:
        """Those that are watched. Other commands may remove and add roots meanwhile."""
        given = set(self._paths)
        walked = (root for root in manifest.roots if root.walked and root is not manifest.added_root)
        return [root for root in walked if not given or not given.isdisjoint(ancestors(root.path))]

    def run(self) -> IngestReport:
        if first := self._first_ingest():
            self._total = replace(first)
            with suppress(KeyboardInterrupt):
                self._tell(first)
                self._follow_changes()
        return self._total

    def _first_ingest(self) -> IngestReport | None:
        for attempt in itertools.count():
            try:
                return ingest(self._folder, self._paths, self._options, self._executor)
            except IndexBusy:
                if not attempt:
                    log.warning("waiting for another process that writes to the index")
            if self._stop.is_set():
                break
        return None

    def _follow_changes(self) -> None:
        next_look, next_comparison = 0.0, time.monotonic() + COMPARE_ALL_SECONDS
        while not self._stop.wait(TICK_SECONDS):
            now = time.monotonic()
            if now > next_look:
                roots = self.roots_in(self._reader.snapshot().manifest)
                if now > next_comparison:
                    self._lookout.follow([])
                    next_comparison = now + COMPARE_ALL_SECONDS
                changed = self._lookout.follow(roots)
                # Due only after the next look, so that an archive that is still growing goes on waiting.
                self._settling.note(changed, time.monotonic() + 1.5 * LOOK_SECONDS)
                next_look = time.monotonic() + LOOK_SECONDS
            if places := self._wanted(self._settling.take(now)):
                self._take_in(places)

    def _wanted(self, places: list[str]) -> list[str]:
        """Without what is hidden, excluded or the index itself, for which the lock need not be taken."""
        if not places:
            return []
        manifest = self._reader.snapshot().manifest
        library = Library(manifest.roots, manifest.removed, os.fspath(self._folder))
        owners = {place: root for place in places if (root := library.roots.owner(place))}
        selections = {root: Selection(root, library) for root in set(owners.values())}
        return [place for place, root in owners.items() if selections[root].reaches(os.fsencode(place))]

    def _take_in(self, places: list[str]) -> None:
        started = time.monotonic()
        # What was asked of the first ingest is done by now, or remembered by the index.
        check = "ctime" if self._options.check == "hash" else self._options.check
        options = IngestOptions(watch=True, check=check, timeout=self._options.timeout)
        try:
            with open_writer(self._folder) as writer:
                report = write(writer, self._executor, partial(changed_targets, places=places), options)
        except IndexBusy:
            self._settling.put_back(places, time.monotonic())
            return
        report = replace(report, seconds=time.monotonic() - started)
        for name in COUNTS:
            setattr(self._total, name, getattr(self._total, name) + getattr(report, name))
        self._total.failed += len(report.failures)
        self._total.images = report.images
        self._tell(report)

    def _tell(self, report: IngestReport) -> None:
        if self._options.on_report:
            self._options.on_report(report)
