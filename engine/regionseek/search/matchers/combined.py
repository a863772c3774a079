"""The default for a part of an image: points for the very same thing, on top of a matcher for things like it.

The last term is that of the points. It is 1 until more of them agree than chance explains, and then falls towards 0.
A plain query, such as a patch of colour, is therefore ranked by the other terms alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, Matcher, PairMatch, Query, Wanted
from regionseek.search.matchers.points import Finding, PointDescription, PointMatcher, placed
from regionseek.search.matchers.windows import WindowMatcher
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage

CHANCE_EVIDENCE = 0.5
HALF_EVIDENCE = 3.0  # beyond chance; it halves the term
PLACING_EVIDENCE = 1.5  # from here on, the points' box is the better one


class Descriptions(NamedTuple):
    likeness: Any
    points: PointDescription


def points_distance(evidence: float) -> float:
    return HALF_EVIDENCE / (HALF_EVIDENCE + max(evidence - CHANCE_EVIDENCE, 0))


class CombinedMatcher(Matcher[Descriptions]):
    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        self.likeness: Matcher = WindowMatcher(corpus, terms[:-1], options)
        self.points = PointMatcher(corpus, terms[-1:], options)
        self._weight = terms[-1].weight

    def describe(self, image: QueryImage) -> Descriptions:
        return Descriptions(self.likeness.describe(image), self.points.describe(image))

    def rank(
        self, query: Query[Descriptions], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        """Points only bring an image nearer, so a hit is among the most like, or else among those that they found."""
        search, by_image, _ = self.points.find(_part(query, "points"), views, wanted.count, stats)
        findings = {search.locate(image): one for image, one in by_image.items() if one.evidence > CHANCE_EVIDENCE}
        found = {view: np.zeros_like(view.allowed) for view in views}
        for view, row in findings:
            found[view][row] = True
        others = {view: view.allowed & ~mask for view, mask in found.items()}
        nearest = Wanted(wanted.count, wanted.max_distance - self._weight)
        matches = self._likeness(query, others, nearest, stats, parallel)
        matches += self._likeness(query, found, Wanted(len(findings)), Stats(), parallel)
        return [self._with_points(match, findings.get((match.view, match.row))) for match in matches]

    def _likeness(
        self,
        query: Query[Descriptions],
        masks: dict[SegmentView, np.ndarray],
        wanted: Wanted,
        stats: Stats,
        parallel: bool,
    ) -> list[Match]:
        """The matches among some rows of each view."""
        whole = {replace(view, allowed=mask): view for view, mask in masks.items() if mask.any()}
        matches = self.likeness.rank(_part(query, "likeness"), list(whole), wanted, stats, parallel) if whole else []
        return [match._replace(view=whole[match.view]) for match in matches]

    def _with_points(self, match: Match, finding: Finding | None) -> Match:
        term = points_distance(finding.evidence if finding else 0)
        match = match._replace(
            distance=match.distance + self._weight * term, term_distances=[*match.term_distances, term]
        )
        return placed(match, finding) if finding and finding.evidence >= PLACING_EVIDENCE else match

    def compare(self, description: Descriptions, other: QueryImage) -> PairMatch:
        likeness = self.likeness.compare(description.likeness, other)
        points = self.points.compare(description.points, other)
        term = points_distance(points.evidence)
        return replace(
            points,
            distance=likeness.distance + self._weight * term,
            term_distances=[*likeness.term_distances, term],
            box=points.box if points.box and points.evidence >= PLACING_EVIDENCE else likeness.box,
        )


def _part(query: Query[Descriptions], name: str) -> Query:
    first, *liked = (getattr(example, name) for example in (query.first, *query.liked))
    return Query(first, liked, [getattr(example, name) for example in query.unliked])
