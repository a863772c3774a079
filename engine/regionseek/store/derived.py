"""The table of derived files: what makes searches fast, and can always be made again from a segment's Parquet data.

Writers make those that a segment lacks, and drop those that have left the table or changed their version. A reader
that finds one missing or damaged makes it in memory, or does without.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from regionseek.features.family import SLOT_COUNT, VECTOR_FIELD, Family, GridFamily, RaggedFamily, Scope
from regionseek.points import inverted
from regionseek.regions import codes, dimensions_of, holds_boundable_regions, signs
from regionseek.sketch.encoding import encode
from regionseek.sketch.layouts import LAYOUTS, Layout
from regionseek.sketch.rounding import write_nominator
from regionseek.sketch.spaces import Space, sketch_kind
from regionseek.store import flat_index
from regionseek.store.segment_data import SegmentData
from regionseek.threads import one_blas_thread

NOMINATED_ROWS = 256  # a smaller segment nominates from the flat indexes of its vectors
SKETCHED_ROWS = 1024  # a smaller segment is scanned about as fast as it is bounded
SAMPLED_IMAGES = 512


class Derived(NamedTuple):
    kind: str  # the file's role is "<family>.<kind>"; the kind ends in its extension, which is not "parquet"
    made_from: Callable[[Family], bool]  # each family that passes gets a file
    version: str  # changes whenever the file's content does
    write: Callable[..., object]  # called with the segment's data, the family and a binary file
    least_rows: int = 0  # a smaller segment gets no file
    also_needs: tuple[str, ...] = ()  # further families that `write` reads


def named(name: str) -> Callable[[Family], bool]:
    return lambda family: family.name == name


def with_scope(scope: Scope) -> Callable[[Family], bool]:
    return lambda family: isinstance(family, GridFamily) and scope in family.scopes


def sketched(scope: Scope, squared: bool) -> Callable[[Family], bool]:
    return lambda family: isinstance(family, GridFamily) and Space(family, scope, squared).sketch_size > 0


def _read_vectors(scope: Scope, segment: SegmentData, family: GridFamily, out: np.ndarray) -> None:
    vectors, row = out.reshape(segment.rows, -1, family.dimensions), 0
    for chunk in segment.stored_chunks(family, np.arange(segment.rows), scope):
        vectors[row : row + len(chunk)] = chunk
        row += len(chunk)


def _write_flat_index(scope: Scope, segment: SegmentData, family: GridFamily, file: BinaryIO) -> None:
    index, vectors = flat_index.new_index(family, segment.rows * SLOT_COUNT[scope])
    _read_vectors(scope, segment, family, vectors)
    flat_index.write_index(index, file)


# Nominators are made from sketches, which are kept for as long as their segment is being worked on.
_encoded: WeakKeyDictionary[SegmentData, dict[Space, np.ndarray]] = WeakKeyDictionary()


def _sketches(segment: SegmentData, space: Space) -> np.ndarray:
    encoded = _encoded.setdefault(segment, {})
    if space not in encoded:
        vectors = np.empty((segment.rows, space.slots, space.family.dimensions), space.family.dtype)
        _read_vectors(space.scope, segment, space.family, vectors)
        with one_blas_thread:
            encoded[space] = encode(space, vectors)
    return encoded[space]


def _sketch_line(scope: Scope, squared: bool) -> Derived:
    def write(segment: SegmentData, family: GridFamily, file: BinaryIO) -> None:
        file.write(_sketches(segment, Space(family, scope, squared)).reshape(1).view(np.uint8).data)

    return Derived(sketch_kind(scope, squared), sketched(scope, squared), "1", write, SKETCHED_ROWS)


def _nominator_line(layout: Layout) -> Derived:
    def write(segment: SegmentData, _: Family, file: BinaryIO) -> None:
        sketches = {space: _sketches(segment, space) for space in layout.spaces(segment.families)}
        write_nominator(layout, sketches, segment.rows, file)

    first, *others = (field.space.family for field in layout.fields)
    return Derived(layout.kind, named(first), "1", write, NOMINATED_ROWS, also_needs=tuple(others))


def _write_inverted_index(segment: SegmentData, family: RaggedFamily, file: BinaryIO) -> None:
    batches = ((chunk.rows, chunk.counts) for chunk in segment.ragged_chunks(family))
    with one_blas_thread:
        inverted.write(batches, segment.rows, file)


def _region_vectors(segment: SegmentData, family: RaggedFamily) -> Iterator[np.ndarray]:
    return (chunk.rows[VECTOR_FIELD] for chunk in segment.ragged_chunks(family))


def _write_region_signs(segment: SegmentData, family: RaggedFamily, file: BinaryIO) -> None:
    signs.write(_region_vectors(segment, family), dimensions_of(family), file)


def _write_region_codes(segment: SegmentData, family: RaggedFamily, file: BinaryIO) -> None:
    sample = segment.ragged(family, np.arange(0, segment.rows, 1 + segment.rows // SAMPLED_IMAGES))
    with one_blas_thread:
        codes.write(sample.rows[VECTOR_FIELD], _region_vectors(segment, family), file)


DERIVED = [
    Derived("whole.faiss", with_scope("whole"), "1", partial(_write_flat_index, "whole")),
    Derived("blocks.faiss", with_scope("blocks"), "1", partial(_write_flat_index, "blocks")),
    *(_sketch_line(scope, squared) for scope in SLOT_COUNT for squared in (False, True)),
    *map(_nominator_line, LAYOUTS),
    Derived("inverted.faiss", named("points"), "1", _write_inverted_index),
    Derived("signs.faiss", holds_boundable_regions, "2", _write_region_signs),
    Derived("codes", holds_boundable_regions, "1", _write_region_codes),
]


class Derivation(NamedTuple):
    """One line of the table, for one family."""

    derived: Derived
    family: Family

    def write(self, segment: SegmentData, file: BinaryIO) -> None:
        self.derived.write(segment, self.family, file)


def derivations(segment: SegmentData) -> dict[str, Derivation]:
    """By role, all that can be derived from a segment, whatever its size."""
    return {
        f"{family.name}.{derived.kind}": Derivation(derived, family)
        for family in segment.families.values()
        for derived in DERIVED
        if derived.made_from(family) and all(name in segment.families for name in derived.also_needs)
    }
