"""The first stage: FAISS nominates the images that are likely to be nearest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regionseek.catalog.corpus import SegmentView
from regionseek.search.grid.comparison import Comparison
from regionseek.sketch.layouts import Layout


class Nominees(NamedTuple):
    """Of one segment."""

    rows: np.ndarray
    estimates: np.ndarray | None  # of their distances; None where the segment has no nominator


def nominate(comparison: Comparison, layout: Layout | None, view: SegmentView, count: int) -> Nominees:
    if layout and (nominator := view.segment.nominator(layout)):
        nominees = Nominees(*nominator.nearest(comparison.probes, view.allowed, count))
        if len(nominees.rows) >= min(count, view.count):  # FAISS returns nothing where all codes score the same
            return nominees
    # Also for a tiny segment, or one whose nominator has yet to be made: the flat indexes of the vectors themselves.
    found = []
    for probe in comparison.probes[: 1 if view.count <= count else None]:
        found.append(view.segment.nearest_rows(probe, comparison.anywhere, view.allowed, count))
    return Nominees(np.unique(np.concatenate(found)), None)


def best_nominees(by_view: Sequence[Nominees], count: int) -> list[np.ndarray]:
    """For each view, its ascending rows among the `count` with the lowest estimates of all, or else all that it has."""
    estimates = np.concatenate([np.empty(0), *(found.estimates for found in by_view if found.estimates is not None)])
    limit = np.partition(estimates, count - 1)[count - 1] if len(estimates) > count else np.inf
    return [
        found.rows if found.estimates is None else np.sort(found.rows[found.estimates <= limit]) for found in by_view
    ]
