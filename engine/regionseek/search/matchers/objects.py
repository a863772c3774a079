"""Things of the same kind: the regions of the family `objects`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regionseek import models
from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.features.family import VECTOR_FIELD
from regionseek.features.objects.parts import QUERY_CONTEXT, STAGE_SIDE, context_box, part_vector, staged, thing_vector
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Match, PairMatch, Query, Wanted
from regionseek.search.matchers.regions import Expansion, RegionMatcher, RegionQuery
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.search.region_ranking import squared_distances

SEEDS = 30
STEPS = 5
STEP_WEIGHT = 1.5
STEP_POWER = 3  # of a hit's cosine with the query as it was, so that one with no good hit, such as a crop, hardly moves


class ObjectMatcher(RegionMatcher):
    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        self._spec = corpus.snapshots[0].manifest.recipe.model(models.DINOV2.name)

    def vector_of_pixels(self, image: QueryImage) -> np.ndarray:
        if image.box is None:
            pixels = image.picture().pixels
            stage, place = staged(pixels)
            stage_tokens = models.run(replace(self._spec, size=STAGE_SIDE), stage)
            return thing_vector(models.run(self._spec, pixels), stage_tokens, place)
        context = context_box(image.box, image.size, QUERY_CONTEXT)
        return part_vector(models.run(self._spec, image.part(context).pixels), image.box, context)


def _walked(vector: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Each step takes in the region that is nearest by then, so hits that agree with each other beat a stray one."""
    weights = STEP_WEIGHT * (regions @ vector).clip(0) ** STEP_POWER
    left = np.ones(len(regions), bool)
    for _ in range(min(STEPS, len(regions))):
        best = np.where(left, regions @ vector, -np.inf).argmax()
        vector, left[best] = vector + weights[best] * regions[best], False
    return vector


class ExpandingMatcher(ObjectMatcher):
    """Searches again with the query moved towards its first hits (Chum et al., 2007; Radenović et al., 2019).

    That finds more of a kind, but a distance then depends on the other images, so `objects` itself does without.
    """

    def expanded(self, query: Query[RegionQuery], stats: Stats, parallel: bool) -> Query[RegionQuery]:
        """A query with examples is left as it is: the user has said where to move it."""
        if query.liked or query.unliked:
            return query
        vector, own = query.first.vector, Stats(seconds=stats.seconds)
        seeds = super().rank(query, self.corpus.views, Wanted(SEEDS), own, parallel)
        rows = [seed.view.segment.ragged(self.family, [seed.row]).rows[VECTOR_FIELD] for seed in seeds]
        # Sorted, so that neither ties nor rounding depend on how the index is laid out.
        nearest = sorted(tuple(one[squared_distances(one, vector).argmin()].tolist()) for one in rows)
        regions = np.reshape(nearest, (-1, len(vector))) / self.family.scale
        moved = self.as_stored(_walked(vector / self.family.scale, regions))
        reach = max((seed.distance for seed in seeds), default=0)
        return Query(query.first._replace(vector=moved, expansion=Expansion(vector, seeds, reach)))

    def rank(
        self, query: Query[RegionQuery], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        """The first hits keep their own distance if it is less, so that an image still matches itself at 0."""
        matches = super().rank(query, views, wanted, stats, parallel)
        if query.first.expansion is None:
            return matches
        view_of = {view.segment: view for view in views}
        for seed in query.first.expansion.seeds:
            if (view := view_of.get(seed.view.segment)) and view.allowed[seed.row]:
                matches.append(seed._replace(view=view))
        furthest_first = sorted(matches, key=lambda match: -match.distance)
        return list({(match.view, match.row): match for match in furthest_first}.values())

    def compare(self, description: RegionQuery, other: QueryImage) -> PairMatch:
        pair = super().compare(description, other)
        if description.expansion is None:
            return pair
        direct = super().compare(RegionQuery(description.expansion.original), other)
        return direct if direct.distance <= min(pair.distance, description.expansion.reach) else pair
