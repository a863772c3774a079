"""Which contents are worth opening together. Miniatures only nominate; gaps are in their grey levels."""

from collections import defaultdict
from functools import partial

import numpy as np

from regionseek.duplicates.contents import Contents
from regionseek.duplicates.neighbours import near_pairs
from regionseek.features.miniature import DIMENSIONS, LUMA_SIDE

# No pair that is further apart than this is worth a closer look.
RADIUS = 8 * DIMENSIONS**0.5
ASPECT_SLACK = 0.01
TONE_GAP = 7
CHROMA_GAP = 3
# What compression and rounding do to a typical cell, and to the worst.
TYPICAL_NOISE = 1.5
WORST_NOISE = 5
# Resampling moves edges a little, which changes a cell by a share of its contrast with its neighbours.
DRIFT = 0.04
WORST_OVER_TYPICAL_DRIFT = 4
CHUNK_PAIRS = 4096


def crowds(contents: Contents) -> list[list[int]]:
    """Ascending ranks that look alike, directly or through others; and alone, each content with several files."""
    # The shape is one more coordinate, or a blank page's nearest could be any blank image.
    shape = np.clip(128 + 60 * np.log(contents.width / contents.height), 0, 255).astype(np.uint8)
    pairs = near_pairs(np.column_stack([contents.miniatures, shape]), RADIUS)
    chunks = np.array_split(pairs, 1 + len(pairs) // CHUNK_PAIRS)
    pairs = pairs[np.concatenate([_look_alike(contents, chunk.T) for chunk in chunks])]
    return connected(pairs, np.flatnonzero(contents.file_counts > 1))


def connected(pairs: np.ndarray, singles: np.ndarray) -> list[list[int]]:
    """The connected components of a graph, each ascending. `singles` are nodes that may have no edge."""
    parents = {node: node for node in np.union1d(pairs, singles).tolist()}

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for one, other in pairs.tolist():
        parents[root(one)] = root(other)
    components = defaultdict(list)
    for node in parents:
        components[root(node)].append(node)
    return list(components.values())


def same_shape(width: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Whether two sizes, along the first axis, have one aspect ratio but for rounding."""
    rounding = 1 / np.minimum(width, height).min(axis=0)
    return np.abs(np.subtract(*np.log(width / height))) <= ASPECT_SLACK + rounding


def _look_alike(contents: Contents, pairs: np.ndarray) -> np.ndarray:
    miniatures = contents.miniatures[pairs].astype(np.float32)
    luma = miniatures[..., : LUMA_SIDE**2].reshape(*pairs.shape, LUMA_SIDE, LUMA_SIDE)
    chroma = miniatures[..., LUMA_SIDE**2 :]
    return (
        same_shape(contents.width[pairs], contents.height[pairs])
        & (np.square(chroma[0] - chroma[1]).mean(axis=1) <= CHROMA_GAP**2)
        & _cells_agree(luma)
    )


def _cells_agree(luma: np.ndarray) -> np.ndarray:
    gaps, levels = luma[0] - luma[1], luma.mean(axis=0)
    tone = _tone_change(gaps, levels)
    gaps = np.abs(gaps - tone)
    allowance = DRIFT * _contrast(levels)
    return (
        (np.abs(tone) <= TONE_GAP).all(axis=(1, 2))
        & (np.square(gaps / (TYPICAL_NOISE + allowance)).mean(axis=(1, 2)) <= 1)
        & (gaps <= WORST_NOISE + WORST_OVER_TYPICAL_DRIFT * allowance).all(axis=(1, 2))
    )


def _tone_change(gaps: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The gaps as a straight line over the grey levels. Ringing that is clipped at white makes text darker."""
    mean = partial(np.mean, axis=(1, 2), keepdims=True)
    centred = levels - mean(levels)
    return mean(gaps) + centred * mean(gaps * centred) / (mean(centred * centred) + 1)


def _contrast(luma: np.ndarray) -> np.ndarray:
    """The range of grey levels in the 3x3 cells around each cell."""
    padded = np.pad(luma, ((0, 0), (1, 1), (1, 1)), "edge")
    around = [padded[:, y : y + LUMA_SIDE, x : x + LUMA_SIDE] for y in range(3) for x in range(3)]
    return np.ptp(around, axis=0)
