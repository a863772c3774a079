"""The default for a part of an image: a ranking of things that are alike, in which evidence lifts a few images.

Likeness is by objects where the index has them, and else by windows. Each further term has one ceiling for all but
the images that it finds: those whose points agree more than chance explains, and those whose colour and texture stand
out. So a hit is among the most alike, or else among those found, and a query with neither is ranked by likeness alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from regionseek import warmup
from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.errors import ImageUnavailable, InvalidOption
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, Matcher, PairMatch, Query, Wanted
from regionseek.search.matchers.objects import ExpandingMatcher
from regionseek.search.matchers.points import Finding, PointDescription, PointMatcher, placed
from regionseek.search.matchers.windows import PartVectors, WindowComparison, WindowMatcher
from regionseek.search.methods import METHODS, Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.threads import run_all

PLACING_EVIDENCE = 1.5  # from here on, the points' box is the better one
# The histograms' ceiling is the distance of the tenth nearest image, or at most that of a fairly altered crop.
CEILING_RANK = 10
HIGHEST_CEILING = 0.55
PLACING_LEAD = 0.1  # from so far under the ceiling, the image holds the very crop, and its window is the better box

Place = tuple[SegmentView, int]


class EvidenceScale(NamedTuple):
    chance: float
    half: float  # so much evidence beyond chance halves the term

    def distance(self, evidence: float) -> float:
        return self.half / (self.half + max(evidence - self.chance, 0))


# Objects rank well enough that weak evidence would do them harm.
BESIDE_WINDOWS = EvidenceScale(chance=0.5, half=3.0)
BESIDE_OBJECTS = EvidenceScale(chance=0.8, half=8.0)


class Descriptions(NamedTuple):
    likeness: Any
    histograms: PartVectors | None
    points: PointDescription | None


class CombinedMatcher(Matcher[Descriptions]):
    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        self._weights = {term.label: term.weight for term in terms}
        alike = tuple(term for term in terms if term.label not in ("histograms", "points"))
        if not any(term.weight for term in alike):
            raise InvalidOption("combined ranks by likeness, which needs a weight; or choose one method with --method")
        by_objects = "objects" in self._weights
        self.likeness: Matcher = (ExpandingMatcher if by_objects else WindowMatcher)(corpus, alike, options)
        self.histograms = WindowMatcher(corpus, METHODS["regions"].anywhere, options) if by_objects else None
        self.points = PointMatcher(corpus, terms[-1:], options) if self._weights.get("points") else None
        self._scale = BESIDE_OBJECTS if by_objects else BESIDE_WINDOWS

    def describe(self, image: QueryImage) -> Descriptions:
        likeness = self.likeness.describe(image)
        try:
            histograms = self.histograms.describe(image) if self.histograms else None
        except ImageUnavailable:  # a box on an offline image, which the other two can take from what is stored
            histograms = None
        return Descriptions(likeness, histograms, self.points.describe(image) if self.points else None)

    def remark(self, description: Descriptions) -> str | None:
        return self.likeness.remark(description.likeness)

    def rank(
        self, query: Query[Descriptions], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        window_bytes = sum(view.segment.rows for view in views) * WindowComparison.interpreted_bytes
        tasks: list[Callable[[], Any]] = [
            partial(self._findings, query, views, wanted, stats, parallel),
            partial(warmup.expect, window_bytes),
        ]
        findings, _ = run_all(tasks, parallel)
        ceiling, standing_out = self._standing_out(query, views, stats, parallel)
        likeness = _part(query, attrgetter("likeness"))
        if isinstance(self.likeness, ExpandingMatcher):
            likeness = self.likeness.expanded(likeness, stats, parallel)

        found = {view: np.zeros_like(view.allowed) for view in views}
        for view, row in (*findings, *standing_out):
            found[view][row] = True
        others = {view: view.allowed & ~mask for view, mask in found.items()}
        of_others = self._weights.get("histograms", 0) * ceiling + self._weights.get("points", 0)
        matches = self._alike(likeness, found, Wanted(len(findings) + len(standing_out)), Stats(), parallel)
        if wanted.max_distance >= of_others:
            rest = Wanted(wanted.count, wanted.max_distance - of_others + 1e-9)
            matches += self._alike(likeness, others, rest, stats, parallel)
        return [
            self._lifted(match, ceiling, standing_out.get(place := (match.view, match.row)), findings.get(place))
            for match in matches
        ]

    def _findings(
        self, query: Query[Descriptions], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> dict[Place, Finding]:
        if self.points is None:
            return {}
        search, by_image, _ = self.points.find(_part(query, attrgetter("points")), views, wanted.count, stats, parallel)
        return {search.locate(image): one for image, one in by_image.items() if one.evidence > self._scale.chance}

    def _standing_out(
        self, query: Query[Descriptions], views: Sequence[SegmentView], stats: Stats, parallel: bool
    ) -> tuple[float, dict[Place, Match]]:
        """The histograms' ceiling, and the images under it. With examples, a kind of thing is sought, not a crop."""
        if self.histograms is None or query.first.histograms is None or query.liked or query.unliked:
            return HIGHEST_CEILING, {}
        wanted, own = Wanted(CEILING_RANK, HIGHEST_CEILING), Stats(seconds=stats.seconds)
        nearest = self.histograms.rank(Query(query.first.histograms), self.corpus.views, wanted, own, parallel)
        ceiling = min([HIGHEST_CEILING, *sorted(match.distance for match in nearest)[CEILING_RANK - 1 :]])
        view_of = {view.segment: view for view in views}
        places = {(view_of[match.view.segment], match.row): match for match in nearest if match.distance < ceiling}
        return ceiling, {(view, row): match for (view, row), match in places.items() if view.allowed[row]}

    def _alike(
        self, query: Query, masks: dict[SegmentView, np.ndarray], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        """The matches among some rows of each view."""
        whole = {replace(view, allowed=mask): view for view, mask in masks.items() if mask.any()}
        matches = self.likeness.rank(query, list(whole), wanted, stats, parallel) if whole else []
        return [match._replace(view=whole[match.view]) for match in matches]

    def _further_terms(self, window_distance: float, evidence: float) -> tuple[float, list[float]]:
        """Their weighted sum, and those of them that this method has."""
        both = {"histograms": window_distance, "points": self._scale.distance(evidence)}
        terms = {label: distance for label, distance in both.items() if label in self._weights}
        return sum(self._weights[label] * distance for label, distance in terms.items()), list(terms.values())

    def _lifted(self, match: Match, ceiling: float, window: Match | None, finding: Finding | None) -> Match:
        added, terms = self._further_terms(window.distance if window else ceiling, finding.evidence if finding else 0)
        match = match._replace(distance=match.distance + added, term_distances=[*match.term_distances, *terms])
        if finding and finding.evidence >= PLACING_EVIDENCE:
            return placed(match, finding)
        return match._replace(box=window.box) if window and ceiling - window.distance >= PLACING_LEAD else match

    def compare(self, description: Descriptions, other: QueryImage) -> PairMatch:
        query = Query(description.likeness)
        if isinstance(self.likeness, ExpandingMatcher):
            query = self.likeness.expanded(query, Stats(), True)
        pair = self.likeness.compare(query.first, other)
        window_distance, evidence = HIGHEST_CEILING, 0.0
        if self.histograms and description.histograms:
            ceiling, _ = self._standing_out(Query(description), self.corpus.views, Stats(), True)
            window = self.histograms.compare(description.histograms, other)
            window_distance = min(window.distance, ceiling)
            pair = replace(pair, box=window.box) if ceiling - window.distance >= PLACING_LEAD else pair
        if self.points and description.points:
            points = self.points.compare(description.points, other)
            evidence = points.evidence
            box = points.box if points.box and evidence >= PLACING_EVIDENCE else pair.box
            pair = replace(pair, box=box, outline=points.outline, matches=points.matches, points=points.points)
        added, terms = self._further_terms(window_distance, evidence)
        return replace(pair, distance=pair.distance + added, term_distances=[*pair.term_distances, *terms])


def _part(query: Query[Descriptions], pick: Callable[[Descriptions], Any]) -> Query:
    return Query(pick(query.first), list(map(pick, query.liked)), list(map(pick, query.unliked)))
