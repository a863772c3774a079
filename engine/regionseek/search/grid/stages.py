"""Find the nearest contents exactly, while scoring few of them.

FAISS nominates candidates, whose exact distances give a threshold. A sweep over the sketches gives every image a lower
bound, and the images whose bound is within the threshold are scored too. No other image can be nearer.

Several queries go through each stage together, so that a piece of the index is read from memory once for all of them.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from regionseek import warmup
from regionseek.catalog.corpus import SegmentView
from regionseek.search.grid.ranking import Ranking
from regionseek.search.hits import Stats
from regionseek.threads import run_all

SWEEP_ROWS = 25_600  # in one task; their sketches fit in a processor's cache
PARALLEL_ROWS = 16_384  # with fewer, waking a thread takes longer than it saves

Result = TypeVar("Result")


def score_candidates(
    rankings: Sequence[Ranking], count: int, views: Sequence[SegmentView], stats: Stats, parallel: bool
) -> None:
    large = sum(view.segment.rows >= PARALLEL_ROWS for view in views) > 1
    with stats.timing("nominate"):
        nominees = _in_step([ranking.nominations(count) for ranking in rankings], parallel and large)
    for ranking, by_view in zip(rankings, nominees, strict=True):
        ranking.score_nominees(by_view, count)


def search(rankings: Sequence[Ranking], views: Sequence[SegmentView], stats: Stats, parallel: bool) -> None:
    """`views` are the segments that all the rankings search, whichever rows each allows."""
    warmup.expect(sum(ranking.interpreted_bytes for ranking in rankings))
    score_candidates(rankings, max(ranking.useful_candidates for ranking in rankings), views, stats, parallel)
    large = sum(view.segment.rows for view in views) >= PARALLEL_ROWS
    step = SWEEP_ROWS if parallel or len(rankings) > 1 else None
    with stats.timing("bound"):
        survivors = _in_step([ranking.sweeps(step) for ranking in rankings], parallel and large)
    for ranking, pieces in zip(rankings, survivors, strict=True):
        ranking.score_survivors(pieces)


def _in_step(by_query: Sequence[Sequence[Callable[[], Result]]], parallel: bool) -> list[list[Result]]:
    """Runs every query's first task, then every query's second, and so on. The results are by query."""
    order = sorted((position, query) for query, tasks in enumerate(by_query) for position in range(len(tasks)))
    outcomes = run_all([by_query[query][position] for position, query in order], parallel)
    results: list[list[Result]] = [[] for _ in by_query]
    for (_, query), outcome in zip(order, outcomes, strict=True):
        results[query].append(outcome)
    return results
