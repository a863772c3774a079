"""The table of nominators: flat 4-bit FAISS indexes, in which one inner product estimates a block-aligned distance.

A row holds an image's sketches in several families side by side, rounded to a few levels an axis. Each 4-bit column
stands for (x, y, x² + y²), where x and y are one or two axes. A query that has (2 w qx, 2 w qy, -w) there scores minus
w times its squared distance, up to a constant; and it is zero on the blocks that it does not select.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from regionseek.sketch.spaces import Space, SpaceName

COLUMN_WIDTH = 3


class Field(NamedTuple):
    """How each vector of a space is coded: its widest axes a column each, the next two a column, the rest in one."""

    space: SpaceName
    fine_axes: int
    paired_columns: int

    @property
    def columns(self) -> int:
        return self.fine_axes + self.paired_columns + 1

    @property
    def coded_axes(self) -> int:
        return self.fine_axes + 2 * self.paired_columns


class Layout(NamedTuple):
    name: str
    fields: tuple[Field, ...]
    row_a_block: bool = False  # for matching anywhere; else a row is an image

    @property
    def kind(self) -> str:
        """How the name of its file ends. It starts with the first field's family."""
        return f"{self.name}.nominator.faiss"

    def spaces(self, families: Mapping[str, Any]) -> list[Space]:
        return [Space(families[name], scope, squared) for (name, scope, squared), _, _ in self.fields]


_COLOR, _TEXTURE = Field(SpaceName("color", "blocks"), 0, 11), Field(SpaceName("texture", "blocks"), 3, 2)
LAYOUTS = (
    Layout(
        "regions",
        (
            _COLOR,
            _TEXTURE,
            Field(SpaceName("shape", "whole"), 7, 8),
            Field(SpaceName("color", "whole"), 0, 11),
            Field(SpaceName("texture", "whole"), 3, 2),
        ),
    ),
    Layout(
        "srob", (Field(SpaceName("texture", "blocks", True), 3, 2), Field(SpaceName("channels", "blocks", True), 1, 4))
    ),
    Layout("bands", (Field(SpaceName("bands", "whole"), 0, 15), Field(SpaceName("bands", "whole", True), 0, 15))),
    Layout("neural", (Field(SpaceName("neural", "whole"), 0, 47), Field(SpaceName("neural", "blocks"), 0, 15))),
    Layout("windows", (_COLOR, _TEXTURE), row_a_block=True),
    Layout("neural_windows", (Field(SpaceName("neural", "blocks"), 0, 23),), row_a_block=True),
)


class Probe(NamedTuple):
    """One term of a query."""

    space: SpaceName
    vectors: np.ndarray  # as stored, (n, dimensions)
    slots: np.ndarray  # (n,)
    weight: float


def best_layout(probes: Sequence[Probe], row_a_block: bool) -> Layout | None:
    """The one that covers most of the query's weight, if any does."""

    def covered(layout: Layout) -> float:
        spaces = [field.space for field in layout.fields]
        return sum(probe.weight for probe in probes if probe.space in spaces)

    best = max((layout for layout in LAYOUTS if layout.row_a_block == row_a_block), key=covered)
    return best if covered(best) else None


def fit_type(space: Space) -> np.dtype:
    """What a query needs to know of a field. The file is the FAISS index and then one of these for each field."""
    size = space.sketch_size
    return np.dtype(
        [
            ("axes", "<f4", (space.family.dimensions, size - 1)),  # the sketch's, widest first
            ("centre", "<f4", (size,)),
            ("spread", "<f4"),  # a vector's typical distance from the centre
        ]
    )
