"""The fixed map from the model's tokens to the family's vectors. tools/fit-objects made its file.

It takes away what all regions share, and evens out the axes, so that the kind of place counts for less than the thing.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from regionseek.models.base import unit

DIMENSIONS = 256
FILE = files(__package__) / "whitening.npz"


def whitened(tokens: np.ndarray) -> np.ndarray:
    """float32 (..., 256) of length 1, from tokens or sums of tokens (..., 384)."""
    centre, axes = _constants()
    return unit((unit(tokens) - centre) @ axes)


@cache
def _constants() -> tuple[np.ndarray, np.ndarray]:
    with FILE.open("rb") as file, np.load(file) as stored:
        return stored["centre"].astype(np.float32), stored["axes"].astype(np.float32)
