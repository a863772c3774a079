"""A query as the re-ranker sees it: weighted terms, and signed examples with their vectors."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regionseek.boxes import Box
from regionseek.features.family import SLOTS, GridFamily
from regionseek.features.frame import Frame
from regionseek.features.grid import ALL_BLOCKS, FIRST_LARGE_WINDOW, WINDOW_BLOCKS, WINDOWS, nearest_window
from regionseek.features.selection import Thresholds, salient_blocks
from regionseek.search.methods import Term
from regionseek.store.segment import Segment


@dataclass(frozen=True, eq=False)
class Example:
    name: str  # its path, where it has one
    content_id: bytes
    # By family: (slots, dimensions) as stored or, when matching anywhere, what is compared with windows.
    vectors: dict[str, np.ndarray]
    blocks: tuple[int, ...]
    fallback: bool = False  # no relevant object was found, so all blocks are used

    @cached_property
    def path(self) -> bytes:
        return os.fsencode(self.name)

    def compared(self, term: Term) -> tuple[np.ndarray, np.ndarray]:
        """The vectors that a term compares in place, and the slots of its scope that they meet."""
        slots = np.array(self.blocks if term.scope == "blocks" else [1], np.int64) - 1
        return self.vectors[term.family][SLOTS[term.scope]][slots], slots

    def by_windows(self, term: Term) -> Iterator[tuple[np.ndarray, range]]:
        """The vectors that a term compares with windows, each with the windows that it is for."""
        vectors = self.vectors[term.family]
        edges = (0, len(WINDOWS)) if len(vectors) == 1 else (0, FIRST_LARGE_WINDOW, len(WINDOWS))
        return zip(vectors, map(range, edges, edges[1:]), strict=True)


@dataclass(frozen=True, eq=False)
class Query:
    terms: tuple[Term, ...]
    families: Mapping[str, GridFamily]
    examples: tuple[tuple[Example, float], ...]  # with coefficients; the first is the query itself
    anywhere: bool = False


@dataclass(frozen=True)
class Describer:
    """Makes examples for one method and mode."""

    families: Mapping[str, GridFamily]
    anywhere: bool
    blocks: tuple[int, ...] | None
    thresholds: Thresholds

    def from_pixels(self, name: str, content_id: bytes, pixels: np.ndarray) -> Example:
        frame = Frame(pixels)
        if self.anywhere:
            parts = {
                key: family.extract_part(frame) if family.extract_part else family.extract(frame)[:1]
                for key, family in self.families.items()
            }
            return Example(name, content_id, parts, ())
        vectors = {key: family.extract(frame) for key, family in self.families.items()}
        blocks = self.blocks or salient_blocks(frame.mask, self.thresholds)
        return Example(name, content_id, vectors, blocks or ALL_BLOCKS, not blocks)

    def from_row(self, name: str, segment: Segment, row: int, box: Box | None = None) -> Example:
        content_id = segment.column("content_id")[row].tobytes()
        vectors = {
            key: np.concatenate([segment.vectors(family, scope)[row] for scope in family.scopes])
            for key, family in self.families.items()
        }
        if self.anywhere:
            window = nearest_window(box, segment.column("width")[row], segment.column("height")[row]) if box else -1
            parts = {key: _window_vector(self.families[key], values, window) for key, values in vectors.items()}
            return Example(name, content_id, parts, ())
        blocks = self.blocks or segment.selected_blocks(row)
        return Example(name, content_id, vectors, blocks or ALL_BLOCKS, not blocks)


def _window_vector(family: GridFamily, vectors: np.ndarray, window: int) -> np.ndarray:
    total = WINDOW_BLOCKS[window] @ np.subtract(vectors[SLOTS["blocks"]], family.zero, dtype=np.float64)
    scaled = total * (family.scale / max(float(np.linalg.norm(total)), 1)) + family.zero
    return np.rint(scaled).clip(0, 255).astype(np.uint8).reshape(1, -1)
