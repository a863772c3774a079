"""Pairs of near miniatures, from a forest of random projection trees (Dasgupta and Freund).

Every split is at the median, so no leaf grows however many images look alike, and the work is n log n.
"""

import numpy as np

# One tree parts a copy from its original about one time in ten.
TREES = 8
LEAF_ROWS = 64
CHUNK_ROWS = 8192


def near_pairs(miniatures: np.ndarray, radius: float) -> np.ndarray:
    """(pairs, 2): rows with the nearest earlier row of a leaf that they share, if that is within `radius`."""
    count = len(miniatures)
    depth = ((count - 1) // LEAF_ROWS).bit_length()
    random = np.random.default_rng(0)
    codes = []
    for _ in range(TREES if depth else 1):
        leaves = _leaves(miniatures, depth, random)
        for chunk in np.array_split(leaves, -(-leaves.size // CHUNK_ROWS)):
            later, earlier = _nearest_earlier(miniatures, chunk, radius)
            codes.append(later * count + earlier)
    return np.column_stack(np.divmod(np.unique(np.concatenate(codes)), count))


def _centred(miniatures: np.ndarray) -> np.ndarray:
    # Products of these integers are exact in float32, so every machine finds the same pairs.
    return np.subtract(miniatures, 128, dtype=np.float32)


def _leaves(miniatures: np.ndarray, depth: int, random: np.random.Generator) -> np.ndarray:
    """(2 ** depth, rows of a leaf), each ascending. A few rows are repeated to make all leaves equal."""
    count = len(miniatures)
    # The gap between two images points along the directions in which the collection varies.
    directions = np.subtract(*_centred(miniatures[random.integers(count, size=(2, depth))]))
    chunks = np.array_split(miniatures, -(-count // CHUNK_ROWS))
    projections = np.hstack([directions @ _centred(chunk).T for chunk in chunks])
    tie_breaks = random.permutation(count)
    nodes = np.resize(np.arange(count), (1, -(-count >> depth) << depth))
    for level in projections:
        keys = (level.astype(np.int64) * count + tie_breaks)[nodes]
        half = nodes.shape[1] // 2
        nodes = np.take_along_axis(nodes, keys.argpartition(half, axis=1), axis=1).reshape(-1, half)
    return np.sort(nodes, axis=1)


def _nearest_earlier(miniatures: np.ndarray, leaves: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    vectors = _centred(miniatures[leaves])
    products = vectors @ vectors.transpose(0, 2, 1)
    lengths = products.diagonal(axis1=1, axis2=2)
    squared = lengths[:, :, None] + lengths[:, None, :] - 2 * products
    squared[leaves[:, :, None] <= leaves[:, None, :]] = np.inf
    near = squared.min(axis=2) <= radius**2
    return leaves[near], np.take_along_axis(leaves, squared.argmin(axis=2), axis=1)[near]
