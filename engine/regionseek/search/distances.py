"""The re-ranker: exact distances from a query to given rows. Search, evaluation and explanation all use it.

Floats are combined element by element in a fixed order, so a distance does not depend on which rows came with it.
"""

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from regionseek.features.family import GridFamily
from regionseek.search import sums
from regionseek.search.methods import Metric, Term
from regionseek.search.query import Example, Query
from regionseek.store.segment import Segment


class Scores(NamedTuple):
    total: np.ndarray  # (rows,)
    terms: np.ndarray  # (terms, rows), unweighted
    windows: np.ndarray  # (rows,): where the query matches best, or -1 when compared in place


def _add(arrays: Iterable[np.ndarray]) -> np.ndarray:
    return reduce(np.add, arrays)


def block_distances(example: Example, term: Term, family: GridFamily, segment: Segment, rows: np.ndarray) -> np.ndarray:
    """(the term's blocks, rows): Eq. 15 of Arifin et al. A whole-image term has one block."""
    vectors, slots = example.compared(term)
    stored = segment.vectors(family, term.scope)
    if family.dtype != "uint8":
        gaps = stored[:, 0].take(rows, axis=0).T - vectors.T.astype(np.float64)
        return np.sqrt(_add(gaps * gaps))[None]
    totals = sums.gap_sums(stored, rows, slots, vectors, term.metric)
    if term.metric != Metric.FREQUENCY_MANHATTAN:
        np.sqrt(totals, out=totals)
    totals /= family.scale if term.metric == Metric.EUCLIDEAN else family.scale**2
    return totals


def window_distances(
    example: Example, term: Term, family: GridFamily, segment: Segment, rows: np.ndarray
) -> np.ndarray:
    """(rows, 36): between the example and each window's sum of blocks, both scaled to length 1."""
    stored = segment.vectors(family, "blocks")
    *with_query, squared = sums.window_products(stored, rows, family.zero, example.vectors[term.family])
    lengths = np.sqrt(np.maximum(squared, 1))
    cosines = np.empty_like(lengths)
    for dots, (vector, windows) in zip(with_query, example.by_windows(term), strict=True):
        length = np.sqrt(max(np.square(vector.astype(np.int64) - family.zero).sum(), 1))
        columns = slice(windows.start, windows.stop)
        cosines[:, columns] = dots[:, columns] / length
    cosines /= lengths
    return np.sqrt(np.maximum(2 - 2 * cosines, 0))


def _example_terms(query: Query, example: Example, segment: Segment, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if query.anywhere:
        terms = [window_distances(example, term, query.families[term.family], segment, rows) for term in query.terms]
        best = weighted_sum(query.terms, terms).argmin(axis=1)
        return np.array([distances[np.arange(len(rows)), best] for distances in terms]), best
    terms = [block_distances(example, term, query.families[term.family], segment, rows) for term in query.terms]
    return np.array([_add(blocks) / len(blocks) for blocks in terms]), np.full(len(rows), -1)


def weighted_sum(terms: Iterable[Term], distances: Iterable[np.ndarray]) -> np.ndarray:
    """Eq. 17 of Arifin et al."""
    return _add(term.weight * distance for term, distance in zip(terms, distances, strict=True))


def score(query: Query, segment: Segment, rows: np.ndarray) -> Scores:
    (first, share), *others = query.examples
    terms, windows = _example_terms(query, first, segment, rows)
    if others:
        terms *= share
        for example, coefficient in others:
            terms += coefficient * _example_terms(query, example, segment, rows)[0]
    return Scores(weighted_sum(query.terms, terms), terms, windows)
