"""What the two matchers on the 3x3 grid share: exact scores for any rows, and a ranking that scores few."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regionseek.catalog.corpus import Corpus, SegmentView, StoredImage
from regionseek.errors import InvalidOption, RegionseekError
from regionseek.features.families import OPTIONAL_FAMILIES
from regionseek.features.family import SLOTS, GridFamily, Scope
from regionseek.features.frame import Frame
from regionseek.search.grid import stages
from regionseek.search.grid.comparison import Comparison
from regionseek.search.grid.ranking import Ranking
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Description, Match, Matcher, PairMatch, Query, Search, Wanted
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage

SCANNED_ROWS = 8192  # at once; bounds the memory of matching anywhere, which holds 36 distances a row
ONLY_ROW = np.zeros(1, np.int64)


class SingleRow(NamedTuple):
    """Stands in for a segment, so that an image that is in none can be scored."""

    by_family: dict[str, np.ndarray]
    size: tuple[int, int]

    def vectors(self, family: GridFamily, scope: Scope) -> np.ndarray:
        return self.by_family[family.name][None, SLOTS[scope]]

    def column(self, name: str) -> np.ndarray:
        return np.array([{"width": self.size[0], "height": self.size[1]}[name]])


def _grid_family(corpus: Corpus, name: str) -> GridFamily:
    family = corpus.family(name)
    if not isinstance(family, GridFamily):
        raise InvalidOption(f"the family {name} is not laid out on the grid, so blocks and windows cannot compare it")
    return family


class GridMatcher(Matcher[Description]):
    most_together = 32

    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        self.families = {term.family: _grid_family(corpus, term.family) for term in terms}
        self._runs_model = any(name in OPTIONAL_FAMILIES and OPTIONAL_FAMILIES[name].model for name in self.families)

    @abstractmethod
    def comparison(self, query: Query[Description]) -> Comparison:
        """The query with its examples folded in, ready to be compared with stored rows."""

    def rank(
        self, query: Query[Description], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        [matches] = self.rank_together([(query, views)], wanted, stats, parallel)
        return matches

    def rank_together(
        self, searches: Sequence[Search[Description]], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[list[Match]]:
        rankings = [Ranking(self.comparison(query), views, wanted, stats, parallel) for query, views in searches]
        if self.options.exhaustive:
            for ranking in rankings:
                ranking.score_all()
        elif self.options.candidates:
            stages.score_candidates(rankings, self.options.candidates, self.corpus.views, stats, parallel)
        else:
            stages.search(rankings, self.corpus.views, stats, parallel)
        return [ranking.matches() for ranking in rankings]

    def scan(self, query: Query[Description], views: Sequence[SegmentView]) -> np.ndarray:
        comparison, chunks = self.comparison(query), [np.empty((len(self.terms), 0))]
        for view in views:
            rows = np.flatnonzero(view.allowed)
            for start in range(0, len(rows), SCANNED_ROWS):
                chunks.append(comparison.score(view.segment, rows[start : start + SCANNED_ROWS]).terms)
        return np.concatenate(chunks, axis=1)

    def compare(self, description: Description, other: QueryImage) -> PairMatch:
        scores = self.comparison(Query(description)).score(self.as_row(other), ONLY_ROW)
        box = None if scores.boxes is None else tuple(scores.boxes[0].tolist())
        return PairMatch(distance=float(scores.total[0]), term_distances=scores.terms[:, 0].tolist(), box=box)

    def as_row(self, image: QueryImage) -> SingleRow:
        """The whole image's vectors, as an index holds or would hold them."""
        if stored := self.stored(image):
            return SingleRow(self.stored_vectors(stored), stored.size)
        return SingleRow(self.extracted_vectors(Frame(image.picture(whole=True).pixels)), image.size)

    def stored(self, image: QueryImage) -> StoredImage | None:
        """Where to read the image's vectors, unless they are to be computed from its pixels."""
        # A model's output varies a little with its runtime and the processor, yet an image must match itself at 0.
        if not image.is_indexed and not self._runs_model:
            return None
        if image.stored and all(map(image.stored.segment.has, self.families.values())):
            return image.stored
        if image.is_indexed:
            raise RegionseekError(f"{image.name} lacks some of this method's vectors; run regionseek ingest")
        return None

    def stored_vectors(self, stored: StoredImage) -> dict[str, np.ndarray]:
        """By family, (slots, dimensions)."""
        return {
            name: np.concatenate([stored.segment.vectors(family, scope)[stored.row] for scope in family.scopes])
            for name, family in self.families.items()
        }

    def extracted_vectors(self, frame: Frame) -> dict[str, np.ndarray]:
        return {name: family.extract(frame) for name, family in self.families.items()}
