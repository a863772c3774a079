"""A query that is ready to be compared with stored rows: what the exact ranking needs of a matcher."""

from typing import NamedTuple, Protocol

import numpy as np

from regionseek.features.family import GridFamily, Scope
from regionseek.search.methods import Term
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


class Comparison(Protocol):
    terms: tuple[Term, ...]

    def score(self, segment: Rows, rows: np.ndarray) -> Scores:
        """The exact distances."""

    def nominate(self, segment: Segment, allowed: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The allowed rows that FAISS puts nearest, and its estimates of their distances."""

    def is_bounded(self, segment: Segment) -> bool: ...

    def fill_bounds(self, segment: Segment, start: int, out: np.ndarray) -> None: ...
