"""Match anywhere: the query as one vector, and an image's distance as that of its nearest region."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.errors import ImageUnavailable, InvalidOption, RegionseekError
from regionseek.features.family import VECTOR_FIELD, RaggedFamily
from regionseek.features.frame import Frame
from regionseek.features.objects.extents import overlaps, pixel_boxes
from regionseek.models.base import unit
from regionseek.regions import BOX_FIELD, holds_regions
from regionseek.search.feedback import moved_vector
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, Matcher, PairMatch, Query, RegionDistance, Wanted
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.search.region_ranking import NEVER, SCAN_IMAGES, RegionRanking, nearest_squared, squared_distances
from regionseek.store.ragged import Ragged

OVERLAP_POWER = 4  # a box with no pixels is a blend of stored regions, in which those that fit it best count most


class Expansion(NamedTuple):
    """What a query was, before it moved towards its first hits."""

    original: np.ndarray
    seeds: list[Match]
    reach: float  # the distance of the last of them


class RegionQuery(NamedTuple):
    vector: np.ndarray  # int8, as stored vectors are
    remark: str | None = None
    expansion: Expansion | None = None


class RegionMatcher(Matcher[RegionQuery]):
    """For any family of regions whose vectors have one length, and whose first row stands for the whole image."""

    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        [term] = terms
        family = corpus.family(term.family)
        if not isinstance(family, RaggedFamily) or not holds_regions(family):
            raise InvalidOption(f"the family {term.family} has no regions to compare")
        self.family = family
        self._weight = term.weight

    @abstractmethod
    def vector_of_pixels(self, image: QueryImage) -> np.ndarray:
        """Floats of any length, for the image or the part in its box."""

    def describe(self, image: QueryImage) -> RegionQuery:
        if image.has_drawn_box:
            try:
                return RegionQuery(self.as_stored(self.vector_of_pixels(image)))
            except ImageUnavailable as error:
                rows = self.regions_of(image)
                blend = self._overlaps(image, rows) ** OVERLAP_POWER @ rows[VECTOR_FIELD]
                return RegionQuery(self.as_stored(blend), f"used the stored regions under the box, because {error}")
        if not self._is_stored(image):
            return RegionQuery(self.as_stored(self.vector_of_pixels(image)))
        rows = self.regions_of(image)
        return RegionQuery(rows[VECTOR_FIELD][self._overlaps(image, rows).argmax() if image.box else 0].copy())

    def remark(self, description: RegionQuery) -> str | None:
        return description.remark

    def regions_of(self, image: QueryImage) -> np.ndarray:
        """The whole image's rows, as an index holds or would hold them."""
        if self._is_stored(image) and image.stored:
            return image.stored.segment.ragged(self.family, [image.stored.row]).rows
        picture = image.picture(whole=True)
        return self.family.extract(Frame(picture.pixels))

    def _is_stored(self, image: QueryImage) -> bool:
        # A model's output varies a little with its runtime and the processor, yet an image must match itself at 0.
        if image.stored and image.stored.segment.has(self.family):
            return True
        if image.is_indexed:
            raise RegionseekError(f"{image.name} lacks some of this method's vectors; run regionseek ingest")
        return False

    def _overlaps(self, image: QueryImage, rows: np.ndarray) -> np.ndarray:
        return overlaps(pixel_boxes(rows[BOX_FIELD], image.size), np.array(image.box))

    def as_stored(self, vector: np.ndarray) -> np.ndarray:
        return np.rint(self.family.scale * unit(vector)).clip(-127, 127).astype(np.int8)

    def vector(self, query: Query[RegionQuery]) -> np.ndarray:
        """The query with its examples folded in."""
        if not query.liked and not query.unliked:
            return query.first.vector
        liked, unliked = ([one.vector for one in group] for group in ((query.first, *query.liked), query.unliked))
        return self.as_stored(moved_vector(liked, unliked))

    def rank(
        self, query: Query[RegionQuery], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        vector = self.vector(query)
        unweighted = Wanted(wanted.count, wanted.max_distance / self._weight)
        ranking = RegionRanking(self.family, vector, unweighted, stats, parallel)
        if self.options.exhaustive:
            ranking.scan_all(views)
        elif self.options.candidates:
            ranking.scan_candidates(views, self.options.candidates)
        else:
            ranking.search(views)
        matches = []
        for view, rows in ranking.found().items():
            nominated = set(ranking.nominated[view].tolist()) if view in ranking.nominated else set()
            matches += [match._replace(nominated=match.row in nominated) for match in self.match(vector, view, rows)]
        return matches

    def match(self, vector: np.ndarray, view: SegmentView, rows: np.ndarray) -> list[Match]:
        """Each of these images that has a region, with the distance and the box of its nearest."""
        matches = []
        for first in range(0, len(rows), SCAN_IMAGES):
            some = rows[first : first + SCAN_IMAGES]
            ragged = view.segment.ragged(self.family, some)
            squared = squared_distances(ragged.rows[VECTOR_FIELD], vector)
            image_of, filled = np.repeat(np.arange(ragged.images), ragged.counts), ragged.counts > 0
            best, some = np.lexsort((squared, image_of))[ragged.starts[:-1][filled]], some[filled]
            sizes = np.column_stack([view.segment.column(side)[some] for side in ("width", "height")])
            boxes = pixel_boxes(self.edges(ragged, squared, best), sizes).tolist()
            for row, distance, box in zip(some.tolist(), self._distances(squared[best]).tolist(), boxes, strict=True):
                matches.append(Match(view, row, self._weight * distance, [distance], tuple(box)))
        return matches

    def edges(self, regions: Ragged, squared: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """The box of each image's hit, from the squared distances of all their regions and which is each's nearest."""
        return regions.rows[BOX_FIELD][nearest]

    def scan(self, query: Query[RegionQuery], views: Sequence[SegmentView]) -> np.ndarray:
        vector = self.vector(query)
        squared = [nearest_squared(view.segment, self.family, np.flatnonzero(view.allowed), vector) for view in views]
        return self._distances(np.concatenate([np.empty(0, np.int64), *squared]))[None]

    def compare(self, description: RegionQuery, other: QueryImage) -> PairMatch:
        rows = self.regions_of(other)
        squared = squared_distances(rows[VECTOR_FIELD], description.vector)
        distances = self._distances(squared).tolist()
        boxes = map(tuple, pixel_boxes(rows[BOX_FIELD], other.size).tolist())
        regions = sorted(map(RegionDistance, boxes, distances), key=lambda region: region.distance)
        if not regions:
            return PairMatch(distance=np.inf, term_distances=[np.inf])
        edges = self.edges(Ragged.of([rows], rows.dtype), squared, squared.argmin(0, keepdims=True))
        box, distance = tuple(pixel_boxes(edges[0], other.size).tolist()), regions[0].distance
        return PairMatch(distance=self._weight * distance, term_distances=[distance], box=box, regions=regions)

    def _distances(self, squared: np.ndarray) -> np.ndarray:
        return np.where(squared < NEVER, np.sqrt(squared) / self.family.scale, np.inf)
