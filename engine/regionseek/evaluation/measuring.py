"""Measure one method on a task."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from regionseek.evaluation.gallery import ranks_of_files, total_distances
from regionseek.evaluation.measures import MethodResult
from regionseek.evaluation.metrics import measure_promotions, measure_ranks
from regionseek.evaluation.task import Scan, Task
from regionseek.search.searcher import Searcher


def measure(task: Task, searcher: Searcher, queries: Sequence[str], count_done: Callable[[int], None]) -> MethodResult:
    records: dict[str, np.ndarray] = {}
    for measured in task.map_scans(searcher, queries, lambda scan: _measure_scan(task, searcher, scan)):
        records |= measured
        count_done(len(measured))
    paths = [path for path in queries if path in records]
    labels = [task.labels[path] for path in paths]
    return MethodResult(searcher.weights, paths, labels, np.array([records[path] for path in paths]))


def _measure_scan(task: Task, searcher: Searcher, scan: Scan) -> dict[str, np.ndarray]:
    """By path. The rankings of copies differ only in which of them comes first among equals: each itself."""
    distances = total_distances(searcher, scan.term_distances)
    listed = {
        path: number
        for path in scan.paths
        if (number := task.gallery.number_of(path)) is not None and np.isfinite(distances[number])
    }
    first = listed.get(scan.paths[0])
    ranks, first_among_equals = ranks_of_files(distances, first), 0.0
    if len(listed) > 1:
        ranks, first_among_equals = ranks_of_files(distances, None), float(ranks[first])

    by_label = defaultdict(list)
    for path in scan.paths:
        by_label[task.labels[path]].append(path)
    records: dict[str, np.ndarray] = {}
    for label, paths in by_label.items():
        relevant_ranks = np.sort(ranks[task.relevant(label, scan.content_id)])
        if len(listed) > 1:
            promoted = relevant_ranks.searchsorted(ranks[[listed[path] for path in paths]])
            records.update(zip(paths, measure_promotions(relevant_ranks, promoted, first_among_equals), strict=True))
        else:
            records.update(dict.fromkeys(paths, measure_ranks(relevant_ranks)))
    return records
