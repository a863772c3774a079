"""The default for a part of an image: a ranking of things that are alike, in which evidence lifts a few images.

Likeness is by objects where the index has them, else by text, else by windows. Each further term has one ceiling for
all but the images that it finds: those whose points agree more than chance explains, those whose colour and texture
stand out, and those nearest by text. So a hit is among the most alike, or else among those found.
"""

import heapq
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np

from regionseek import warmup
from regionseek.boxes import Box
from regionseek.catalog.corpus import Corpus, SegmentView, StoredImage
from regionseek.errors import ImageUnavailable, InvalidOption
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, Matcher, PairMatch, Query, Wanted
from regionseek.search.matchers.objects import ExpandingMatcher
from regionseek.search.matchers.points import Finding, PointDescription, PointMatcher, placed
from regionseek.search.matchers.regions import RegionMatcher
from regionseek.search.matchers.text import TextMatcher
from regionseek.search.matchers.windows import WindowComparison, WindowMatcher
from regionseek.search.methods import METHODS, Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.search.voted_box import voted_box

PLACING_EVIDENCE = 1.5  # from here on, the points' box is the better one
PLACING_LEAD = 0.1  # from so far under the ceiling, the image holds the very crop, and its window is the better box

Place = tuple[SegmentView, int]


class EvidenceScale(NamedTuple):
    chance: float
    half: float  # so much evidence beyond chance halves the term

    def distance(self, evidence: float) -> float:
        return self.half / (self.half + max(evidence - self.chance, 0))


# Regions rank well enough that weak evidence would do them harm.
BESIDE_WINDOWS = EvidenceScale(chance=0.5, half=3.0)
BESIDE_REGIONS = EvidenceScale(chance=0.8, half=8.0)


class Ceiling(NamedTuple):
    """A term's distance counts up to that of the image at this rank, and never beyond the highest."""

    rank: int
    highest: float


CEILINGS = {
    "text": Ceiling(rank=200, highest=2.0),
    "histograms": Ceiling(rank=10, highest=0.55),  # that of a fairly altered crop
}


class StandingOut(NamedTuple):
    ceiling: float
    matches: dict[Place, Match]  # those under it

    def distance(self, place: Place) -> float:
        return self.matches[place].distance if place in self.matches else self.ceiling


class Descriptions(NamedTuple):
    likeness: Any
    capped: dict[str, Any]  # by the label of each term that has a ceiling
    points: PointDescription | None


class CombinedMatcher(Matcher[Descriptions]):
    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        self._weights = {term.label: term.weight for term in terms}
        by_regions = terms[0].label in ("objects", "text")
        alike = terms[:1] if by_regions else tuple(term for term in terms if term.label != "points")
        if not any(term.weight for term in alike):
            raise InvalidOption("combined ranks by likeness, which needs a weight; or choose one method with --method")
        likeness = {"objects": ExpandingMatcher, "text": TextMatcher}.get(terms[0].label, WindowMatcher)
        self.likeness: Matcher = likeness(corpus, alike, options)
        self._further = [term.label for term in terms[len(alike) :]]
        self.capped: dict[str, Matcher] = {}
        if "text" in self._further and self._weights["text"]:
            self.capped["text"] = TextMatcher(corpus, METHODS["text"].anywhere, replace(options, candidates=None))
        if by_regions:
            self.capped["histograms"] = WindowMatcher(corpus, METHODS["regions"].anywhere, options)
        self.points = PointMatcher(corpus, terms[-1:], options) if self._weights.get("points") else None
        self._scale = BESIDE_REGIONS if by_regions else BESIDE_WINDOWS
        warmup.expect_soon(sum(view.segment.rows for view in corpus.views) * WindowComparison.interpreted_bytes)

    def describe(self, image: QueryImage) -> Descriptions:
        likeness, capped = self.likeness.describe(image), {}
        for label, matcher in self.capped.items():
            with suppress(ImageUnavailable):  # a box on an offline image, which only windows cannot do without
                capped[label] = matcher.describe(image)
        return Descriptions(likeness, capped, self.points.describe(image) if self.points else None)

    def remark(self, description: Descriptions) -> str | None:
        return self.likeness.remark(description.likeness)

    def rank(
        self, query: Query[Descriptions], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        findings = self._findings(query, views, wanted, stats, parallel)
        standing_out = {label: self._standing_out(label, query, views, stats, parallel) for label in self.capped}
        likeness = _part(query, attrgetter("likeness"))
        if isinstance(self.likeness, ExpandingMatcher):
            likeness = self.likeness.expanded(likeness, stats, parallel)

        places = set(findings).union(*(one.matches for one in standing_out.values()))
        found = {view: np.zeros_like(view.allowed) for view in views}
        for view, row in places:
            found[view][row] = True
        others = {view: view.allowed & ~mask for view, mask in found.items()}
        of_others, _ = self._further_terms({label: one.ceiling for label, one in standing_out.items()}, 0)
        matches = self._alike(likeness, found, Wanted(len(places)), Stats(), parallel)
        if wanted.max_distance >= of_others:
            rest = Wanted(wanted.count, wanted.max_distance - of_others + 1e-9)
            matches += self._alike(likeness, others, rest, stats, parallel)
        lifted = [self._lifted(match, standing_out, findings) for match in matches]
        if "text" in standing_out:
            # Only for those that will be listed, since voting takes a millisecond.
            last = max(heapq.nsmallest(wanted.count, (match.distance for match in lifted)), default=0)
            for number, match in enumerate(matches):
                if lifted[number].distance <= last and (match.view, match.row) in standing_out["text"].matches:
                    stored = StoredImage(match.view.segment, match.row)
                    box = self._voted_box(likeness, query, partial(_stored_rows, stored), stored.size)
                    lifted[number] = self._lifted(match._replace(box=box), standing_out, findings)
        return lifted

    def _voted_box(
        self,
        likeness: Query,
        query: Query[Descriptions],
        rows_of: Callable[[RegionMatcher], np.ndarray],
        size: tuple[int, int],
    ) -> Box:
        objects, text = cast(RegionMatcher, self.likeness), cast(RegionMatcher, self.capped["text"])
        text_query = text.vector(_part(query, lambda one: one.capped["text"]))
        return voted_box(rows_of(objects), objects.vector(likeness), rows_of(text), text_query, size)

    def _findings(
        self, query: Query[Descriptions], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> dict[Place, Finding]:
        if self.points is None:
            return {}
        search, by_image, _ = self.points.find(_part(query, attrgetter("points")), views, wanted.count, stats, parallel)
        return {search.locate(image): one for image, one in by_image.items() if one.evidence > self._scale.chance}

    def _standing_out(
        self, label: str, query: Query[Descriptions], views: Sequence[SegmentView], stats: Stats, parallel: bool
    ) -> StandingOut:
        """With examples, a kind of thing is sought and not a crop, so the histograms find nothing."""
        rank, highest = CEILINGS[label]
        if label not in query.first.capped or (label == "histograms" and (query.liked or query.unliked)):
            return StandingOut(highest, {})
        own_query, own_stats = _part(query, lambda one: one.capped[label]), Stats(seconds=stats.seconds)
        nearest = self.capped[label].rank(own_query, self.corpus.views, Wanted(rank, highest), own_stats, parallel)
        ceiling = min([highest, *sorted(match.distance for match in nearest)[rank - 1 :]])
        view_of = {view.segment: view for view in views}
        places = {(view_of[match.view.segment], match.row): match for match in nearest if match.distance < ceiling}
        return StandingOut(ceiling, {(view, row): match for (view, row), match in places.items() if view.allowed[row]})

    def _alike(
        self, query: Query, masks: dict[SegmentView, np.ndarray], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        """The matches among some rows of each view."""
        whole = {replace(view, allowed=mask): view for view, mask in masks.items() if mask.any()}
        matches = self.likeness.rank(query, list(whole), wanted, stats, parallel) if whole else []
        return [match._replace(view=whole[match.view]) for match in matches]

    def _further_terms(self, capped: dict[str, float], evidence: float) -> tuple[float, list[float]]:
        """The weighted sum of the terms after likeness, and each of them. Text with no weight is not measured."""
        distances = {"text": CEILINGS["text"].highest, **capped, "points": self._scale.distance(evidence)}
        terms = {label: distances[label] for label in self._further}
        return sum(self._weights[label] * distance for label, distance in terms.items()), list(terms.values())

    def _lifted(self, match: Match, standing_out: dict[str, StandingOut], findings: dict[Place, Finding]) -> Match:
        place = match.view, match.row
        finding = findings.get(place)
        capped = {label: one.distance(place) for label, one in standing_out.items()}
        added, terms = self._further_terms(capped, finding.evidence if finding else 0)
        match = match._replace(distance=match.distance + added, term_distances=[*match.term_distances, *terms])
        if finding and finding.evidence >= PLACING_EVIDENCE:
            return placed(match, finding)
        windows = standing_out.get("histograms")
        if windows and windows.ceiling - windows.distance(place) >= PLACING_LEAD:
            return match._replace(box=windows.matches[place].box)
        return match

    def compare(self, description: Descriptions, other: QueryImage) -> PairMatch:
        query = Query(description.likeness)
        if isinstance(self.likeness, ExpandingMatcher):
            query = self.likeness.expanded(query, Stats(), True)
        pair = self.likeness.compare(query.first, other)
        capped, evidence = {label: CEILINGS[label].highest for label in self.capped}, 0.0
        for label, described in description.capped.items():
            ceiling, _ = self._standing_out(label, Query(description), self.corpus.views, Stats(), True)
            own = self.capped[label].compare(described, other)
            capped[label] = min(own.distance, ceiling)
            if label == "text" and own.distance < ceiling:
                box = self._voted_box(query, Query(description), lambda one: one.regions_of(other), other.size)
                pair = replace(pair, box=box)
            if label == "histograms" and ceiling - own.distance >= PLACING_LEAD:
                pair = replace(pair, box=own.box)
        if self.points and description.points:
            points = self.points.compare(description.points, other)
            evidence = points.evidence
            if points.box and evidence >= PLACING_EVIDENCE:
                pair = replace(pair, box=points.box)
            pair = replace(pair, outline=points.outline, matches=points.matches, points=points.points)
        added, terms = self._further_terms(capped, evidence)
        return replace(pair, distance=pair.distance + added, term_distances=[*pair.term_distances, *terms])


def _stored_rows(image: StoredImage, matcher: RegionMatcher) -> np.ndarray:
    return image.segment.ragged(matcher.family, [image.row]).rows


def _part(query: Query[Descriptions], pick: Callable[[Descriptions], Any]) -> Query:
    return Query(pick(query.first), list(map(pick, query.liked)), list(map(pick, query.unliked)))
