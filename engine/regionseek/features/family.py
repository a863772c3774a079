"""The kinds of feature that an index stores for each image.

A family is what a method searches by. An attribute is a small fact that is stored in the same way but never ranked by.
Each has a version, which changes whenever its values do, so that ingest computes them again. Its `extract` is a
function of the frame alone, and gives the same values in every process.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from regionseek.features.frame import Frame
from regionseek.features.grid import BLOCKS, BYTE_SCALE

Scope = Literal["whole", "blocks"]
# Where each scope lies in what a grid family extracts, and how many vectors that is.
SLOTS: dict[Scope, slice] = {"whole": slice(0, 1), "blocks": slice(1, 1 + BLOCKS)}
SLOT_COUNT: dict[Scope, int] = {"whole": 1, "blocks": BLOCKS}
VECTOR_FIELD = "vector"  # the field of a ragged family that `zero` and `scale` apply to

Extractor = Callable[[Frame], np.ndarray]


@dataclass(frozen=True)
class FixedFeature:
    """The same number of values for every image, as (slots, dimensions)."""

    name: str
    version: str
    dimensions: int
    extract: Extractor = field(compare=False, repr=False)
    dtype: str = "uint8"
    zero: int = 0  # a stored value v stands for (v - zero) / scale
    scale: float = BYTE_SCALE

    @property
    def scopes(self) -> tuple[Scope, ...]:
        return ("whole",)


@dataclass(frozen=True)
class Attribute(FixedFeature):
    """One row of values that says something about an image."""


@dataclass(frozen=True)
class GridFamily(FixedFeature):
    """A vector of the whole image and then, if the family is local, one of each of the nine blocks."""

    local: bool = False
    sketch_size: int = 0
    # What is matched against windows, if not the whole-image vector: one vector, or two for small and large windows.
    extract_part: Extractor | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        """Refuses what the scorer would get wrong."""
        if self.dtype not in ("uint8", "float32"):
            raise ValueError(f"the family {self.name} must hold uint8 or float32, not {self.dtype}")
        if self.dtype == "float32" and (self.local or self.sketch_size or self.zero or self.scale != 1):
            raise ValueError(f"the family {self.name} holds floats, which cannot be local, sketched, offset or scaled")
        if not 0 <= self.sketch_size <= self.dimensions or self.sketch_size % 4:
            raise ValueError(f"the sketches of the family {self.name} must be a multiple of 4, up to {self.dimensions}")
        if self.extract_part and not self.local:
            raise ValueError(f"the family {self.name} is not local, so it has no windows to match a part against")

    @property
    def scopes(self) -> tuple[Scope, ...]:
        return ("whole", "blocks") if self.local else ("whole",)


@dataclass(frozen=True)
class RaggedFamily:
    """Any number of rows for an image, even none: its regions, say, or its points."""

    name: str
    version: str
    row: np.dtype  # structured, with numeric fields such as "box" or "point", and "vector"
    extract: Extractor = field(compare=False, repr=False)  # gives (n,) rows
    detail_side: int | None = None  # asks for `Frame.detail` with up to so many pixels a side
    zero: int = 0  # a value v of the field "vector" stands for (v - zero) / scale
    scale: float = 1
    boundable: bool = True  # of regions: whether short codes can rule most out, so that they are worth keeping
    # The fields that `export` writes, if not the stored ones: from rows and each one's image size, (n, 2) as width and
    # height. Boxes and points are then in pixels of the upright image.
    exported: Callable[[np.ndarray, np.ndarray], dict[str, np.ndarray]] | None = field(
        default=None, compare=False, repr=False
    )

    def __post_init__(self) -> None:
        if not self.row.names or any(self.row[name].base.kind not in "uif" for name in self.row.names):
            raise ValueError(f"the rows of the family {self.name} must have named fields of numbers")


Family = GridFamily | RaggedFamily
Feature = FixedFeature | RaggedFamily
