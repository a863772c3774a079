"""One query's threshold and scored rows, with the steps that `stages` takes it through."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from regionseek.catalog.corpus import SegmentView
from regionseek.search.grid.candidates import Nominees, best_nominees, nominate
from regionseek.search.grid.comparison import Comparison, Scores
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, Wanted
from regionseek.sketch.encoding import TILE
from regionseek.sketch.layouts import best_layout
from regionseek.threads import run_all

CANDIDATES_A_HIT = 2
LEAST_CANDIDATES = 100
SCORE_ROWS = 2048  # in one task
SWEPT_FOR_ONE_SCORED = 16  # rows that cost about the same
ROUND_GROWTH = 3
ROUNDING = 1e-5  # of the summed weights: covers adding up the bounds in float32


class Unscored(NamedTuple):
    """Rows of one view that may still be among the nearest."""

    view: SegmentView
    rows: np.ndarray
    bounds: np.ndarray

    def where(self, mask: np.ndarray) -> "Unscored":
        return Unscored(self.view, self.rows[mask], self.bounds[mask])


def _joined_by_view(pieces: list[Unscored]) -> list[Unscored]:
    joined = []
    for view, group in groupby((piece for piece in pieces if len(piece.rows)), lambda piece: piece.view):
        _, rows, bounds = zip(*group, strict=True)
        joined.append(Unscored(view, np.concatenate(rows), np.concatenate(bounds)))
    return joined


class Scored(NamedTuple):
    view: SegmentView
    rows: np.ndarray
    scores: Scores
    nominated: bool


class Ranking:
    """One query's scored rows that may be among the nearest. All that tie with the last one wanted are kept."""

    def __init__(
        self, comparison: Comparison, views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> None:
        self._comparison = comparison
        self._views = views
        self._count = wanted.count
        self._threshold = wanted.max_distance
        self._stats = stats
        self._parallel = parallel
        self._nearest = np.empty(0)  # the lowest distances so far
        self._nominated: list[np.ndarray] = []  # by view
        self._kept: list[Scored] = []
        self._lock = threading.Lock()

    @property
    def interpreted_bytes(self) -> int:
        return sum(view.segment.rows for view in self._views) * self._comparison.interpreted_bytes

    @property
    def useful_candidates(self) -> int:
        if self._threshold < np.inf and self._count >= sum(view.count for view in self._views):
            return LEAST_CANDIDATES  # the distance alone limits the hits, and the sweep finds all within it
        return max(LEAST_CANDIDATES, CANDIDATES_A_HIT * self._count)

    def score_all(self) -> None:
        self._score([(view, np.flatnonzero(view.allowed)) for view in self._views])

    def nominations(self, count: int) -> list[Callable[[], Nominees]]:
        layout = best_layout(self._comparison.probes, row_a_block=self._comparison.anywhere)
        return [partial(nominate, self._comparison, layout, view, count) for view in self._views]

    def score_nominees(self, by_view: Sequence[Nominees], count: int) -> None:
        self._nominated = best_nominees(by_view, count)
        self._stats.nominated += sum(map(len, self._nominated))
        self._score(list(zip(self._views, self._nominated, strict=True)), nominated=True)

    def sweeps(self, step: int | None) -> list[Callable[[], Unscored]]:
        """Tasks that find the other rows that may be within the threshold: of about `step` rows, or a segment each."""
        scored = zip(self._views, self._nominated, strict=True)
        return [task for view, rows in scored for task in self._sweeps(view, rows, step or view.segment.rows)]

    def score_survivors(self, pieces: list[Unscored]) -> None:
        """While many are left, those with the lowest bounds go first: they may lower the threshold for the rest."""
        unscored, size = _joined_by_view(pieces), 2 * self.useful_candidates
        while sum(len(group.rows) for group in unscored) > ROUND_GROWTH * size:
            cut = np.partition(np.concatenate([group.bounds for group in unscored]), size)[size]
            self._score([(group.view, group.rows[group.bounds <= cut]) for group in unscored])
            limit = self._highest_bound
            unscored = [group.where((group.bounds > cut) & (group.bounds <= limit)) for group in unscored]
            size *= ROUND_GROWTH
        self._score([(group.view, group.rows) for group in unscored])

    def matches(self) -> list[Match]:
        found = []
        for view, rows, scores, nominated in self._kept:
            near = np.flatnonzero(scores.total <= self._threshold)
            rows, scores = rows[near], scores.take(near)
            boxes = [None] * len(rows) if scores.boxes is None else list(map(tuple, scores.boxes.tolist()))
            for row, total, terms, box in zip(
                rows.tolist(), scores.total.tolist(), scores.terms.T.tolist(), boxes, strict=True
            ):
                found.append(Match(view, row, total, terms, box, nominated=nominated))
        return found

    @property
    def _highest_bound(self) -> float:
        return self._threshold + ROUNDING * sum(term.weight for term in self._comparison.terms)

    def _sweeps(self, view: SegmentView, scored_rows: np.ndarray, step: int) -> list[Callable[[], Unscored]]:
        rest, rows = view.allowed.copy(), view.segment.rows
        rest[scored_rows] = False
        left = view.count - len(scored_rows)
        if not left:
            return []
        # A narrow filter leaves fewer rows to score than it is worth sweeping for.
        sweep = self._comparison.sweep(view.segment) if left * SWEPT_FOR_ONE_SCORED > rows else None
        if sweep is None:
            return [lambda: Unscored(view, np.flatnonzero(rest), np.zeros(left, np.float32))]
        limit, pieces = self._highest_bound, -(-rows // step)
        step = -(-rows // (pieces * TILE)) * TILE

        def piece(start: int) -> Unscored:
            return Unscored(view, *sweep(rest, start, min(start + step, rows), limit))

        return [partial(piece, start) for start in range(0, rows, step)]

    def _score(self, work: list[tuple[SegmentView, np.ndarray]], nominated: bool = False) -> None:
        count = sum(len(rows) for _, rows in work)
        self._stats.scored += count
        # Threads on small tasks would mostly wait for each other's hold on the GIL.
        parallel = self._parallel and count > SCORE_ROWS // 2
        step = min(SCORE_ROWS, -(-count // 2)) if parallel else SCORE_ROWS
        with self._stats.timing("score"):
            tasks = [
                partial(self._offer, view, rows[start : start + step], nominated)
                for view, rows in work
                for start in range(0, len(rows), step)
            ]
            run_all(tasks, parallel)

    def _offer(self, view: SegmentView, rows: np.ndarray, nominated: bool) -> None:
        scores = self._comparison.score(view.segment, rows)
        near = np.flatnonzero(scores.total <= self._threshold)
        if not len(near):
            return
        with self._lock:
            self._nearest = np.concatenate([self._nearest, scores.total[near]])
            if len(self._nearest) >= self._count:
                self._nearest = np.partition(self._nearest, self._count - 1)[: self._count]
                self._threshold = min(self._threshold, float(self._nearest[-1]))
            near = near[scores.total[near] <= self._threshold]
            self._kept.append(Scored(view, rows[near], scores.take(near), nominated))
