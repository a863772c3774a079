"""Find the images with the nearest regions exactly, while measuring few regions.

Distances are squared sums of integers until the very end, so that every path gives the same ones.
"""

import threading
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from regionseek.catalog.corpus import SegmentView
from regionseek.features.family import VECTOR_FIELD, RaggedFamily
from regionseek.regions import codes, dimensions_of, signs
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Wanted
from regionseek.store.ragged import InPlace
from regionseek.store.segment import Segment
from regionseek.threads import run_all
from regionseek.warmup import compiling_pays

SCANNED_ANYWAY = 64  # allowed images of a segment; so few are not worth a sweep over all
NOMINEES_A_HIT = 2
MOST_DROPPED = 400  # regions
MOST_NOMINEES = 256
REGIONS_A_NOMINEE = 4  # an image's regions overlap, so several of them are nominated together
SWEEP_IMAGES = 4096
SCAN_IMAGES = 128
NEVER = 2**40  # the squared distance of an image with no region, or none that is near enough to matter


def squared_distances(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    """int64 (n,) from int8 (n, dimensions). Up to 1,024 products of bytes add up exactly in float32."""
    values = vectors.astype(np.float32)
    squares, products = np.einsum("ij,ij->i", values, values), np.einsum("ij,j->i", values, query.astype(np.float32))
    return squares.astype(np.int64) - 2 * products.astype(np.int64) + np.square(query, dtype=np.int64).sum()


def nearest_squared(segment: Segment, family: RaggedFamily, images: np.ndarray, query: np.ndarray) -> np.ndarray:
    """The plain scan: for each image, the squared distance of its nearest region."""
    nearest = np.full(len(images), NEVER)
    for first in range(0, len(images), SCAN_IMAGES):
        ragged = segment.ragged(family, images[first : first + SCAN_IMAGES])
        filled = np.flatnonzero(ragged.counts)
        squared = squared_distances(ragged.rows[VECTOR_FIELD], query)
        nearest[first + filled] = np.minimum.reduceat(squared, ragged.starts[filled])
    return nearest


class Bound(NamedTuple):
    tiles: np.ndarray
    weights: codes.CodeWeights


class RegionRanking:
    """The images that may be among the wanted. All that tie with the last are kept."""

    def __init__(self, family: RaggedFamily, query: np.ndarray, wanted: Wanted, stats: Stats, parallel: bool) -> None:
        self._family = family
        self._query = query
        self._count = wanted.count
        self._stats = stats
        self._parallel = parallel
        self._limit = min(int((min(wanted.max_distance, NEVER) * family.scale) ** 2) + 1, NEVER - 1)
        self._nearest = np.empty(0, np.int64)
        self._kept: list[tuple[SegmentView, np.ndarray, np.ndarray]] = []
        self._lock = threading.Lock()
        self.nominated: dict[SegmentView, np.ndarray] = {}

    def found(self) -> dict[SegmentView, np.ndarray]:
        """The rows, by view."""
        parts: dict[SegmentView, list[np.ndarray]] = {}
        for view, rows, squared in self._kept:
            parts.setdefault(view, []).append(rows[squared <= self._limit])
        return {view: np.concatenate(rows) for view, rows in parts.items()}

    def scan_all(self, views: Sequence[SegmentView]) -> None:
        self._scan({view: np.flatnonzero(view.allowed) for view in views})

    def scan_candidates(self, views: Sequence[SegmentView], count: int) -> None:
        self._nominate(views, count)
        self._scan(self.nominated)

    def search(self, views: Sequence[SegmentView]) -> None:
        """Nominate for a first limit, bound every region, and measure those that could still be within it."""
        if self._family.boundable and self._count < sum(view.count for view in views):
            self._limit_by_nominees(views)
        swept = self._worth_sweeping(views)
        self.scan_all([view for view in views if view not in swept])
        with self._stats.timing("bound" if self._family.boundable else "score"):
            sweeps = []
            for view in swept:
                sweep = partial(self._sweep, view, self._bound(view), view.segment.ragged_in_place(self._family))
                sweeps += [partial(sweep, first) for first in range(0, view.segment.rows, SWEEP_IMAGES)]
            run_all(sweeps, self._parallel)

    def _worth_sweeping(self, views: Sequence[SegmentView]) -> list[SegmentView]:
        """Those for the compiled loops."""
        views = [view for view in views if view.count > SCANNED_ANYWAY]
        regions = sum(int(view.segment.ragged_starts(self._family)[-1]) for view in views)
        return views if compiling_pays(regions * self._family.row.itemsize) else []

    def _bound(self, view: SegmentView) -> Bound | None:
        buffer = view.segment.mapped_buffer(f"{self._family.name}.codes") if self._family.boundable else None
        if buffer is None:
            return None
        its_codes = codes.read(buffer, dimensions_of(self._family))
        return Bound(its_codes.tiles, codes.weigh(self._query, its_codes))

    def _limit_by_nominees(self, views: Sequence[SegmentView]) -> None:
        """They are not kept, since the sweep meets them again."""
        self._nominate(views, min(NOMINEES_A_HIT * self._count, MOST_NOMINEES))
        with self._stats.timing("score"):
            parts = [
                nearest_squared(view.segment, self._family, rows, self._query) for view, rows in self.nominated.items()
            ]
        squared = np.sort(np.concatenate(parts))
        if len(squared) >= self._count:
            self._limit = min(self._limit, int(squared[self._count - 1]))

    def _nominate(self, views: Sequence[SegmentView], count: int) -> None:
        with self._stats.timing("nominate"):
            by_view = run_all([partial(self._nominees, view, count) for view in views], self._parallel)
        self.nominated = dict(zip(views, by_view, strict=True))
        self._stats.nominated += sum(map(len, by_view))

    def _nominees(self, view: SegmentView, count: int) -> np.ndarray:
        """Up to `count` allowed rows, which have the regions that FAISS puts nearest."""
        segment, role = view.segment, f"{self._family.name}.signs.faiss"
        starts, barred = segment.ragged_starts(self._family), np.flatnonzero(~view.allowed)
        left_out = int((starts[barred + 1] - starts[barred]).sum())
        # A mask of all regions costs more than the scan, so a few images are instead dropped afterwards.
        allowed = np.repeat(view.allowed, np.diff(starts)) if left_out > MOST_DROPPED else None
        wanted = REGIONS_A_NOMINEE * count + (left_out if allowed is None else 0)
        try:
            regions = signs.nearest(segment.derived_buffer(role), self._query, wanted, allowed)
        except RuntimeError:
            segment.distrust(role)
            regions = signs.nearest(segment.derived_buffer(role), self._query, wanted, allowed)
        rows = starts.searchsorted(regions, "right") - 1
        return np.array(list(dict.fromkeys(rows[view.allowed[rows]].tolist()))[:count], np.int64)

    def _sweep(self, view: SegmentView, bound: Bound | None, stored: InPlace, first: int) -> None:
        """With no bound, every region is measured."""
        from regionseek.regions.sweep import measure, survivors

        images = slice(first, first + SWEEP_IMAGES)
        allowed, starts = view.allowed[images], stored.starts[first : first + SWEEP_IMAGES + 1]
        if not allowed.any():
            return
        regions = survivors(*bound, self._limit, starts[0], starts[-1]) if bound else np.arange(starts[0], starts[-1])
        # An image's nearest region survives if it is within the limit. So what is within the limit here is exact.
        nearest = np.full(len(allowed), NEVER)
        row = self._family.row
        offsets = stored.offsets[images] + row.fields[VECTOR_FIELD][1]  # type: ignore[index]
        measure(regions, starts, allowed, stored.data, offsets, row.itemsize, self._query, nearest)
        measured = np.flatnonzero(nearest < NEVER)
        self._offer(view, first + measured, nearest[measured])

    def _scan(self, work: dict[SegmentView, np.ndarray]) -> None:
        def scan(view: SegmentView, rows: np.ndarray) -> None:
            self._offer(view, rows, nearest_squared(view.segment, self._family, rows, self._query))

        with self._stats.timing("score"):
            scans = [
                partial(scan, view, rows[first : first + SWEEP_IMAGES])
                for view, rows in work.items()
                for first in range(0, len(rows), SWEEP_IMAGES)
            ]
            run_all(scans, self._parallel)

    def _offer(self, view: SegmentView, rows: np.ndarray, squared: np.ndarray) -> None:
        with self._lock:
            self._stats.scored += len(rows)
            close = squared <= self._limit
            if close.any():
                self._kept.append((view, rows[close], squared[close]))
                self._nearest = np.concatenate([self._nearest, squared[close]])
                if len(self._nearest) >= self._count:
                    self._nearest = np.partition(self._nearest, self._count - 1)[: self._count]
                    self._limit = min(self._limit, int(self._nearest[-1]))
