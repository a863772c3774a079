"""Which pairs of pictures are worth checking: each one's best points look for their likes in the inverted indexes.

Every picture asks, so a part finds its whole, and a photo finds the screenshot that shows it.
"""

import numpy as np

from regionseek.duplicates.contents import Contents
from regionseek.features.points import FAMILY, coding, rows
from regionseek.points import inverted
from regionseek.search.point_search import inverted_index

ASKING_POINTS = 32
SCANNED = 4000  # a point's lists are read until about so many points, of all segments, have been seen
NEIGHBOURS = 8
MOST_BITS = 14  # of 64, in which a neighbour may differ
LEAST_VOTERS = 3
LEAST_WEIGHT = 16
NOMINEES = 4
TURN_BINS, OCTAVES_A_BIN, SCALE_BINS = 6, 1.2, 16


class StoredPoints:
    """The points of the contents, by rank."""

    def __init__(self, contents: Contents) -> None:
        self._views = contents.views
        self._homes = np.empty((len(contents.miniatures), 2), np.int64)  # a view, and a row in it
        self._ranks_by_row = []
        for number, (view, ranks) in enumerate(zip(contents.views, contents.ranks, strict=True)):
            allowed = np.flatnonzero(view.allowed)
            self._homes[ranks, 0], self._homes[ranks, 1] = number, allowed
            # One more than the rows, for the -1 that stands for no neighbour.
            self._ranks_by_row.append(by_row := np.full(view.segment.rows + 1, -1))
            by_row[allowed] = ranks
        self._indexes = [inverted_index(view.segment) for view in contents.views]
        self._point_count = max(1, sum(index.ntotal for index in self._indexes))

    def of(self, rank: int) -> np.ndarray:
        """Stored rows, the best first."""
        view, row = self._homes[rank]
        return self._views[view].segment.ragged(FAMILY, [row]).rows

    def nominate(self, ranks: np.ndarray) -> np.ndarray:
        """(pairs, 3): one of these ranks, another, and the weight of the votes that agree on a turn and a scale."""
        best = [self.of(rank)[:ASKING_POINTS] for rank in ranks.tolist()]
        askers = np.tile(np.repeat(ranks, list(map(len, best))), 2)
        if not len(askers):
            return np.empty((0, 3), np.int64)
        points = rows.unpack(np.concatenate(best))
        descriptors = np.concatenate([points.descriptors, coding.mirrored(points.descriptors)])
        frames = np.concatenate([points.frame, points.frame.conj()])
        probes, votes = inverted.Probes(descriptors), []
        for index, ranks_by_row in zip(self._indexes, self._ranks_by_row, strict=True):
            bits, ids = inverted.nearest(index, probes, NEIGHBOURS, SCANNED * index.ntotal // self._point_count)
            others = ranks_by_row[np.clip(ids["image"], -1, len(ranks_by_row) - 1)]
            near = (bits <= MOST_BITS) & (others >= 0) & (others != askers[:, None])
            voters = np.nonzero(near)[0]
            turns = rows.frames(ids["scale"][near], ids["angle"][near]) / frames[voters]
            votes.append((voters, others[near], MOST_BITS + 1 - bits[near], turns))
        voters, others, weights, turns = map(np.concatenate, zip(*votes, strict=True))
        # A point that is like many of one image, as in a pattern, has one vote there.
        once = np.unique(voters * len(self._homes) + others, return_index=True)[1]
        pairs = (askers[voters] * len(self._homes) + others)[once]
        pairs, weights = _agreeing(pairs, voters[once] >= len(points), turns[once], weights[once])
        return _best_of_each(np.column_stack([*np.divmod(pairs, len(self._homes)), weights]))


def _agreeing(
    pairs: np.ndarray, mirrored: np.ndarray, turns: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that have enough votes in one bin of mirroring, turn and scale, and the weight of their best bin."""
    distinct, pair_numbers = np.unique(pairs, return_inverse=True)
    best = np.zeros(len(distinct), np.int64)
    for shift in (0.5, 0):
        angle = np.floor(np.angle(turns) * TURN_BINS / (2 * np.pi) + shift).astype(int) % TURN_BINS
        scale = np.floor(np.log2(np.abs(turns)) / OCTAVES_A_BIN + shift).astype(int) % SCALE_BINS
        shape = len(distinct), 2, TURN_BINS, SCALE_BINS
        places = np.ravel_multi_index((pair_numbers, mirrored.astype(int), angle, scale), shape)
        bins, members, counts = np.unique(places, return_inverse=True, return_counts=True)
        sums = np.bincount(members, weights).astype(np.int64) * (counts >= LEAST_VOTERS)
        np.maximum.at(best, bins // (2 * TURN_BINS * SCALE_BINS), sums)
    return distinct[best >= LEAST_WEIGHT], best[best >= LEAST_WEIGHT]


def _best_of_each(nominations: np.ndarray) -> np.ndarray:
    ordered = nominations[np.lexsort([-nominations[:, 2], nominations[:, 0]])]
    return ordered[np.arange(len(ordered)) - ordered[:, 0].searchsorted(ordered[:, 0]) < NOMINEES]
