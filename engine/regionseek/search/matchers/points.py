"""Match the very same thing by its points, wherever it lies in an image, or the image in it.

A distance under 1 is a checked match, and depends on the two images alone. From 1 to 2 some points agree with the query
or with its checked matches, and from 2 to 3 an image has only votes.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from regionseek.boxes import Box, Outline
from regionseek.catalog.corpus import Corpus, SegmentView, StoredImage
from regionseek.errors import ImageUnavailable
from regionseek.features.points import DETAIL_SIDE, FAMILY
from regionseek.features.points.extraction import stored_points
from regionseek.features.points.rows import Points, unpack
from regionseek.features.points.views import QUERY_SIDE, QueryPoints, query_points, stored_query_points, unit_size
from regionseek.points import geometry
from regionseek.points.alignment import Alignment
from regionseek.points.expansion import indirect_evidence
from regionseek.points.verdict import LEAST_EVIDENCE, LEAST_MATCHES, Verdict, check
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, Matcher, PairMatch, PointPair, Query, Wanted
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.point_search import PointSearch, points_of
from regionseek.search.query_image import QueryImage
from regionseek.threads import one_blas_thread

log = logging.getLogger(__name__)

HALF_EVIDENCE = 20.0  # gives the middle of a range of distances
HALF_VOTES = 50.0
ALIGNED, VOTED, FURTHEST = 1.0, 2.0, 3.0  # where those ranges meet
INDIRECT_CANDIDATES = 48
FEWEST_POINTS = 2 * LEAST_MATCHES


class PointDescription(NamedTuple):
    points: QueryPoints
    box: Box  # the part of the query's image that they are of
    whole_content: bytes | None  # the content id, if the query is the whole of an indexed image


class Finding(NamedTuple):
    """What the check of one image found, for the example that it is most like."""

    verdict: Verdict
    query: QueryPoints
    evidence: float  # the verdict's, with that of other examples and matches; infinite for the query's own content

    @property
    def distance(self) -> float:
        return ALIGNED * (not self.verdict.same) + HALF_EVIDENCE / (HALF_EVIDENCE + self.evidence)

    @property
    def matches(self) -> int | None:
        return len(self.verdict.alignment.strengths) if self.verdict.same else None

    def places(self, size: tuple[int, int]) -> tuple[Box | None, Outline | None]:
        """In an image of that width and height: the box around what it shows of the query, and a checked outline."""
        transform = np.diag([max(size), max(size), 1]) @ self.verdict.alignment.transform
        outline = geometry.outline(transform, self.query.size) if self.verdict.same else None
        return geometry.visible_box(transform, self.query.size, size), outline


class Findings(NamedTuple):
    search: PointSearch  # the first example's, which numbers the images
    by_image: dict[int, Finding]
    votes: np.ndarray


@dataclass(frozen=True, kw_only=True)
class PointPairMatch(PairMatch):
    evidence: float = 0


class PointMatcher(Matcher[PointDescription]):
    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        corpus.family(FAMILY.name)

    @one_blas_thread
    def describe(self, image: QueryImage) -> PointDescription:
        try:
            points = query_points(image.picture(side=QUERY_SIDE).pixels)
        except ImageUnavailable as error:
            if not image.stored or not image.stored.segment.has(FAMILY):
                raise
            log.info("using the stored points of %s, because %s", image.name, error)
            points = stored_query_points(points_of(image.stored), image.size, image.box)
        whole_content = image.content_id if image.stored and not image.box else None
        return PointDescription(points, image.box or (0, 0, *image.size), whole_content)

    def remark(self, description: PointDescription) -> str | None:
        points = description.points
        if len(np.unique(points.points.place[: points.own])) < FEWEST_POINTS:
            return "the query has too little detail to check; search it with --anywhere and no --same or --method"
        return None

    def rank(
        self,
        query: Query[PointDescription],
        views: Sequence[SegmentView],
        wanted: Wanted,
        stats: Stats,
        parallel: bool,
    ) -> list[Match]:
        search, findings, votes = self.find(query, views, wanted.count, stats, parallel)
        distances = np.where(search.allowed, VOTED + HALF_VOTES / (HALF_VOTES + votes), np.inf)
        distances[list(findings)] = [finding.distance for finding in findings.values()]
        images = np.flatnonzero(distances < (ALIGNED if self.options.same else np.inf))
        if len(images) > wanted.count:
            images = images[distances[images] <= np.partition(distances[images], wanted.count - 1)[wanted.count - 1]]
        matches = []
        for image in images.tolist():
            view, row = search.locate(image)
            distance = float(distances[image])
            match = Match(view, row, self.terms[0].weight * distance, [distance], nominated=bool(votes[image]))
            matches.append(placed(match, findings[image]) if image in findings else match)
        return matches

    @one_blas_thread
    def find(
        self,
        query: Query[PointDescription],
        views: Sequence[SegmentView],
        enough: int,
        stats: Stats,
        parallel: bool = False,
    ) -> Findings:
        """An image counts for the example that it is most like, unless it is more like a counter-example."""
        examples = [query.first, *query.liked]
        searches = [PointSearch(example.points, views, parallel) for example in examples]
        findings: dict[int, Finding] = {}
        for example, search in zip(examples, searches, strict=True):
            for image, finding in self._findings(example, search, enough, stats).items():
                findings[image] = min(finding, findings.get(image, finding), key=lambda one: one.distance)
        votes = np.max([search.votes for search in searches], axis=0)
        for example in query.unliked:
            against = PointSearch(example.points, views)
            unwanted = _images_of(example.whole_content, against)
            for image, finding in list(findings.items()):
                objection = sum(verdict.evidence for verdict in against.check([image]))
                findings[image] = finding._replace(evidence=finding.evidence - objection / 2)
                if objection > finding.evidence:
                    unwanted.append(image)
            for image in unwanted:
                findings.pop(image, None)
                votes[image] = 0
        return Findings(searches[0], findings, votes)

    def _findings(
        self, example: PointDescription, search: PointSearch, enough: int, stats: Stats
    ) -> dict[int, Finding]:
        if not len(example.points.points):
            return {}
        own = _images_of(example.whole_content, search)
        self._run(search, partial(search.check_while_promising, enough, self.options.same), stats)
        search.check(own)
        indirect = {} if self.options.same else self._indirect_verdicts(search, enough, stats)
        findings = {
            image: Finding(verdict, search.query, np.inf if image in own else verdict.evidence)
            for image, verdict in search.verdicts.items()
            if verdict
        }
        for image, verdict in indirect.items():
            direct = findings.get(image)
            if direct is None or not direct.verdict.same:
                placing = direct.verdict if direct and direct.evidence > verdict.evidence else verdict
                evidence = (direct.evidence if direct else 0) + indirect_evidence(verdict.evidence)
                findings[image] = Finding(placing._replace(same=False), search.query, evidence)
        stats.nominated += int(np.count_nonzero(search.votes))
        stats.scored += len(search.verdicts)
        return findings

    def _indirect_verdicts(self, search: PointSearch, enough: int, stats: Stats) -> dict[int, Verdict]:
        """Of the images that agree with the checked matches, unless those are all that is wanted."""
        checked = sum(verdict.same for verdict in search.verdicts.values() if verdict)
        if checked >= enough or not (second := search.expanded()):
            return {}
        self._run(second, partial(second.check_best, INDIRECT_CANDIDATES), stats)
        verdicts = {image: verdict for image, verdict in second.verdicts.items() if verdict}
        search.check([image for image, verdict in verdicts.items() if verdict.evidence >= LEAST_EVIDENCE])
        return verdicts

    def _run(self, search: PointSearch, check_by_default: Callable[[], None], stats: Stats) -> None:
        with stats.timing("nominate"):
            search.vote()
        with stats.timing("check"):
            if self.options.exhaustive:
                search.check_all()
            elif self.options.candidates:
                search.check_best(self.options.candidates)
            else:
                check_by_default()

    @one_blas_thread
    def compare(self, description: PointDescription, other: QueryImage) -> PointPairMatch:
        if other.stored and other.stored.segment.has(FAMILY):
            image = points_of(other.stored)
        else:
            image = unpack(stored_points(other.picture(whole=True, side=DETAIL_SIDE).pixels))
        verdict, weight = check(description.points, image, unit_size(*other.size)), self.terms[0].weight
        if verdict is None:
            return PointPairMatch(distance=weight * FURTHEST, term_distances=[FURTHEST])
        is_own = description.whole_content == other.content_id
        finding = Finding(verdict, description.points, np.inf if is_own else verdict.evidence)
        box, outline = finding.places(other.size)
        return PointPairMatch(
            distance=weight * finding.distance,
            term_distances=[finding.distance],
            box=box,
            outline=outline,
            matches=finding.matches,
            evidence=finding.evidence,
            points=_pairs(description, image, other.size, verdict.alignment),
        )


def placed(match: Match, finding: Finding) -> Match:
    """With the finding's box, and its outline and matches if it was checked."""
    box, outline = finding.places(StoredImage(match.view.segment, match.row).size)
    return match._replace(box=box or match.box, outline=outline, matches=finding.matches)


def _pairs(query: PointDescription, image: Points, size: tuple[int, int], alignment: Alignment) -> list[PointPair]:
    left, top, width, height = query.box
    here = complex(left, top) + query.points.points.place[alignment.query_points] * max(width, height)
    there = image.place[alignment.image_points] * max(size)
    return [
        PointPair(*((round(place.real, 1), round(place.imag, 1)) for place in pair))
        for pair in zip(here.tolist(), there.tolist(), strict=True)
    ]


def _images_of(content_id: bytes | None, search: PointSearch) -> list[int]:
    if content_id is None:
        return []
    return [
        int(start + row)
        for view, start in zip(search.views, search.starts, strict=False)
        for row in view.segment.rows_of(content_id)
        if view.allowed[row]
    ]
