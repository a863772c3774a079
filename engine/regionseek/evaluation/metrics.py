"""Measures of one ranking, from the ranks at which its relevant images stand."""

import numpy as np

CUTOFFS = (1, 5, 10, 15, 20)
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


def measure_ranks(ranks: np.ndarray) -> np.ndarray:
    """A record of QUERY_MEASURES from the ascending ranks, counted from 1, of all relevant images.

    One that is never a hit has the rank inf. Places beyond the end of a short ranking count as misses.
    Weighted precision is Eq. 5 of Jayanthi and Lakshmi.
    """
    at_matches = _precision_at_matches(ranks)
    record = np.zeros((), QUERY_MEASURES)
    record["precision"] = ranks.searchsorted(CUTOFFS, "right") / CUTOFFS
    record["weighted_precision"] = _worth(ranks).sum()
    record["average_precision"] = at_matches.mean()
    record["curve"] = np.maximum.accumulate(at_matches[::-1])[::-1][_matches_for_recall(len(ranks))]
    return record


def measure_promotions(ranks: np.ndarray, promoted: np.ndarray, new_rank: float) -> np.ndarray:
    """A record for each position in `promoted`: that of `ranks` once this one image has moved up to `new_rank`.

    It takes as long as one `measure_ranks`, where thousands of copies of a file would otherwise each need their own.
    """
    # When image j moves up, the ranks are those of `pushed` up to position j, and stay as they are after it.
    first = ranks.searchsorted(new_rank)
    pushed = np.concatenate([ranks[:first], [new_rank], ranks[first:-1] + 1])

    def summed(of_pushed: np.ndarray, of_ranks: np.ndarray) -> np.ndarray:
        return of_ranks.sum(axis=0) + np.cumsum(of_pushed - of_ranks, axis=0)[promoted]

    at_pushed, at_matches = _precision_at_matches(pushed), _precision_at_matches(ranks)
    records = np.zeros(len(promoted), QUERY_MEASURES)
    records["precision"] = (
        summed(*(np.less_equal.outer(each, CUTOFFS).astype(int) for each in (pushed, ranks))) / CUTOFFS
    )
    records["weighted_precision"] = summed(_worth(pushed), _worth(ranks))
    records["average_precision"] = summed(at_pushed, at_matches) / len(ranks)
    for level, start in enumerate(_matches_for_recall(len(ranks))):
        # Moving up never lowers a precision, so the best of the unmoved ranks can be taken over all of them.
        best_pushed = np.concatenate([np.zeros(start), np.maximum.accumulate(at_pushed[start:])])
        records["curve"][:, level] = np.maximum(best_pushed[promoted], at_matches[start:].max())
    return records


def _precision_at_matches(ranks: np.ndarray) -> np.ndarray:
    return np.arange(1, len(ranks) + 1) / ranks


def _worth(ranks: np.ndarray) -> np.ndarray:
    return np.append(WORTH_OF_RANK, 0)[np.minimum(ranks, WEIGHTED_DEPTH + 1).astype(int) - 1]


def _matches_for_recall(relevant: int) -> np.ndarray:
    """For each recall level, the position of the first match that reaches it."""
    # In whole numbers, because 3 * 0.1 is more than 3 / 10.
    return np.maximum(-(-np.arange(RECALL_STEPS + 1) * relevant // RECALL_STEPS), 1) - 1
