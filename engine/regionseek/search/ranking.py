"""Find the k nearest contents exactly, while scoring few of them."""

import threading
from collections.abc import Sequence
from functools import partial
from importlib import import_module

import numpy as np

from regionseek.catalog.corpus import SegmentView
from regionseek.search.comparison import Comparison, Scores
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, Wanted
from regionseek.sketch.encoding import TILE
from regionseek.threads import run_all

BOUNDED_ROWS = 16_384  # below this, one scan is over before the compiled sweep has loaded
NOMINATING_ROWS = 1024
SWEEP_ROWS = 128 * TILE
SCORE_ROWS = 4096
FIRST_ROUND = 256
ROUND_GROWTH = 16
SAMPLE_STEP = 61
ROUNDING = 1e-5  # of the summed weights: covers adding up the bounds in float32


def compile_ahead() -> None:
    """Fill Numba's cache, so that the first search of a large index does not wait some seconds for the compiler."""
    import_module("regionseek.sketch.sweeps")
    import_module("regionseek.search.kernels")


class Ranking:
    """The scored rows that may be among the k nearest. All that tie with the k-th are kept."""

    def __init__(self, query: Comparison, wanted: Wanted, stats: Stats, parallel: bool) -> None:
        self.threshold = wanted.max_distance
        self._query = query
        self._k = wanted.count
        self._stats = stats
        self._parallel = parallel
        self._nearest = np.empty(0)
        self._kept: list[tuple[SegmentView, np.ndarray, Scores]] = []
        self._lock = threading.Lock()

    def matches(self) -> list[Match]:
        found: list[Match] = []
        for view, rows, scores in self._kept:
            rows, scores = self._within_threshold(rows, scores)
            boxes = [None] * len(rows) if scores.boxes is None else list(map(tuple, scores.boxes.tolist()))
            found += map(partial(Match, view), rows.tolist(), scores.total.tolist(), scores.terms.T.tolist(), boxes)
        return found

    def score_all(self, parts: Sequence[SegmentView]) -> None:
        self._score([(part, np.flatnonzero(part.allowed)) for part in parts])

    def score_candidates(
        self, parts: Sequence[SegmentView], count: int, first_rows: int | None = None
    ) -> list[np.ndarray]:
        with self._stats.timing("nominate"):
            nominated = [
                np.unique(self._query.nominate(part.segment, part.allowed[:first_rows], count)[0]) for part in parts
            ]
        self._stats.nominated += sum(map(len, nominated))
        self._score(list(zip(parts, nominated, strict=True)))
        return nominated

    def search(self, parts: Sequence[SegmentView]) -> None:
        """Nominate for a first threshold, bound every image, and score those that could still reach it."""
        large = sum(part.segment.rows for part in parts) >= BOUNDED_ROWS
        bounded = [part for part in parts if large and self._query.is_bounded(part.segment)]
        self.score_all([part for part in parts if part not in bounded])
        if not bounded:
            return
        parts = list(bounded)
        nominated = self.score_candidates(parts[:1], min(self._k, FIRST_ROUND), NOMINATING_ROWS)[0]

        with self._stats.timing("bound"):
            starts = np.cumsum([0, *(-(-part.segment.rows // TILE) * TILE for part in parts)])
            bounds = np.empty(starts[-1], np.float32)

            def sweep(part: SegmentView, start: int, out: np.ndarray) -> None:
                self._query.fill_bounds(part.segment, start, out)
                allowed = part.allowed[start : start + len(out)]
                # NaN compares false with every limit, the infinite one too.
                out[len(allowed) :] = np.nan
                if not allowed.all():
                    out[: len(allowed)][~allowed] = np.nan

            sweeps = [
                partial(sweep, part, start, out[start : start + SWEEP_ROWS])
                for part, out in zip(parts, np.split(bounds, starts[1:-1]), strict=True)
                for start in range(0, len(out), SWEEP_ROWS)
            ]
            run_all(sweeps, self._parallel)
            bounds[nominated] = np.nan
        self._score_survivors(parts, starts, bounds)

    def _score_survivors(self, parts: Sequence[SegmentView], starts: np.ndarray, bounds: np.ndarray) -> None:
        """In growing rounds, lowest bounds first: each round lowers the threshold that the rest must reach."""
        sample = np.sort(bounds[::SAMPLE_STEP])
        margin = ROUNDING * sum(term.weight for term in self._query.terms)
        wanted = max(FIRST_ROUND, 2 * self._k)
        while True:
            limit = self.threshold + margin
            place = wanted // SAMPLE_STEP
            last = not (2 * place < len(sample) and sample[2 * place] < limit)
            chosen = np.flatnonzero(bounds <= (limit if last else sample[place]))
            bounds[chosen] = np.nan
            by_part = np.split(chosen, chosen.searchsorted(starts[1:-1]))
            self._score([(part, rows - start) for part, rows, start in zip(parts, by_part, starts, strict=False)])
            if last:
                return
            wanted *= ROUND_GROWTH

    def _score(self, work: list[tuple[SegmentView, np.ndarray]]) -> None:
        with self._stats.timing("score"):
            tasks = [
                partial(self._offer, part, rows[start : start + SCORE_ROWS])
                for part, rows in work
                for start in range(0, len(rows), SCORE_ROWS)
            ]
            count = sum(len(rows) for _, rows in work)
            self._stats.scored += count
            # Threads on small tasks would mostly wait for each other's hold on the GIL.
            run_all(tasks, self._parallel and count > SCORE_ROWS // 2)

    def _offer(self, part: SegmentView, rows: np.ndarray) -> None:
        scores = self._query.score(part.segment, rows)
        close = scores.total[scores.total <= self.threshold]
        if len(close):
            with self._lock:
                self._nearest = np.concatenate([self._nearest, close])
                if len(self._nearest) >= self._k:
                    self._nearest = np.partition(self._nearest, self._k - 1)[: self._k]
                    self.threshold = min(self.threshold, float(self._nearest[-1]))
                rows, scores = self._within_threshold(rows, scores)
                if len(rows):
                    self._kept.append((part, rows, scores))

    def _within_threshold(self, rows: np.ndarray, scores: Scores) -> tuple[np.ndarray, Scores]:
        close = np.flatnonzero(scores.total <= self.threshold)
        return rows[close], scores.take(close)
