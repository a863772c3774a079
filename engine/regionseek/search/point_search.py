"""One query's points against the indexes: votes nominate images, and these are checked, the likeliest first."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from regionseek.catalog.corpus import SegmentView, StoredImage
from regionseek.features.points import FAMILY
from regionseek.features.points.rows import Points, unpack
from regionseek.features.points.views import QueryPoints, unit_size
from regionseek.points import expansion, inverted, voting
from regionseek.points.verdict import Verdict, check
from regionseek.store.segment import Segment
from regionseek.threads import run_all

INVERTED_INDEX = "points.inverted.faiss"
ROUND = 16  # images
# So many rounds in a row with nothing promising end the search; fewer where only checked matches will be returned.
BARREN_ROUNDS, BARREN_ROUNDS_OF_CHECKED = 3, 2
PROMISING_EVIDENCE = 2.0
MOST_UNCHECKED = 192  # after so many images, only checked matches keep the search going
MOST_COPIES = 2048  # neighbours of a point; this bounds the memory of a vote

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

    def __init__(self, query: QueryPoints, views: Sequence[SegmentView], parallel: bool = False) -> None:
        self.parallel = parallel
        self.query = query
        self.views = views
        self.starts = np.cumsum([0, *(len(view.allowed) for view in views)])
        self.allowed = np.concatenate([np.empty(0, bool), *(view.allowed for view in views)])
        self.votes = np.zeros(len(self.allowed))
        self.verdicts: dict[int, Verdict | None] = {}

    def locate(self, image: int) -> tuple[SegmentView, int]:
        position = int(self.starts.searchsorted(image, "right")) - 1
        return self.views[position], image - int(self.starts[position])

    def stored(self, image: int) -> StoredImage:
        view, row = self.locate(image)
        return StoredImage(view.segment, row)

    def vote(self, neighbours: int = voting.NEIGHBOURS) -> None:
        segments = [voting.SegmentIndex(inverted_index(view.segment), view.allowed) for view in self.views]
        self.votes = voting.count_votes(self.query, segments, neighbours, self.parallel)

    def check(self, images: Sequence[int]) -> list[Verdict]:
        """The verdicts that there are; each image is looked at once."""
        new = [image for image in images if image not in self.verdicts]
        verdicts = run_all([partial(self._verdict, image) for image in new], self.parallel)
        self.verdicts.update(zip(new, verdicts, strict=True))
        return [verdict for image in images if (verdict := self.verdicts[image])]

    def _verdict(self, image: int) -> Verdict | None:
        stored = self.stored(image)
        return check(self.query, points_of(stored), unit_size(*stored.size))

    def check_all(self) -> None:
        self.check(np.flatnonzero(self.allowed).tolist())

    def check_best(self, count: int) -> None:
        """Of those that are not checked yet."""
        self.check(
            list(islice((image for image in self._by_votes(count).tolist() if image not in self.verdicts), count))
        )

    def check_while_promising(self, enough: int, checked_only: bool) -> None:
        """Until nothing more turns up, or there are `enough` checked matches among many."""
        neighbours = voting.NEIGHBOURS
        while True:
            matches = self._check_rounds(enough, checked_only)
            # So many copies fill the points' lists of neighbours, which may then hide further ones.
            if not neighbours <= matches < enough or neighbours >= MOST_COPIES:
                return
            neighbours = min(4 * matches, MOST_COPIES)
            self.vote(neighbours)

    def _check_rounds(self, enough: int, checked_only: bool) -> int:
        order, barren, matches = self._by_votes(), 0, 0
        for start in range(0, len(order), ROUND):
            verdicts = self.check(order[start : start + ROUND].tolist())
            found = sum(verdict.same for verdict in verdicts)
            matches += found
            early = start + ROUND < MOST_UNCHECKED
            promising = early and any(verdict.evidence >= PROMISING_EVIDENCE for verdict in verdicts)
            barren = 0 if found or promising else barren + 1
            patience = BARREN_ROUNDS_OF_CHECKED if checked_only or matches >= enough else BARREN_ROUNDS
            if barren >= patience or (matches >= enough and not early):
                break
        return matches

    def expanded(self) -> "PointSearch | None":
        """A search for what the checked matches show of the query, if they show anything new."""
        checked = [(image, verdict) for image, verdict in self.verdicts.items() if verdict and verdict.same]
        checked.sort(key=lambda match: -match[1].evidence)
        matches = ((points_of(self.stored(image)), verdict.alignment) for image, verdict in checked)
        query = expansion.expanded(self.query, matches)
        if query is None:
            return None
        search = PointSearch(query, self.views, self.parallel)
        search.verdicts = {image: None for image, _ in checked}  # they would only agree with themselves
        return search

    def _by_votes(self, unvoted: int = MOST_UNCHECKED) -> np.ndarray:
        """The images that have votes, most first, and then some that have none."""
        voted = np.flatnonzero(self.votes)
        others = np.flatnonzero(self.allowed & (self.votes == 0))[:unvoted]
        return np.concatenate([voted[np.argsort(-self.votes[voted], kind="stable")], others])
