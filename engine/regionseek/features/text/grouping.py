"""Puts patches that mean the same into groups, wherever they lie."""

import numpy as np

NEIGHBOUR_SHARE = 0.06


def blurred(values: np.ndarray, share: float) -> np.ndarray:
    """(side, side, ...): each place takes this share from each of its neighbours, along both axes in turn."""
    for _ in range(2):
        padded = np.concatenate([values[:1], values, values[-1:]])
        values = ((1 - 2 * share) * values + share * (padded[:-2] + padded[2:])).swapaxes(0, 1)
    return values


def group_masks(vectors: np.ndarray, groups: int) -> np.ndarray:
    """bool (groups, n) from n unit vectors, by average linkage (Sokal and Michener, 1958).

    Unlike Ward's rule, it leaves a single patch alone if that is like no other, so a small thing keeps its own vector.
    """
    count = len(vectors)
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -np.inf)
    sizes, group_of = np.ones(count, np.float32), np.arange(count)
    for _ in range(count - groups):
        kept, gone = divmod(int(likeness.argmax()), count)
        merged = (sizes[kept] * likeness[kept] + sizes[gone] * likeness[gone]) / (sizes[kept] + sizes[gone])
        likeness[kept] = likeness[:, kept] = merged
        likeness[gone] = likeness[:, gone] = -np.inf
        sizes[kept] += sizes[gone]
        group_of[group_of == gone] = kept
    return group_of == np.unique(group_of)[:, None]
