"""The table of feature families."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from regionseek.features import color, miniature, moments, neural, selection, shape, texture
from regionseek.features.frame import Frame
from regionseek.features.grid import ALL_BLOCKS, BLOCKS, BYTE_SCALE
from regionseek.models import DINOV2

Scope = Literal["whole", "blocks"]
# Where each scope lies in what a family extracts, and how many vectors that is.
SLOTS: dict[Scope, slice] = {"whole": slice(0, 1), "blocks": slice(1, 1 + BLOCKS)}
SLOT_COUNT: dict[Scope, int] = {"whole": 1, "blocks": BLOCKS}


@dataclass(frozen=True)
class Family:
    """Turns an image into (slots, dimensions) values: the whole image first, then the blocks if it is local."""

    name: str
    version: str  # changes whenever the values do, so that ingest computes them again
    dimensions: int
    extract: Callable[[Frame], np.ndarray] = field(compare=False, repr=False)
    local: bool = False
    dtype: str = "uint8"
    zero: int = 0  # a stored value v stands for (v - zero) / scale
    scale: float = BYTE_SCALE
    sketch_size: int = 0
    searched: bool = True  # else it needs no FAISS index
    # What is matched against windows, if not the whole-image vector: one vector, or two for small and large windows.
    extract_part: Callable[[Frame], np.ndarray] | None = field(default=None, compare=False, repr=False)

    @property
    def scopes(self) -> tuple[Scope, ...]:
        return ("whole", "blocks") if self.local else ("whole",)


def _selection(frame: Frame) -> np.ndarray:
    blocks = selection.salient_blocks(frame.mask)
    return np.array([[block in blocks for block in ALL_BLOCKS]], np.uint8)


STANDARD_FAMILIES = (
    Family("color", "1", 256, lambda frame: color.joint_histograms(frame.hsv_counts), local=True, sketch_size=32),
    Family(
        "texture",
        "1",
        256,
        lambda frame: texture.pattern_histograms(frame.grey),
        local=True,
        sketch_size=32,
        extract_part=lambda frame: texture.part_histograms(frame.grey),
    ),
    Family("shape", "1", shape.DIMENSIONS, shape.edge_shape, sketch_size=32),
    Family("channels", "1", 48, lambda frame: color.channel_histograms(frame.hsv_counts), local=True),
    Family("moments", "1", 7, lambda frame: moments.hu_moments(frame.grey, frame.mask), dtype="float32", scale=1),
    Family("bands", "1", 768, lambda frame: color.band_histograms(frame.pixels)),
    Family("selection", "1", BLOCKS, _selection, scale=1, searched=False),
    Family("miniature", "1", miniature.DIMENSIONS, lambda frame: miniature.miniature(frame.square), searched=False),
)


def families(neural_size: int | None = None) -> dict[str, Family]:
    """The families of an index, by name."""
    table = list(STANDARD_FAMILIES)
    if neural_size is not None:
        spec = DINOV2.spec(neural_size)
        table.append(
            Family(
                "neural",
                f"1.{neural_size}",
                neural.DIMENSIONS,
                lambda frame: neural.embed(frame, spec),
                local=True,
                zero=neural.ZERO,
                scale=neural.SCALE,
                sketch_size=96,
                extract_part=lambda frame: neural.embed_part(frame, spec),
            )
        )
    return {family.name: family for family in table}


def describe(pixels: np.ndarray, wanted: Iterable[Family]) -> dict[str, np.ndarray]:
    frame = Frame(pixels)
    return {family.name: family.extract(frame) for family in wanted}
