"""The images that a search may return: segments of one or more indexes, each behind one row mask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from regionseek import sources
from regionseek.catalog.columns import column_types, shown_values
from regionseek.catalog.filters import Filters
from regionseek.errors import IndexUnavailable, InvalidOption, RegionseekError
from regionseek.features.families import optional_family
from regionseek.features.family import Family
from regionseek.imaging import MAX_PIXELS
from regionseek.paths import PathLike, is_url, path_list, spellings
from regionseek.sources import Found
from regionseek.sources.root_map import RootMap
from regionseek.store.column_table import ColumnTable
from regionseek.store.file_table import File, FileTable
from regionseek.store.segment import Segment
from regionseek.store.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class SegmentView:
    segment: Segment
    allowed: np.ndarray  # by row: some file holds the content, and it passes the filters
    files: FileTable
    columns: ColumnTable

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.allowed))


class StoredImage(NamedTuple):
    """Where a content's features are."""

    segment: Segment
    row: int

    @property
    def size(self) -> tuple[int, int]:
        return int(self.segment.column("width")[self.row]), int(self.segment.column("height")[self.row])


class Corpus:
    def __init__(self, snapshots: Sequence[Snapshot], filters: Filters) -> None:
        self.snapshots = snapshots
        self.max_pixels = max(MAX_PIXELS, *(snapshot.manifest.max_pixels or 0 for snapshot in snapshots))
        self._under = under = tuple(place for folder in path_list(filters.under) for place in self.places(folder))
        self.column_types = column_types(snapshots)
        self._where = filters.entry_filter(self.column_types)
        self.views: list[SegmentView] = []
        self.undated = 0  # contents that pass all filters but those on dates, for want of one
        # An empty list of folders is nowhere, so that a script whose list came out empty does not search everything.
        for snapshot in snapshots if under or filters.under is None else ():
            files, masks = snapshot.view(under, self._where)
            for segment, allowed in zip(snapshot.segments, masks, strict=True):
                for passes in filters.size_masks(segment):
                    allowed = allowed & passes
                if filters.since is not None or filters.until is not None:
                    self.undated += int(np.count_nonzero(allowed & np.isnat(segment.column("taken"))))
                for passes in filters.date_masks(segment):
                    allowed = allowed & passes
                if allowed.any():
                    self.views.append(SegmentView(segment, allowed, files, snapshot.columns))

    @cached_property
    def count(self) -> int:
        """Of the contents that pass the filters."""
        return sum(view.count for view in self.views)

    def require_images(self) -> "Corpus":
        """In the indexes, that is: filters may well leave none."""
        if not any(snapshot.file_counts.images for snapshot in self.snapshots):
            self.snapshots[0].require_images()
        return self

    @cached_property
    def _roots(self) -> RootMap:
        return RootMap(root for snapshot in self.snapshots for root in snapshot.manifest.roots)

    def places(self, folder: PathLike) -> list[str]:
        """How the indexes may spell a folder. Raises InvalidOption if they cannot hold it."""
        spelt = spellings(folder, self._roots)
        places = [place for place in spelt if self._roots.within(place) or self._roots.holds(place)]
        if not places:
            raise InvalidOption(f"{spelt[0]} is outside the index; regionseek status lists the roots")
        # A bucket is not asked, so that a search needs no network.
        if all(is_url(place) or sources.look(place) is Found.NOTHING for place in places) and not any(
            live.any() for snapshot in self.snapshots for live in snapshot.view(tuple(places))[1]
        ):
            raise InvalidOption(f"{places[0]} does not exist and holds no indexed image; check the name")
        return places

    def is_switched_on(self, family: str) -> bool:
        """In some index, though not every image need have it yet."""
        return any(family in snapshot.families for snapshot in self.snapshots)

    def has_family(self, name: str) -> bool:
        try:
            self.family(name)
        except RegionseekError:
            return False
        return True

    def family(self, name: str) -> Family:
        """Raises unless every image has it, so that no search leaves images out in silence."""
        for snapshot in self.snapshots:
            family = snapshot.families.get(name)
            if family is None:
                switch = optional_family(name).switch or f"family {name}"
                raise IndexUnavailable(
                    f"the index at {snapshot.folder} has no {name} vectors; add them with regionseek ingest --{switch}"
                )
            if family != self.snapshots[0].families[name]:
                raise IndexUnavailable(f"the indexes have {name} vectors of different sizes; use one --neural-size")
            if count := snapshot.lacking(family, self._under, self._where):
                raise IndexUnavailable(
                    f"{count:,} images in {snapshot.folder} have no {name} vectors yet; "
                    "run regionseek ingest with their folders connected, or regionseek remove those folders"
                )
        return self.snapshots[0].families[name]

    def columns_of(self, view: SegmentView, file: File) -> dict[str, Any]:
        return shown_values(view.columns.values_of(file.entry), self.column_types) if self.column_types else {}

    def notes(self) -> list[str]:
        notes = [message for snapshot in self.snapshots for message in snapshot.gaps()]
        if self.undated:
            images = f"{self.undated:,} image{'s' * (self.undated > 1)}"
            notes.append(f"the date filter left out {images} with no date taken")
        return notes

    def without(self, content_id: bytes) -> list[SegmentView]:
        views = []
        for view in self.views:
            if len(rows := view.segment.rows_of(content_id)):
                view = replace(view, allowed=view.allowed.copy())
                view.allowed[rows] = False
            views.append(view)
        return views

    def find(self, content_id: bytes) -> StoredImage | None:
        """Where a content is stored, whatever the filters, if some file holds it."""
        return next((stored for _, stored in self._holders(content_id)), None)

    def require(self, content_id: bytes) -> StoredImage:
        if stored := self.find(content_id):
            return stored
        raise InvalidOption(f"no indexed image has the content id {content_id.hex()}")

    def files_of(self, content_id: bytes) -> list[File]:
        """In order of path, whatever the filters."""
        files: dict[bytes, File] = {}
        for snapshot, (segment, row) in self._holders(content_id):
            numbers = segment.column("content_number")[row : row + 1]
            files |= {file.path: file for _, file in snapshot.files.files_of(numbers)}
        return [files[path] for path in sorted(files)]

    def _holders(self, content_id: bytes) -> Iterator[tuple[Snapshot, StoredImage]]:
        for snapshot in self.snapshots:
            for segment, live in zip(snapshot.segments, snapshot.view()[1], strict=True):
                if len(rows := segment.rows_of(content_id)) and live[rows[0]]:
                    yield snapshot, StoredImage(segment, int(rows[0]))
