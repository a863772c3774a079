"""Examples and counter-examples move the query (Rocchio's rule), so that a search with many costs what one does."""

from collections.abc import Sequence

import numpy as np

# With many examples of both kinds, the query moves this many times their gap away from the counter-examples.
FULL_PUSH = 2.5


def moved_vector(liked: Sequence[np.ndarray], unliked: Sequence[np.ndarray]) -> np.ndarray:
    """float64: the mean of the liked, pushed away from the mean of the unliked; less far where they are few."""
    centre = np.array(liked, np.float64).mean(axis=0)
    if not len(unliked):
        return centre
    push = FULL_PUSH / (1 + 1 / len(liked) + 1 / len(unliked))
    return centre + push * (centre - np.array(unliked, np.float64).mean(axis=0))


def as_stored(vectors: np.ndarray, dtype: str) -> np.ndarray:
    """Rounded as stored vectors are, so that the same exact sums apply."""
    return np.rint(vectors).clip(0, 255).astype(np.uint8) if dtype == "uint8" else vectors.astype(dtype)
