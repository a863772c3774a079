"""One committed state of an index. Readers take no lock and write nothing."""

import threading
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from regionseek.errors import IndexUnavailable
from regionseek.features.families import families, features
from regionseek.features.family import Feature
from regionseek.store import manifest_files
from regionseek.store.column_table import ColumnFile, ColumnTable
from regionseek.store.file_table import NO_CONTENT, Delta, FileTable
from regionseek.store.manifest import Manifest, no_index
from regionseek.store.mapped import MappedFile
from regionseek.store.packs import Pack, Packs
from regionseek.store.segment import Segment
from regionseek.store.segment_data import IMAGES

CACHED_VIEWS = 16

EntryFilter = Callable[["Snapshot"], np.ndarray]  # hashable; gives a mask by entry number


class FileCounts(NamedTuple):
    images: int
    unreadable: int
    awaiting_repair: int  # their features were lost to damage


class IndexView(NamedTuple):
    """Some of the files of an index, and the contents that they hold."""

    files: FileTable
    held_rows: list[np.ndarray]  # a mask for each segment


class Snapshot:
    def __init__(self, folder: Path, manifest: Manifest, previous: "Snapshot | None" = None) -> None:
        """Maps every file at once, sharing with `previous` those that have not changed."""
        self.folder = folder
        self.manifest = manifest
        self.families = families(manifest.recipe)
        self.features = features(manifest.recipe)  # the families and the attributes
        same_recipe = previous and previous.manifest.recipe == manifest.recipe
        opened = {old.entry.parquet[IMAGES]: old for old in previous.segments} if previous and same_recipe else {}
        self.segments: list[Segment] = []
        for entry in manifest.segments:
            old = opened.get(entry.parquet[IMAGES])
            self.segments.append(old if old and old.entry == entry else Segment(folder, entry, self.families))
        deltas = {delta.file.stored: delta for delta in previous.files.deltas} if previous else {}
        self.files: FileTable = FileTable(
            [deltas.get(stored) or Delta(folder, stored) for stored in manifest.file_table], manifest.roots
        )
        parts = {part.file.stored: part for part in previous.columns.files} if previous else {}
        self.columns: ColumnTable = ColumnTable(
            [parts.get(stored) or ColumnFile(folder, stored) for stored in manifest.columns]
        )
        packs = {pack.file.stored: pack for pack in previous.packs.packs} if previous else {}
        self.packs: Packs = Packs([packs.get(stored) or Pack(folder, stored) for stored in manifest.items])
        # Through a proxy: a cycle would keep deleted files mapped until the next collection.
        self._cached_view = lru_cache(CACHED_VIEWS)(partial(Snapshot._new_view, weakref.proxy(self)))

    def mapped_files(self) -> Iterator[MappedFile]:
        yield from (delta.file for delta in self.files.deltas)
        yield from (part.file for part in self.columns.files)
        yield from (pack.file for pack in self.packs.packs)
        for segment in self.segments:
            yield from segment.parquet.values()
            yield from segment.derived.values()

    @cached_property
    def segment_of(self) -> np.ndarray:
        """By content number, the position of the segment that holds it, or -1. A later segment supersedes."""
        positions = np.full(self.manifest.next_content, -1, np.int32)
        for position, segment in enumerate(self.segments):
            positions[segment.column("content_number")] = position
        return positions

    @cached_property
    def current_rows(self) -> list[np.ndarray]:
        """For each segment, the rows that no later one supersedes."""
        return [
            self.segment_of[segment.column("content_number")] == position
            for position, segment in enumerate(self.segments)
        ]

    def view(self, under: tuple[str, ...] = (), where: EntryFilter | None = None) -> IndexView:
        """The files in some folders (or all files) that pass a filter, and for each segment the rows that they hold."""
        return self._cached_view(under, where)

    def _new_view(self, under: tuple[str, ...], where: EntryFilter | None) -> IndexView:
        files = self.view(under).files.only(where(self)) if where else self.files.under(under) if under else self.files
        numbers = files.content_numbers()
        is_held = np.zeros(self.manifest.next_content, bool)
        is_held[numbers[numbers != NO_CONTENT]] = True
        held_rows = [
            is_held[segment.column("content_number")] & current
            for segment, current in zip(self.segments, self.current_rows, strict=True)
        ]
        return IndexView(files, held_rows)

    @cached_property
    def file_counts(self) -> FileCounts:
        numbers = self.files.content_numbers()
        readable = numbers[numbers != NO_CONTENT]
        lost = int(np.count_nonzero(self.segment_of[readable] < 0))
        return FileCounts(len(readable) - lost, len(numbers) - len(readable), lost)

    def gaps(self) -> list[str]:
        """A message for each way in which damage has left images out."""
        messages = [
            f"damage to the index may have left out images of {root.path}; "
            + ("run regionseek ingest with all of it connected" if root.walked else "ingest its named files again")
            for root in self.manifest.roots
            if root.unaccounted
        ]
        if lost := self.file_counts.awaiting_repair:
            messages.append(f"damage has left {lost:,} images out of {self.folder}; run regionseek ingest")
        return messages

    def require_sound(self) -> None:
        """Of the Parquet files, and only as far as their sizes and times show."""
        for file in self.mapped_files():
            if file.path.suffix == ".parquet" and not file.trusted:
                raise file.damage()

    def require_intact(self) -> None:
        """Between the queries of a batch, which cannot move on to a new snapshot as single searches do."""
        for file in self.mapped_files():
            file.require_intact()

    def require_no_gaps(self) -> None:
        if gaps := self.gaps():
            raise IndexUnavailable(gaps[0])

    def require_images(self) -> None:
        """An index that is filled by key is empty in the ordinary course of things, and then simply finds nothing."""
        if self.file_counts.images:
            return
        self.require_no_gaps()
        if self.manifest.added_root is None:
            raise IndexUnavailable(f"the index at {self.folder} is empty; add images with: regionseek ingest FOLDER")

    def lacking(self, feature: Feature, under: tuple[str, ...] = (), where: EntryFilter | None = None) -> int:
        """How many contents that some file holds lack a family or attribute."""
        pairs = zip(self.segments, self.view(under, where).held_rows, strict=True)
        return sum(int(np.count_nonzero(live)) for segment, live in pairs if not segment.has(feature))


class Reader:
    """Follows the commits of one index."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._data: bytes | None = None
        self._snapshot: Snapshot | None = None
        self._files: list[MappedFile] = []
        self._suspects: set[str] = set()  # the files that have been seen to change

    def finds_index(self) -> bool:
        """False where one may be made. Raises for a foreign folder, or an index that has lost its manifests."""
        return manifest_files.read_bytes(self.folder) is not None or manifest_files.load(self.folder) is not None

    def snapshot(self) -> Snapshot:
        with self._lock:
            if changed := [file for file in self._files if file.in_use and file.has_changed()]:
                self._suspects.update(file.stored.name for file in changed)
                self._snapshot = None  # all that was read from them goes with it
            while True:
                data = manifest_files.read_bytes(self.folder)
                if self._snapshot is not None and data is not None and data == self._data:
                    return self._snapshot
                snapshot = self._open()
                # A file can be gone because a writer has just committed; under the same manifest it is damage.
                files = list(snapshot.mapped_files())
                if all(file.buffer is not None for file in files) or manifest_files.read_bytes(self.folder) == data:
                    self._data, self._snapshot, self._files = data, snapshot, files
                    return snapshot

    def _open(self) -> Snapshot:
        loaded = manifest_files.load(self.folder)
        if loaded is None:
            raise no_index(self.folder)
        self._suspects.update(file.stored.name for file in self._files if file.suspect)
        snapshot = Snapshot(self.folder, loaded.manifest, self._snapshot)
        for file in snapshot.mapped_files():
            file.suspect |= file.stored.name in self._suspects
        return snapshot
