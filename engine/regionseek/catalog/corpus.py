"""The images that a search may return: segments of one or more indexes, each behind one row mask."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regionseek.catalog.filters import Filters
from regionseek.errors import IndexUnavailable, InvalidOption, RegionseekError
from regionseek.features.family import Family
from regionseek.imaging import MAX_PIXELS
from regionseek.paths import PathLike, contains, path_list, spellings
from regionseek.store.file_table import File, FileTable
from regionseek.store.segment import Segment
from regionseek.store.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class SegmentView:
    segment: Segment
    allowed: np.ndarray  # by row: some file holds the content, and it passes the filters
    files: FileTable


class Corpus:
    def __init__(self, snapshots: Sequence[Snapshot], filters: Filters) -> None:
        self.snapshots = snapshots
        self.max_pixels = max(MAX_PIXELS, *(snapshot.manifest.max_pixels or 0 for snapshot in snapshots))
        if not any(snapshot.file_counts.images for snapshot in snapshots):
            snapshots[0].require_images()
        self._under = under = tuple(place for folder in path_list(filters.under) for place in self._places(folder))
        self.views: list[SegmentView] = []
        for snapshot in snapshots:
            files, masks = snapshot.view(under)
            for segment, allowed in zip(snapshot.segments, masks, strict=True):
                for passes in (*filters.size_masks(segment), *filters.date_masks(segment)):
                    allowed = allowed & passes
                if allowed.any():
                    self.views.append(SegmentView(segment, allowed, files))

    def _places(self, folder: PathLike) -> list[str]:
        roots = [root.path for snapshot in self.snapshots for root in snapshot.manifest.roots]
        spelt = spellings(folder, roots)
        places = [place for place in spelt if any(contains(root, place) or contains(place, root) for root in roots)]
        if not places:
            raise InvalidOption(f"{spelt[0]} is outside the index; regionseek status lists the roots")
        if not any(map(os.path.exists, places)) and not any(
            live.any() for snapshot in self.snapshots for live in snapshot.view(tuple(places))[1]
        ):
            raise InvalidOption(f"{places[0]} does not exist and holds no indexed image; check the name")
        return places

    def default_method(self) -> tuple[str, list[str]]:
        """`neural` if every image has its vectors, with a note where only some have."""
        if not any("neural" in snapshot.families for snapshot in self.snapshots):
            return "regions", []
        try:
            self.family("neural")
        except RegionseekError as error:
            return "regions", [f"using the method regions, because {error}"]
        return "neural", []

    def family(self, name: str) -> Family:
        """Raises unless every image has it, so that no search leaves images out in silence."""
        for snapshot in self.snapshots:
            family = snapshot.families.get(name)
            if family is None:
                raise IndexUnavailable(
                    f"the index at {snapshot.folder} has no {name} vectors; add them with regionseek ingest --{name}"
                )
            if family != self.snapshots[0].families[name]:
                raise IndexUnavailable(f"the indexes have {name} vectors of different sizes; use one --neural-size")
            if count := snapshot.lacking(family, self._under):
                raise IndexUnavailable(
                    f"{count:,} images in {snapshot.folder} have no {name} vectors yet; "
                    "run regionseek ingest with their folders connected, or regionseek remove those folders"
                )
        return self.snapshots[0].families[name]

    def notes(self) -> list[str]:
        return [message for snapshot in self.snapshots for message in snapshot.gaps()]

    def without(self, content_id: bytes) -> list[SegmentView]:
        views = []
        for view in self.views:
            if len(rows := view.segment.rows_of(content_id)):
                view = replace(view, allowed=view.allowed.copy())
                view.allowed[rows] = False
            views.append(view)
        return views

    def locate(self, content_id: bytes) -> tuple[Segment, int, list[File]]:
        """Where a content is stored and which files hold it, whatever the filters."""
        places = []
        for snapshot in self.snapshots:
            for segment, live in zip(snapshot.segments, snapshot.view()[1], strict=True):
                if len(rows := segment.rows_of(content_id)) and live[rows[0]]:
                    files = snapshot.files.files_of(segment.column("content_number")[rows])
                    places.append((segment, int(rows[0]), [file for _, file in files]))
        if not places:
            raise InvalidOption(f"no indexed image has the content id {content_id.hex()}")
        return *places[0][:2], sorted({file for _, _, files in places for file in files})
