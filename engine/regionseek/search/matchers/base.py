"""What every matcher offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from regionseek.boxes import Box, Outline
from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.search.hits import Stats
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage

Description = TypeVar("Description")


@dataclass(frozen=True, eq=False)
class Query(Generic[Description]):
    """The descriptions of the query's own image, of the further examples, and of the counter-examples."""

    first: Description
    liked: Sequence[Description] = ()
    unliked: Sequence[Description] = ()


Search = tuple[Query[Description], Sequence[SegmentView]]  # a query and the rows that it may find


@dataclass(frozen=True)
class Wanted:
    count: int  # of contents; it may be more than there are
    max_distance: float = np.inf


class Match(NamedTuple):
    """A content that may be a hit. A later stage can check it, or tighten its box."""

    view: SegmentView
    row: int
    distance: float
    term_distances: Sequence[float]  # unweighted, in the order of the matcher's terms
    box: Box | None = None
    outline: Outline | None = None
    matches: int | None = None  # how many points agree, if it was checked
    nominated: bool = False  # by FAISS
    probability: float | None = None  # that it shows what the query's words say


class RegionDistance(NamedTuple):
    box: Box
    distance: float


class PointPair(NamedTuple):
    """One spot in both images, as x and y in pixels of each whole upright image."""

    query: tuple[float, float]
    match: tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class PairMatch:
    """A query against one image, which need not be indexed: what `explain` reports."""

    distance: float
    term_distances: Sequence[float]
    box: Box | None = None
    outline: Outline | None = None
    matches: int | None = None
    points: Sequence[PointPair] = ()  # those that agree, strongest first
    block_distances: dict[str, dict[int, float]] = field(default_factory=dict)  # of terms compared block by block
    regions: Sequence[RegionDistance] = ()  # all of the image's, nearest first, if regions are compared


class Matcher(ABC, Generic[Description]):
    """One way to compare images, made for one corpus and one set of options. Threads may share it.

    Its constructor refuses options that it cannot honour, and asks the corpus for the families that it needs.
    """

    most_together = 1  # queries that `rank_together` answers sooner at once than one by one

    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        self.corpus = corpus
        self.terms = terms
        self.options = options

    @abstractmethod
    def describe(self, image: QueryImage) -> Description:
        """What this matcher compares of a query or an example."""

    @abstractmethod
    def rank(
        self, query: Query[Description], views: Sequence[SegmentView], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[Match]:
        """The nearest allowed rows, in any order: those wanted, and all that tie with the last. More do no harm.

        Honours `exhaustive` and `candidates`. Unless `parallel`, the caller is keeping the other cores busy.
        """

    @abstractmethod
    def compare(self, description: Description, other: QueryImage) -> PairMatch:
        """What `rank` would make of this one image."""

    def scan(self, query: Query[Description], views: Sequence[SegmentView]) -> np.ndarray:
        """(terms, allowed rows of all views in order): unweighted distances, and inf for rows that are never hits."""
        rows = {view: np.flatnonzero(view.allowed) for view in views}
        starts = np.cumsum([0, *map(len, rows.values())])
        start_of = dict(zip(views, starts, strict=False))
        distances = np.full((len(self.terms), starts[-1]), np.inf)
        for match in self.rank(query, views, Wanted(int(starts[-1])), Stats(), parallel=False):
            distances[:, start_of[match.view] + rows[match.view].searchsorted(match.row)] = match.term_distances
        return distances

    def rank_together(
        self, searches: Sequence[Search[Description]], wanted: Wanted, stats: Stats, parallel: bool
    ) -> list[list[Match]]:
        """What `rank` gives for each."""
        return [self.rank(query, views, wanted, stats, parallel) for query, views in searches]

    def selected_blocks(self, description: Description) -> tuple[tuple[int, ...], bool]:
        """The blocks that are compared in place, if any, and whether they are all nine for want of an object."""
        return (), False

    def notes(self) -> list[str]:
        """What the user should know about how the options are taken."""
        return []

    def remark(self, description: Description) -> str | None:
        """What the user should know about this query, such as that it has too little detail."""
        return None
