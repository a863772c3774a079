"""Match anywhere: the query as one vector a family, compared with the 36 rectangular windows of each image's grid."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from regionseek import warmup
from regionseek.features.family import SLOTS, GridFamily
from regionseek.features.frame import Frame
from regionseek.features.grid import FIRST_LARGE_WINDOW, WINDOW_BLOCKS, WINDOWS, nearest_window, window_boxes
from regionseek.search.feedback import as_stored, moved_vector
from regionseek.search.grid import sums
from regionseek.search.grid.comparison import Rows, Scores, Sweep, sweep_by_bounds
from regionseek.search.matchers.base import Query
from regionseek.search.matchers.grid import GridMatcher
from regionseek.search.methods import Term, weighted_sum
from regionseek.search.query_image import QueryImage
from regionseek.sketch.encoding import TILE
from regionseek.sketch.layouts import Probe
from regionseek.sketch.spaces import Space, SpaceName
from regionseek.store.segment import Segment

CACHED_TILES = 16  # keeps the 36 bounds of each image in the processor's cache
WHOLE_WINDOW = len(WINDOWS) - 1

# By family: (1, dimensions), or (2, dimensions) where small windows and large ones each have their own.
PartVectors = dict[str, np.ndarray]


class WindowMatcher(GridMatcher[PartVectors]):
    def describe(self, image: QueryImage) -> PartVectors:
        if image.is_indexed and not image.has_drawn_box:
            window = nearest_window(image.box, *image.size) if image.box else WHOLE_WINDOW
            stored = self.as_row(image).by_family
            return {
                name: _unit_length(family, WINDOW_BLOCKS[window] @ _values(family, stored[name][SLOTS["blocks"]]))[None]
                for name, family in self.families.items()
            }
        frame = Frame(image.picture().pixels)
        return {
            name: family.extract_part(frame) if family.extract_part else family.extract(frame)[:1]
            for name, family in self.families.items()
        }

    def comparison(self, query: Query[PartVectors]) -> "WindowComparison":
        if not query.liked and not query.unliked:
            return WindowComparison(self.terms, self.families, query.first)
        vectors = {}
        for name, family in self.families.items():
            examples = [_values(family, one[name]) for one in (query.first, *query.liked, *query.unliked)]
            alike, liked_count = np.broadcast_arrays(*examples), 1 + len(query.liked)
            vectors[name] = _unit_length(family, moved_vector(alike[:liked_count], alike[liked_count:]))
        return WindowComparison(self.terms, self.families, vectors)


def _values(family: GridFamily, stored: np.ndarray) -> np.ndarray:
    return np.subtract(stored, family.zero, dtype=np.float64)


def _unit_length(family: GridFamily, values: np.ndarray) -> np.ndarray:
    lengths = np.maximum(np.linalg.norm(values, axis=-1, keepdims=True), 1)
    return as_stored(values * (family.scale / lengths) + family.zero, family.dtype)


class WindowComparison:
    anywhere = True
    interpreted_bytes = 5000  # its vectors

    def __init__(self, terms: tuple[Term, ...], families: dict[str, GridFamily], query: PartVectors) -> None:
        self.terms = terms
        self._families = families
        self._query = query
        self.probes = [
            Probe(SpaceName(term.family, "blocks"), query[term.family][:1], np.zeros(1, np.int64), term.weight)
            for term in terms
            if term.weight
        ]

    def _by_windows(self, term: Term) -> Iterator[tuple[np.ndarray, range]]:
        """The vectors that a term compares, each with the windows that it is for."""
        vectors = self._query[term.family]
        edges = (0, len(WINDOWS)) if len(vectors) == 1 else (0, FIRST_LARGE_WINDOW, len(WINDOWS))
        return zip(vectors, map(range, edges, edges[1:]), strict=True)

    def _window_distances(self, term: Term, segment: Rows, rows: np.ndarray) -> np.ndarray:
        """(rows, 36): between the query and each window's sum of blocks, both scaled to length 1."""
        family = self._families[term.family]
        stored = segment.vectors(family, "blocks")
        *with_query, squared = sums.window_products(stored, rows, family.zero, self._query[term.family])
        cosines = np.empty_like(squared)
        for dots, (vector, windows) in zip(with_query, self._by_windows(term), strict=True):
            own_squared = max(np.square(vector.astype(np.int64) - family.zero).sum(), 1)
            columns = slice(windows.start, windows.stop)
            # One root of an exact product, so that parallel vectors are at 0 and not at the root of a rounding error.
            cosines[:, columns] = dots[:, columns] / np.sqrt(np.maximum(squared[:, columns], 1) * own_squared)
        return np.sqrt(np.maximum(2 - 2 * cosines, 0))

    def score(self, segment: Rows, rows: np.ndarray) -> Scores:
        by_window = [self._window_distances(term, segment, rows) for term in self.terms]
        best = weighted_sum(self.terms, by_window).argmin(axis=1)
        terms = np.array([distances[np.arange(len(rows)), best] for distances in by_window])
        boxes = window_boxes(best, segment.column("width")[rows], segment.column("height")[rows])
        return Scores(weighted_sum(self.terms, terms), terms, boxes)

    def sweep(self, segment: Segment) -> Sweep | None:
        """A term with no sketch is bounded by 0."""
        # This sweep is compiled only, and a small index is scanned before Numba has loaded.
        if not warmup.compiling_pays(0):
            return None
        bounded = [
            partial(sketch.add_windows, vector, windows, term.weight)
            for term in self.terms
            if term.weight and (sketch := segment.sketch(Space(self._families[term.family], "blocks")))
            for vector, windows in self._by_windows(term)
        ]

        def fill(start: int, out: np.ndarray) -> None:
            for first in range(0, len(out), CACHED_TILES):
                run = out[first : first + CACHED_TILES]
                by_window = np.zeros((len(run), len(WINDOWS), TILE), np.float32)
                for add_term in bounded:
                    add_term(start + first * TILE, by_window)
                by_window.min(axis=1, out=run)

        return sweep_by_bounds(fill) if bounded else None
