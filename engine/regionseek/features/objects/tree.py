"""Merges neighbouring patches into a tree of regions. Importing this loads Numba."""

import numpy as np
from numba import boolean, float32, int64

from regionseek.compiling import compiled

# Ward's rule has this power at 1, and then gives regions of like size. Less leaves small, distinct things alone longer.
SIZE_POWER = 0.55


def region_masks(patches: np.ndarray, side: int, leaves: int) -> np.ndarray:
    """bool (2 * leaves - 1, patches) from float32 (side * side, dimensions).

    The two neighbouring regions with the nearest means are merged, again and again (Ward, 1963). The result has the
    regions at the moment when `leaves` are left, and then each further merge, ending with the whole image.
    """
    numbers = np.arange(side * side, dtype=np.int64).reshape(side, side)
    across = np.stack([numbers[:, :-1], numbers[:, 1:]], axis=-1).reshape(-1, 2)
    down = np.stack([numbers[:-1], numbers[1:]], axis=-1).reshape(-1, 2)
    return _merge(patches @ patches.T, np.concatenate([across, down]), leaves)


@compiled(float32(float32[:, ::1], float32[::1], int64, int64))
def _cost(products: np.ndarray, sizes: np.ndarray, one: int, other: int) -> float:
    squared_gap = products[one, one] + products[other, other] - 2 * products[one, other]
    return squared_gap * (sizes[one] * sizes[other] / (sizes[one] + sizes[other])) ** SIZE_POWER


@compiled(boolean[:, ::1](float32[:, ::1], int64[:, ::1], int64))
def _merge(products: np.ndarray, borders: np.ndarray, leaves: int) -> np.ndarray:
    """`products` holds the dot products of the regions' means, and `borders` the pairs that touch. Both are used up."""
    count = len(products)
    sizes, region_of = np.ones(count, np.float32), np.arange(count)
    costs = np.array([_cost(products, sizes, one, other) for one, other in borders])
    masks = np.zeros((2 * leaves - 1, count), np.bool_)
    for remaining in range(count, 1, -1):
        if remaining == leaves:
            for leaf, number in enumerate(np.flatnonzero(sizes)):
                masks[leaf] = region_of == number

        kept, gone = borders[costs.argmin()]
        share = sizes[gone] / (sizes[kept] + sizes[gone])
        # The merged mean lies between the two, and so do its products: first its row, then its column.
        for region in range(count):
            products[kept, region] += share * (products[gone, region] - products[kept, region])
        for region in range(count):
            products[region, kept] += share * (products[region, gone] - products[region, kept])
            if region_of[region] == gone:
                region_of[region] = kept
        sizes[kept] += sizes[gone]
        sizes[gone] = 0

        for border in range(len(borders)):
            one, other = borders[border, 0], borders[border, 1]
            one, other = (kept if one == gone else one), (kept if other == gone else other)
            if one == kept or other == kept:
                borders[border, 0], borders[border, 1] = one, other
                costs[border] = np.inf if one == other else _cost(products, sizes, one, other)

        if remaining <= leaves:
            masks[2 * leaves - remaining] = region_of == kept
    return masks
