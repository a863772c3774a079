"""A lower bound on a query's whole distance, from the sketches of a segment."""

import numpy as np

from regionseek.features.grid import WINDOWS
from regionseek.search.methods import Metric, Term
from regionseek.search.query import Query
from regionseek.sketch.bounds import Sketch
from regionseek.sketch.encoding import TILE
from regionseek.store.segment import Segment

WINDOW_TILES = 32  # keeps the 36 bounds of each image in the processor's cache


def sketches_for(query: Query, segment: Segment) -> list[tuple[Term, Sketch]] | None:
    """None if some term has no bound here, and the segment must be scanned."""
    found = []
    for term in query.terms:
        if term.weight:
            sketch = segment.sketch(query.families[term.family], term.scope)
            if sketch is None or term.metric != Metric.EUCLIDEAN:
                return None
            found.append((term, sketch))
    return found


def fill_bounds(query: Query, sketches: list[tuple[Term, Sketch]], start: int, out: np.ndarray) -> None:
    """Set `out`, float32 and whole tiles long, to bounds for the rows from `start` on."""
    tiles = out.reshape(-1, TILE)
    tiles[:] = 0
    for example, coefficient in query.examples:
        if not query.anywhere:
            for term, sketch in sketches:
                sketch.add_distances(*example.compared(term), coefficient * term.weight, start, tiles)
            continue
        for first in range(0, len(tiles), WINDOW_TILES):
            run = tiles[first : first + WINDOW_TILES]
            bounds = np.zeros((len(run), len(WINDOWS), TILE), np.float32)
            for term, sketch in sketches:
                for vector, windows in example.by_windows(term):
                    sketch.add_windows(vector, windows, coefficient * term.weight, start + first * TILE, bounds)
            # The nearest window counts, which under a negative coefficient has the largest product.
            run += bounds.min(axis=1) if coefficient > 0 else bounds.max(axis=1)
