"""Turn what workers have described into a segment."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from regionseek.features.family import Feature, RaggedFamily
from regionseek.imaging import DECODER_VERSION
from regionseek.ingest.worker import Described
from regionseek.store.building import write_segment
from regionseek.store.manifest import SegmentEntry
from regionseek.store.ragged import Ragged
from regionseek.store.segment import Segment
from regionseek.store.segment_data import IMAGE_SCHEMA
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import Writer


class DescribedContent(NamedTuple):
    number: int
    size: int
    described: Described

    @property
    def computed(self) -> dict[str, bytes]:
        return self.described.vectors or {}


class StoredRows(NamedTuple):
    """Where one segment already holds some of the new segment's contents."""

    segment: Segment
    rows: np.ndarray  # ascending
    positions: np.ndarray  # of the same contents in the new segment


def write_contents(writer: Writer, contents: Sequence[DescribedContent]) -> SegmentEntry:
    """Features that a content already has are copied, so that its new row supersedes the old one whole.

    They count as today's decoder's, since a job on an outdated content checks it first.
    """
    contents = sorted(contents, key=lambda content: content.number)
    snapshot = writer.snapshot
    images = [
        (number, image.content_id, size, image.width, image.height, image.format, image.taken, DECODER_VERSION)
        for number, size, image in contents
    ]
    chunks = {feature: _chunks(snapshot, feature, contents) for feature in snapshot.features.values()}
    return write_segment(writer, pa.table(list(zip(*images, strict=True)), schema=IMAGE_SCHEMA), chunks)


def _stored_rows(snapshot: Snapshot, contents: Sequence[DescribedContent], wanted: list[bool]) -> Iterator[StoredRows]:
    positions = np.flatnonzero(wanted)
    if not len(positions):
        return
    numbers = np.array([contents[position].number for position in positions.tolist()])
    holders = snapshot.segment_of[numbers]
    for holder in np.unique(holders):
        segment = snapshot.segments[holder]
        stored_numbers = segment.column("content_number")
        rows = np.flatnonzero(np.isin(stored_numbers, numbers[holders == holder]))
        yield StoredRows(segment, rows, positions[numbers.searchsorted(stored_numbers[rows])])


def _chunks(
    snapshot: Snapshot, feature: Feature, contents: Sequence[DescribedContent]
) -> Iterator[Ragged | np.ndarray]:
    """A generator, so that only one feature at a time is held twice."""
    values = [content.computed.get(feature.name, b"") for content in contents]
    for old in _stored_rows(snapshot, contents, [feature.name not in content.computed for content in contents]):
        for position, stored in zip(old.positions, _stored_bytes(old, feature), strict=True):
            values[position] = stored
    if isinstance(feature, RaggedFamily):
        yield Ragged.of([np.frombuffer(rows, feature.row) for rows in values], feature.row)
    else:
        yield np.frombuffer(b"".join(values), feature.dtype).reshape(len(values), -1, feature.dimensions)


def _stored_bytes(old: StoredRows, feature: Feature) -> Iterator[bytes]:
    for chunk in old.segment.chunks(feature, old.rows):
        for values in chunk.by_image() if isinstance(chunk, Ragged) else chunk:
            yield values.tobytes()
