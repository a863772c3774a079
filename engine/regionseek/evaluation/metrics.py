"""Measures of one ranking, from the ranks at which its relevant images stand."""

import numpy as np

CUTOFFS = (5, 10, 15, 20)
WEIGHTED_DEPTH = 100
RECALL_STEPS = 10
RECALL_LEVELS = tuple(step / RECALL_STEPS for step in range(RECALL_STEPS + 1))
# A match at rank r adds 1/k to every P@k from k = r on, so this is its part in the mean of P@1 to P@100.
WORTH_OF_RANK = np.cumsum(1 / np.arange(WEIGHTED_DEPTH, 0, -1))[::-1] / WEIGHTED_DEPTH

QUERY_MEASURES = np.dtype(
    [
        ("precision", np.float64, len(CUTOFFS)),
        ("weighted_precision", np.float64),
        ("average_precision", np.float64),
        ("curve", np.float64, len(RECALL_LEVELS)),
    ]
)


def measure_ranks(ranks: np.ndarray) -> tuple[np.ndarray, float, float, np.ndarray]:
    """A record of QUERY_MEASURES from the ascending ranks, counted from 1, of all relevant images.

    Weighted precision is Eq. 5 of Jayanthi and Lakshmi. Places beyond the end of a short ranking count as misses.
    """
    precision = ranks.searchsorted(CUTOFFS, "right") / CUTOFFS
    weighted = WORTH_OF_RANK[ranks[ranks <= WEIGHTED_DEPTH] - 1].sum()
    at_matches = np.arange(1, len(ranks) + 1) / ranks
    best_from_here = np.maximum.accumulate(at_matches[::-1])[::-1]
    # In whole numbers, because 3 * 0.1 is more than 3 / 10.
    matches_needed = -(-np.arange(RECALL_STEPS + 1) * len(ranks) // RECALL_STEPS)
    return precision, weighted, at_matches.mean(), best_from_here[np.maximum(matches_needed, 1) - 1]
