"""SROB's central claim: that blocks are best chosen by their share of the object."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quality_report.markdown import compose, table
from quality_report.pasting import CLASSES, SCENES_A_CLASS, paste_objects
from quality_report.photo_sets import SETS, indexed, photos_of, public_index
from regionseek import Index
from regionseek.features.frame import Frame
from regionseek.features.grid import ALL_BLOCKS
from regionseek.features.selection import block_areas, relevant_objects, salient_blocks
from regionseek.imaging import decode

METHODS = ("srob", "regions")
PROPORTIONAL = "proportional (SROB)"
OLDER_RULES = {f"over {share:.0%} of the block covered": share for share in (0.1, 0.35)}
EVERY_BLOCK = "all blocks"
SMALL_SIDES = (0.2, 0.3)
CENTRAL_PLACES = (0.45, 0.55)
Blocks = tuple[int, ...]


def covered_blocks(mask: np.ndarray, share: float) -> Blocks:
    """The older rule: the blocks of which relevant objects cover more than a share."""
    covered = sum(map(block_areas, relevant_objects(mask))) / block_areas(np.ones_like(mask))
    return tuple(block for block in ALL_BLOCKS if covered[block - 1] > share)


def _choices(photos: list[Path]) -> dict[str, list[Blocks]]:
    choices = defaultdict(list)
    for photo in photos:
        mask = Frame(decode(photo.read_bytes()).pixels).mask
        choices[PROPORTIONAL].append(salient_blocks(mask))
        for rule, share in OLDER_RULES.items():
            choices[rule].append(covered_blocks(mask, share))
        choices[EVERY_BLOCK].append(ALL_BLOCKS)
    return choices


def _precisions(index: Index, photos: list[Path], chosen: list[Blocks]) -> np.ndarray:
    """(methods, photos): P@20 with each photo's own blocks."""
    groups = defaultdict(list)
    for position, blocks in enumerate(chosen):
        groups[blocks or ALL_BLOCKS].append(position)
    precisions = np.empty((len(METHODS), len(photos)))
    for blocks, positions in groups.items():
        queries = [photos[position] for position in positions]
        results = index.evaluate(method=METHODS, queries=queries, blocks=blocks, exclude_self=True).methods
        precisions[:, positions] = [result.records["precision"][:, -1] for result in results.values()]
    return precisions


class Outcome(NamedTuple):
    """One rule on one set. The arrays have a value for each method."""

    title: str
    rule: str
    block_counts: np.ndarray  # by query
    precision: np.ndarray
    gain: np.ndarray  # over the proportional rule
    margin: np.ndarray  # half of the gain's 95% interval

    def row(self) -> list[str]:
        counts = self.block_counts
        figures = [
            f"{value:.3f}" if self.rule == PROPORTIONAL else f"{value:.3f} ({gain:+.3f} ± {margin:.3f})"
            for value, gain, margin in zip(self.precision, self.gain, self.margin, strict=True)
        ]
        return [self.title, self.rule, f"{counts[counts > 0].mean():.1f}", f"{np.mean(counts == 0):.1%}", *figures]


def _outcomes(title: str, index: Index, photos: list[Path], more: dict[str, list[Blocks]]) -> Iterator[Outcome]:
    choices = _choices(photos) | more
    precisions = {rule: _precisions(index, photos, chosen) for rule, chosen in choices.items()}
    for rule, chosen in choices.items():
        gains = precisions[rule] - precisions[PROPORTIONAL]
        margins = 1.96 * gains.std(axis=1, ddof=1) / np.sqrt(len(photos))
        counts = np.array(list(map(len, chosen)))
        yield Outcome(title, rule, counts, precisions[rule].mean(axis=1), gains.mean(axis=1), margins)


def _tally(outcomes: list[Outcome], rules: Collection[str]) -> str:
    gains, margins = np.hstack([(outcome.gain, outcome.margin) for outcome in outcomes if outcome.rule in rules])
    return f"ahead in {np.sum(gains < -margins)} and behind in {np.sum(gains > margins)} of {len(gains)} comparisons"


def section(work: Path) -> str:
    outcomes: list[Outcome] = []
    for title, name in SETS.items():
        outcomes += _outcomes(title, public_index(work, name), photos_of(name), {})
    folder = paste_objects(work / "small-objects", SMALL_SIDES, CENTRAL_PLACES).folder
    scenes = sorted(folder.glob("*/*.jpg"))
    by_hand: dict[str, list[Blocks]] = {"the object's own block, `--blocks 5`": [(5,)] * len(scenes)}
    outcomes += _outcomes("small objects", indexed(work, folder, neural=False), scenes, by_hand)
    return compose(
        "## Does SROB's rule choose better blocks?",
        """The paper's claim is that a block should be chosen by its share of the object, since the older rule, the
        share of the block that is covered, overlooks small objects. It does not compare the two. Here both rules get
        the same relevant objects, and fall back to all blocks where they choose none. The older rule's threshold is
        not in the paper, so two are shown.""",
        f"""The small objects are caltech101 photos of {CLASSES} classes, {SCENES_A_CLASS} each, pasted into Wang scenes
        at {SMALL_SIDES[0]:.0%} to {SMALL_SIDES[1]:.0%} of a side. They lie at the centre, so that comparing in place
        can find them; a scene's class is its object's, and chance is
        {(SCENES_A_CLASS - 1) / (len(scenes) - 1):.3f}.""",
        """Figures are P@20 over all images with the query left out. In brackets is the difference from the
        proportional rule, with its 95% interval over the queries.""",
        table(
            ["set", "rule", "mean blocks", "none chosen", *(f"`{method}`" for method in METHODS)],
            map(Outcome.row, outcomes),
        ),
        f"""Counting only differences outside their intervals, the proportional rule is {_tally(outcomes, OLDER_RULES)}
        with the older rule, and {_tally(outcomes, [EVERY_BLOCK])} with all blocks.""",
    )
