"""Whether two contents are copies of one picture. Gaps are in grey levels of their miniatures.

People delete what is called a copy, so a pair with too little detail to tell is not one.
"""

from functools import partial

import numpy as np

from regionseek.duplicates.contents import Contents
from regionseek.features.miniature import DIMENSIONS, LUMA_SIDE

# No pair that is further apart than this is worth a closer look.
RADIUS = 8 * DIMENSIONS**0.5
ASPECT_SLACK = 0.01
TONE_GAP = 7
CHROMA_GAP = 3
# What compression and rounding do to a typical cell, and to the worst.
TYPICAL_NOISE = 1.0
WORST_NOISE = 3.5
# Resampling moves edges a little, which changes a cell by a share of its contrast with its neighbours.
# Two shots from one camera have the same size, and so get far less of this allowance.
RESIZED_DRIFT = 0.04
SAME_SIZE_DRIFT = 0.005
WORST_OVER_TYPICAL_DRIFT = 4
LEAST_DETAIL = 1.0
UNSHARED_DETAIL = 0.55
CHUNK_PAIRS = 4096


def are_copies(contents: Contents, pairs: np.ndarray) -> np.ndarray:
    """One boolean for each of (pairs, 2) ranks."""
    chunks = np.array_split(pairs, 1 + len(pairs) // CHUNK_PAIRS)
    return np.concatenate([_are_copies(contents, chunk.T) for chunk in chunks])


def _are_copies(contents: Contents, pairs: np.ndarray) -> np.ndarray:
    width, height, taken = contents.width[pairs], contents.height[pairs], contents.taken[pairs]
    miniatures = contents.miniatures[pairs].astype(np.float32)
    luma = miniatures[..., : LUMA_SIDE**2].reshape(*pairs.shape, LUMA_SIDE, LUMA_SIDE)
    chroma = miniatures[..., LUMA_SIDE**2 :]
    same_size = (width[0] == width[1]) & (height[0] == height[1])
    rounding = 1 / np.minimum(width, height).min(axis=0)
    # Screenshots can differ by one word, and PNG adds no noise that would excuse a gap.
    must_be_equal = same_size & contents.png[pairs].all(axis=0)
    return (
        (np.abs(np.subtract(*np.log(width / height))) <= ASPECT_SLACK + rounding)
        & (np.isnat(taken).any(axis=0) | (taken[0] == taken[1]))
        & (~must_be_equal | (miniatures[0] == miniatures[1]).all(axis=1))
        & (np.square(chroma[0] - chroma[1]).mean(axis=1) <= CHROMA_GAP**2)
        & _cells_agree(luma, np.where(same_size, SAME_SIZE_DRIFT, RESIZED_DRIFT))
        & _detail_agrees(luma)
    )


def _cells_agree(luma: np.ndarray, drift: np.ndarray) -> np.ndarray:
    gaps, levels = luma[0] - luma[1], luma.mean(axis=0)
    tone = _tone_change(gaps, levels)
    gaps = np.abs(gaps - tone)
    allowance = drift[:, None, None] * _contrast(levels)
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


def _detail_agrees(luma: np.ndarray) -> np.ndarray:
    """Differences along both axes cancel margins, lines of text and gradients, and leave what is an image's own."""
    detail = np.diff(np.diff(luma, axis=2), axis=3)
    shared = np.abs(detail.mean(axis=0)).mean(axis=(1, 2))
    unshared = np.abs(detail[0] - detail[1]).mean(axis=(1, 2))
    return (shared >= LEAST_DETAIL) & (unshared <= UNSHARED_DETAIL * shared)
