"""What the pictures show about a query and a match, and the colours they show it in."""

from dataclasses import dataclass, field

import numpy as np

from regionseek.boxes import Box, Outline
from regionseek.search.hits import Answer
from regionseek.search.matchers.base import PointPair, RegionDistance

HIGHLIGHT = "#ffd23f"
# By a term's position in its method; from the palette of Okabe and Ito, which colour-blind readers can tell apart.
TERM_COLORS = ("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9")


@dataclass(frozen=True, kw_only=True)
class ExplainedNumbers:
    query: str
    method: str
    weights: dict[str, float]
    blocks: tuple[int, ...]  # the query's selected blocks; none when matching anywhere
    fallback: bool  # no relevant object was found, so all blocks are used
    whole_images: bool  # the method has no term over blocks
    box: Box | None  # the part of the query that is matched anywhere
    match: str | None = None
    distance: float | None = None
    distances: dict[str, float] = field(default_factory=dict)  # unweighted, by term
    block_distances: dict[str, dict[int, float]] = field(default_factory=dict)  # of terms compared block by block
    regions: list[RegionDistance] = field(default_factory=list)  # the match's, nearest first, if they are compared
    match_box: Box | None = None
    outline: Outline | None = None  # the query's corners in the match, if it passed the check
    matches: int | None = None  # how many points agree
    points: list[PointPair] = field(default_factory=list)  # those that agree, strongest first, checked or not

    @property
    def compared(self) -> str:
        return "whole images" if self.whole_images else compared_text(self.blocks, self.fallback, self.box)


@dataclass(frozen=True, eq=False)
class View:
    """An upright image's size and, unless it is offline, its shrunken pixels and those of the box that matters."""

    width: int
    height: int
    pixels: np.ndarray | None = None
    part: np.ndarray | None = None


def compared_text(blocks: tuple[int, ...], fallback: bool, box: Box | None) -> str:
    if fallback:
        return "all blocks (no relevant object found)"
    if blocks:
        return f"block{'s' * (len(blocks) > 1)} {','.join(map(str, blocks))}"
    return f"box {','.join(map(str, box))} matched anywhere" if box else "matched anywhere"


def why_no_hits(answer: Answer, method: str) -> str:
    if answer.remark:
        return f"No match: {answer.remark}."
    return "No match." if method == "points" else "No image passes the filters."
