"""Measure one method on a trial."""

from collections.abc import Callable, Sequence

import numpy as np

from regionseek.evaluation.metrics import QUERY_MEASURES, measure_ranks
from regionseek.evaluation.report import MethodResult
from regionseek.evaluation.trial import Trial
from regionseek.search.methods import weighted_sum
from regionseek.search.searcher import Example, Searcher


def measure(trial: Trial, searcher: Searcher, queries: Sequence[str], advance: Callable[[], None]) -> MethodResult:
    def judge(example: Example, terms: np.ndarray) -> tuple:
        order = trial.gallery.ranking(example, weighted_sum(searcher.terms, terms), searcher.options.exclude_self)
        return measure_ranks(np.flatnonzero(trial.relevant(example.name)[order]) + 1)

    records = np.empty(len(queries), QUERY_MEASURES)
    paths: list[str] = []
    for path, record in trial.each(searcher, queries, judge):
        records[len(paths)] = record
        paths.append(path)
        advance()
    weights = {term.label: term.weight for term in searcher.terms}
    return MethodResult(weights, paths, [trial.labels[path] for path in paths], records[: len(paths)])
