"""Compare in place: each of the query's selected blocks with the same block of the other image."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from regionseek import parsing, warmup
from regionseek.catalog.corpus import Corpus
from regionseek.errors import InvalidOption
from regionseek.features.family import SLOTS, GridFamily
from regionseek.features.frame import Frame
from regionseek.features.grid import ALL_BLOCKS
from regionseek.features.selection import PAPER_THRESHOLDS, salient_blocks
from regionseek.search.feedback import as_stored, moved_vector
from regionseek.search.grid import sums
from regionseek.search.grid.comparison import Rows, Scores, Sweep, sweep_by_bounds
from regionseek.search.grid.sieve import Sieve, SiftedTerm
from regionseek.search.matchers.base import PairMatch, Query
from regionseek.search.matchers.grid import ONLY_ROW, GridMatcher
from regionseek.search.methods import Metric, Term, weighted_sum
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.sketch.layouts import Probe
from regionseek.sketch.spaces import Space, SpaceName
from regionseek.store.segment import Segment


@dataclass(frozen=True, eq=False)
class BlockVectors:
    vectors: dict[str, np.ndarray]  # by family: (slots, dimensions), as stored
    blocks: tuple[int, ...]
    fallback: bool = False  # no relevant object was found, so all blocks are used


class BlockMatcher(GridMatcher[BlockVectors]):
    def __init__(self, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> None:
        super().__init__(corpus, terms, options)
        self.uses_blocks = any(term.scope == "blocks" for term in terms)
        if not self.uses_blocks and options.chooses_blocks:
            raise InvalidOption(f"{options.method} compares whole images, so no blocks can be chosen; use regions")
        self._named_blocks = None if self.uses_blocks else ALL_BLOCKS
        if options.blocks is not None:
            self._named_blocks = parsing.parse_blocks(options.blocks)

    def describe(self, image: QueryImage) -> BlockVectors:
        thresholds, blocks = self.options.thresholds, self._named_blocks
        if stored := self.stored(image):
            vectors = self.stored_vectors(stored)
            if blocks is None and thresholds == PAPER_THRESHOLDS:
                blocks = stored.segment.selected_blocks(stored.row)
            elif blocks is None:
                blocks = salient_blocks(Frame(image.picture(whole=True).pixels).mask, thresholds)
        else:
            frame = Frame(image.picture(whole=True).pixels)
            vectors = self.extracted_vectors(frame)
            blocks = blocks or salient_blocks(frame.mask, thresholds)
        return BlockVectors(vectors, blocks or ALL_BLOCKS, fallback=not blocks)

    def compare(self, description: BlockVectors, other: QueryImage) -> PairMatch:
        comparison, row, by_block = self.comparison(Query(description)), self.as_row(other), {}
        for term in self.terms:
            if term.scope == "blocks":
                distances = comparison.block_distances(term, row, ONLY_ROW)[:, 0].tolist()
                by_block[term.label] = dict(zip(description.blocks, distances, strict=True))
        return replace(super().compare(description, other), block_distances=by_block)

    def selected_blocks(self, description: BlockVectors) -> tuple[tuple[int, ...], bool]:
        return description.blocks, description.fallback

    def comparison(self, query: Query[BlockVectors]) -> "BlockComparison":
        if not query.liked and not query.unliked:
            return BlockComparison(self.terms, self.families, query.first)
        liked, vectors = [query.first, *query.liked], {}
        for name, family in self.families.items():
            moved = moved_vector([one.vectors[name] for one in liked], [one.vectors[name] for one in query.unliked])
            vectors[name] = as_stored(moved, family.dtype)
        blocks = tuple(sorted({block for one in liked for block in one.blocks}))
        return BlockComparison(self.terms, self.families, BlockVectors(vectors, blocks))


class BlockComparison:
    anywhere = False
    interpreted_bytes = 300  # its sketches

    def __init__(self, terms: tuple[Term, ...], families: dict[str, GridFamily], query: BlockVectors) -> None:
        self.terms = terms
        self._families = families
        slots_of = {"blocks": np.array(query.blocks, np.int64) - 1, "whole": np.zeros(1, np.int64)}
        self.compared: dict[Term, Probe] = {}
        for term in terms:
            space = SpaceName(term.family, term.scope, squared=term.metric == Metric.FREQUENCY_EUCLIDEAN)
            slots = slots_of[term.scope]
            self.compared[term] = Probe(space, query.vectors[term.family][SLOTS[term.scope]][slots], slots, term.weight)
        self.probes = [probe for probe in self.compared.values() if probe.weight]

    def block_distances(self, term: Term, segment: Rows, rows: np.ndarray) -> np.ndarray:
        """(the term's blocks, rows): Eq. 15 of Arifin et al. A whole-image term has one block."""
        family, (_, vectors, slots, _) = self._families[term.family], self.compared[term]
        stored = segment.vectors(family, term.scope)
        if family.dtype != "uint8":
            gaps = stored[:, 0].take(rows, axis=0).T - vectors.T.astype(np.float64)
            return np.sqrt(reduce(np.add, gaps * gaps))[None]
        totals = sums.gap_sums(stored, rows, slots, vectors, term.metric)
        if term.metric != Metric.FREQUENCY_MANHATTAN:
            np.sqrt(totals, out=totals)
        totals /= family.scale if term.metric == Metric.EUCLIDEAN else family.scale**2
        return totals

    def score(self, segment: Rows, rows: np.ndarray) -> Scores:
        means = []
        for term in self.terms:
            by_block = self.block_distances(term, segment, rows)
            means.append(reduce(np.add, by_block) / len(by_block))
        return Scores(weighted_sum(self.terms, means), np.array(means))

    def sweep(self, segment: Segment) -> Sweep | None:
        """Terms of floats are bounded by 0, as are those with no sketch until their vectors are read."""
        terms = []
        for term, probe in self.compared.items():
            family = self._families[term.family]
            if term.weight and family.dtype == "uint8":
                space = Space(family, term.scope, probe.space.squared)
                sketch = None if term.metric == Metric.FREQUENCY_MANHATTAN else segment.sketch(space)
                terms.append(SiftedTerm(probe, term.metric, family.scale, segment.vectors(family, term.scope), sketch))
        sketched = [(term.sketch, term.probe) for term in terms if term.sketch]
        if terms and warmup.compiling_pays(segment.rows * self.interpreted_bytes):
            return Sieve(terms)

        def fill(start: int, out: np.ndarray) -> None:
            for sketch, probe in sketched:
                sketch.add_distances(probe.vectors, probe.slots, probe.weight, start, out)

        return sweep_by_bounds(fill) if sketched else None
