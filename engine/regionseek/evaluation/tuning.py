"""Fit a method's weights to half of the queries, and judge them on the other half."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from regionseek.errors import InvalidOption
from regionseek.evaluation.gallery import total_distances
from regionseek.evaluation.measuring import measure
from regionseek.evaluation.metrics import WEIGHTED_DEPTH, WORTH_OF_RANK
from regionseek.evaluation.report import Tuning
from regionseek.evaluation.task import Scan, Task
from regionseek.search.searcher import Searcher

MOST_FITTED = 1000  # queries; a handful of weights needs no more
NEAREST_BY_TERM = 2 * WEIGHTED_DEPTH
FACTORS = (8, 3, 1.7, 1.25)  # by which a weight is scaled, from coarse to fine
LEAST_GAIN = 1e-4
REVIVED_WEIGHT = 0.05  # no factor would move a weight of 0
DECIMALS = 4
FAR = 1e30  # pads shortlists; infinity would not survive a weight of 0


def split_queries(task: Task, seed: int) -> tuple[list[str], list[str]]:
    """Those to fit to and those held out. Each class is halved, and copies of a file stay together."""
    groups = task.by_content(task.queries)
    if len(groups) < 2:
        raise InvalidOption("--tune needs at least two different queries: one to fit to and one to judge by")
    random = np.random.default_rng(seed)
    by_class = sorted((groups[at] for at in random.permutation(len(groups))), key=lambda group: task.labels[group[0]])
    fitted = random.permutation(np.arange(0, len(groups), 2))[:MOST_FITTED]
    return [by_class[at][0] for at in fitted], [path for group in by_class[1::2] for path in group]


def tune(
    task: Task, searcher: Searcher, fitted: list[str], held_out: list[str], count_done: Callable[[int], None]
) -> Tuning:
    distances, relevant = _shortlists(task, searcher, fitted, count_done)
    best = _ascend(
        lambda weights: _weighted_precision(weights, distances, relevant),
        np.array([term.weight for term in searcher.terms], np.float64),
    )
    weights = {term.label: round(float(weight), DECIMALS) for term, weight in zip(searcher.terms, best, strict=True)}
    tuned = Searcher(searcher.corpus.snapshots, replace(searcher.options, weights=weights))
    before, after = (measure(task, each, held_out, count_done).overall for each in (searcher, tuned))
    return Tuning(weights, len(relevant), before, after)


def _shortlists(
    task: Task, searcher: Searcher, queries: list[str], count_done: Callable[[int], None]
) -> tuple[np.ndarray, np.ndarray]:
    """Distances (terms, queries, places) and relevance (queries, places) of the files near by any term or by all."""

    def shortlist(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
        total = total_distances(searcher, scan.term_distances)
        depth = min(NEAREST_BY_TERM, len(total))
        near = np.unique(np.argpartition(np.vstack([scan.term_distances, total]), depth - 1)[:, :depth])
        near = near[np.isfinite(total[near])]
        return scan.term_distances[:, near], np.isin(near, task.relevant(task.labels[scan.paths[0]], scan.content_id))

    lists = []
    for found in task.map_scans(searcher, queries, shortlist):
        lists.append(found)
        count_done(1)
    places = max(WEIGHTED_DEPTH, *(len(matches) for _, matches in lists))
    distances = np.full((len(searcher.terms), len(lists), places), FAR, np.float32)
    relevant = np.zeros((len(lists), places), bool)
    for query, (terms, matches) in enumerate(lists):
        distances[:, query, : len(matches)], relevant[query, : len(matches)] = terms, matches
    return distances, relevant


def _weighted_precision(weights: np.ndarray, distances: np.ndarray, relevant: np.ndarray) -> float:
    order = np.argsort(np.tensordot(weights.astype(np.float32), distances, 1))[:, :WEIGHTED_DEPTH]
    return float(np.take_along_axis(relevant, order, axis=1).mean(axis=0) @ WORTH_OF_RANK)


def _ascend(quality: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
    """Coordinate ascent over weights that sum to 1. Steps multiply, since terms may differ in scale."""
    weights = start / start.sum()
    best = quality(weights)
    for factor in FACTORS:
        improved = True
        while improved:
            improved = False
            for term, step in product(range(len(weights)), (factor, 1 / factor)):
                tried = weights.copy()
                tried[term] = (tried[term] or REVIVED_WEIGHT) * step
                tried /= tried.sum()
                if (reached := quality(tried)) > best + LEAST_GAIN:
                    weights, best, improved = tried, reached, True
    return weights
