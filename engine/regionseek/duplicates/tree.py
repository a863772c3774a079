"""Finds, among many look-alikes, the few that a picture may be a copy of, without comparing it with each.

A comparison that fails says where two pictures differ. That place becomes a fork, which later pictures pass by the
look of a small patch. So 20,000 invoices from one template cost a few comparisons each, not 20,000.
"""

import heapq
from dataclasses import dataclass, field
from itertools import count

import cv2
import numpy as np

from regionseek.duplicates.residuals import Place

PATCH = 24
MARGIN = 4  # of a patch, which blurring spoils
MOST_CANDIDATES = 3
MOST_FORKS = 512
# The other side of a fork is tried too, unless it fits this many times worse.
CLEARLY_WORSE = 2.5
NOISE = 1.0


@dataclass(eq=False)
class Node:
    """A leaf of pictures that no place tells apart, or a fork."""

    ranks: list[int] = field(default_factory=list)
    fork: "Fork | None" = None


@dataclass(frozen=True, eq=False)
class Fork:
    place: Place
    size: tuple[int, int]  # the width and height at which the patches were cut
    patches: tuple[np.ndarray, np.ndarray]
    sides: tuple[Node, Node]

    def misfits(self, pixels: np.ndarray) -> list[float]:
        own, patches = _patch(pixels, self.place, self.size), self.patches
        if (coarser := self.size[0] / pixels.shape[1]) > 1.1:
            patches = tuple(cv2.GaussianBlur(patch, (0, 0), min(coarser / 2, MARGIN)) for patch in patches)
        inner = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
        return [cv2.norm(own[inner], patch[inner], cv2.NORM_L2SQR) / own[inner].size + NOISE for patch in patches]


class Tree:
    def __init__(self) -> None:
        self._root = Node()

    def leaves(self, pixels: np.ndarray) -> list[Node]:
        """The leaves that a picture fits, the best first."""
        found: list[Node] = []
        order = count()
        waiting, forks = [(0.0, next(order), self._root)], 0
        while waiting and len(found) < MOST_CANDIDATES and forks < MOST_FORKS:
            doubt, _, node = heapq.heappop(waiting)
            if node.fork is None:
                found.append(node)
                continue
            forks += 1
            misfits = node.fork.misfits(pixels)
            for misfit, side in zip(misfits, node.fork.sides, strict=True):
                if (worse := misfit / min(misfits)) < CLEARLY_WORSE:
                    heapq.heappush(waiting, (doubt + worse - 1, -next(order), side))
        return found


def split(leaf: Node, held: np.ndarray, rank: int, pixels: np.ndarray, place: Place) -> None:
    """Part a new picture from the one that a leaf holds, by a place where they differ."""
    size = pixels.shape[1], pixels.shape[0]
    patches = _patch(held, place, size), _patch(pixels, place, size)
    leaf.fork, leaf.ranks = Fork(place, size, patches, (Node(leaf.ranks), Node([rank]))), []


def _patch(pixels: np.ndarray, place: Place, size: tuple[int, int]) -> np.ndarray:
    """The pixels around a place, as they would be in the picture at `size`."""
    left, top = (round(share * side) - PATCH // 2 for share, side in zip(place, size, strict=True))
    # A larger picture is sampled finely and then averaged.
    fineness = min(8, max(1, round(pixels.shape[1] / size[0])))
    across, down = pixels.shape[1] / size[0] / fineness, pixels.shape[0] / size[1] / fineness
    to_source = np.array(
        [[across, 0, (left * fineness + 0.5) * across - 0.5], [0, down, (top * fineness + 0.5) * down - 0.5]]
    )
    flags, side = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, PATCH * fineness
    # OpenCV cannot warp from an image with a side over 32,767, so it gets only the part that it needs.
    x, y = np.clip(to_source[:, 2], 0, (pixels.shape[1] - 1, pixels.shape[0] - 1)).astype(int)
    part = pixels[y : y + int(side * down) + 3, x : x + int(side * across) + 3]
    to_source[:, 2] -= x, y
    patch = cv2.warpAffine(part, to_source, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(patch, (PATCH, PATCH), interpolation=cv2.INTER_AREA)
