"""One query's points against the indexes: votes nominate images, and these are checked, the likeliest first."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from regionseek.catalog.corpus import SegmentView, StoredImage
from regionseek.features.points import FAMILY
from regionseek.features.points.rows import Points, unpack
from regionseek.features.points.views import QueryPoints, unit_size
from regionseek.points import inverted, voting
from regionseek.points.verdict import Verdict, check
from regionseek.store.segment import Segment

INVERTED_INDEX = "points.inverted.faiss"
ROUND = 32  # images
BARREN_ROUNDS = 2  # so many in a row with nothing promising end the search
PROMISING_EVIDENCE = 2.0
MOST_UNCHECKED = 256  # after so many images, only checked matches keep the search going

_indexes: WeakKeyDictionary[Segment, Any] = WeakKeyDictionary()


def inverted_index(segment: Segment) -> Any:
    if segment not in _indexes:
        try:
            _indexes[segment] = inverted.read(segment.derived_buffer(INVERTED_INDEX))
        except RuntimeError:
            segment.distrust(INVERTED_INDEX)
            _indexes[segment] = inverted.read(segment.derived_buffer(INVERTED_INDEX))
    return _indexes[segment]


def points_of(stored: StoredImage) -> Points:
    return unpack(stored.segment.ragged(FAMILY, [stored.row]).rows)


class PointSearch:
    """Images are numbered through the rows of all views in order."""

    def __init__(self, query: QueryPoints, views: Sequence[SegmentView]) -> None:
        self.query = query
        self.views = views
        self.starts = np.cumsum([0, *(len(view.allowed) for view in views)])
        self.allowed = np.concatenate([np.empty(0, bool), *(view.allowed for view in views)])
        self.votes = np.zeros(len(self.allowed))
        self.verdicts: dict[int, Verdict | None] = {}

    def locate(self, image: int) -> tuple[SegmentView, int]:
        position = int(self.starts.searchsorted(image, "right")) - 1
        return self.views[position], image - int(self.starts[position])

    def vote(self, neighbours: int = voting.NEIGHBOURS) -> None:
        segments = [voting.Electorate(inverted_index(view.segment), view.allowed) for view in self.views]
        self.votes = voting.count_votes(self.query, segments, neighbours)

    def check(self, images: Sequence[int]) -> list[Verdict]:
        """The verdicts that there are; each image is looked at once."""
        for image in images:
            if image not in self.verdicts:
                view, row = self.locate(image)
                stored = StoredImage(view.segment, row)
                self.verdicts[image] = check(self.query, points_of(stored), unit_size(*stored.size))
        return [verdict for image in images if (verdict := self.verdicts[image])]

    def check_all(self) -> None:
        self.check(np.flatnonzero(self.allowed).tolist())

    def check_best(self, count: int) -> None:
        self.check(self._by_votes()[:count].tolist())

    def check_while_promising(self, enough: int) -> None:
        """Until nothing more turns up, or there are `enough` checked matches among many."""
        neighbours = voting.NEIGHBOURS
        while True:
            matches = self._check_rounds(enough)
            # So many copies fill the points' lists of neighbours, which may then hide further ones.
            if not neighbours <= matches < enough or neighbours >= np.count_nonzero(self.allowed):
                return
            neighbours = min(4 * matches, voting.MOST_NEIGHBOURS * 8)
            self.vote(neighbours)

    def _check_rounds(self, enough: int) -> int:
        order, barren, matches = self._by_votes(), 0, 0
        for start in range(0, len(order), ROUND):
            verdicts = self.check(order[start : start + ROUND].tolist())
            found = sum(verdict.same for verdict in verdicts)
            matches += found
            early = start + ROUND < MOST_UNCHECKED
            promising = early and any(verdict.evidence >= PROMISING_EVIDENCE for verdict in verdicts)
            barren = 0 if found or promising else barren + 1
            if barren >= BARREN_ROUNDS or (matches >= enough and not early):
                break
        return matches

    def _by_votes(self) -> np.ndarray:
        """The images that have votes, most first, and then some that have none: a small index is checked whole."""
        voted = np.flatnonzero(self.votes)
        others = np.flatnonzero(self.allowed & (self.votes == 0))[:MOST_UNCHECKED]
        return np.concatenate([voted[np.argsort(-self.votes[voted], kind="stable")], others])
