"""From a patch's gradient terms to its descriptor, and from that to the 16 bytes that are stored."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

DIMENSIONS = 64
EVEN = DIMENSIONS // 2  # a mirror image keeps the first half of a descriptor, and negates the second
CODE_BYTES = DIMENSIONS // 4
# Lloyd and Max's four levels for a normal value, in standard deviations.
_THRESHOLD, _SMALL, _LARGE = 0.98, 0.453, 1.51
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_VALUES_OF_BYTE = (np.where(_BITS[:, ::2], 1, -1) * np.where(_BITS[:, 1::2], _LARGE, _SMALL)).astype(np.float32)


class Constants(NamedTuple):
    """Made by tools/fit-points. Other values need a new version of the family."""

    mean: np.ndarray  # (terms,)
    projection: np.ndarray  # (terms, DIMENSIONS)
    words: np.ndarray  # (2, words, EVEN): centroids of each half of a descriptor


@cache
def constants() -> Constants:
    with files(__package__).joinpath("constants.npz").open("rb") as file, np.load(file) as arrays:
        return Constants(**{name: arrays[name].astype(np.float32) for name in Constants._fields})


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + np.float32(1e-12))[:, None]


def project(terms: np.ndarray) -> np.ndarray:
    """Descriptors: unit vectors, float32 (points, DIMENSIONS)."""
    return unit_length((terms - constants().mean) @ constants().projection)


def encode(descriptors: np.ndarray) -> np.ndarray:
    """uint8 (points, CODE_BYTES): for each value its sign, and whether it is large."""
    bits = np.stack([descriptors > 0, np.abs(descriptors) > _THRESHOLD / np.sqrt(DIMENSIONS)], axis=2)
    return np.packbits(bits.reshape(len(descriptors), 2 * DIMENSIONS), axis=1)


def decode(codes: np.ndarray) -> np.ndarray:
    return unit_length(_VALUES_OF_BYTE.take(codes, axis=0).reshape(len(codes), DIMENSIONS))


def mirrored(descriptors: np.ndarray) -> np.ndarray:
    return np.concatenate([descriptors[:, :EVEN], -descriptors[:, EVEN:]], axis=1)
