"""A query that is ready to be compared with stored rows: what the exact ranking needs of a matcher on the grid."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from regionseek.features.family import GridFamily, Scope
from regionseek.search.methods import Term
from regionseek.sketch.encoding import TILE
from regionseek.sketch.layouts import Probe
from regionseek.store.segment import Segment


class Scores(NamedTuple):
    """Floats are combined element by element in a fixed order, so a row's distance does not depend on its company."""

    total: np.ndarray  # (rows,)
    terms: np.ndarray  # (terms, rows), unweighted
    boxes: np.ndarray | None = None  # (rows, 4): where the query matches best, if it is matched anywhere

    def take(self, positions: np.ndarray) -> "Scores":
        boxes = None if self.boxes is None else self.boxes[positions]
        return Scores(self.total[positions], self.terms[:, positions], boxes)


class Rows(Protocol):
    """What scoring reads of a segment."""

    def vectors(self, family: GridFamily, scope: Scope) -> np.ndarray: ...

    def column(self, name: str) -> np.ndarray: ...


class Sweep(Protocol):
    def __call__(self, allowed: np.ndarray, start: int, stop: int, limit: float) -> tuple[np.ndarray, np.ndarray]:
        """The allowed rows from `start`, a multiple of TILE, to `stop` whose distance may be within the limit, and a
        lower bound on the distance of each."""


def sweep_by_bounds(fill: Callable[[int, np.ndarray], None]) -> Sweep:
    """`fill` is given a first row and zeros (tiles, TILE), and makes them lower bounds for the rows from there on."""

    def sweep(allowed: np.ndarray, start: int, stop: int, limit: float) -> tuple[np.ndarray, np.ndarray]:
        tiles = np.zeros((-(-(stop - start) // TILE), TILE), np.float32)
        fill(start, tiles)
        bounds = tiles.ravel()[: stop - start]
        within = np.flatnonzero((bounds <= limit) & allowed[start:stop])
        return start + within, bounds[within]

    return sweep


class Comparison(Protocol):
    terms: tuple[Term, ...]
    anywhere: bool
    probes: list[Probe]  # what FAISS is asked
    interpreted_bytes: int  # about what a row costs a search that does without the compiled loops

    def score(self, segment: Rows, rows: np.ndarray) -> Scores:
        """The exact distances."""

    def sweep(self, segment: Segment) -> Sweep | None:
        """None where there is no bound, or none that is worth its cost."""
