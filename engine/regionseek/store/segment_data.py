"""What a segment's Parquet files hold: a fixed list of contents, and their features."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from regionseek.errors import IndexDamaged
from regionseek.features.attributes import SELECTION
from regionseek.features.family import Attribute, Family, Feature, FixedFeature, RaggedFamily, Scope
from regionseek.store.manifest import FIRST_DECODER, SegmentEntry
from regionseek.store.mapped import MappedFile, as_bytes
from regionseek.store.ragged import InPlace, Ragged, RaggedFile

IMAGES = "images"
IMAGE_SCHEMA = pa.schema(
    [
        ("content_number", pa.int64()),
        ("content_id", pa.binary(16)),
        ("bytes", pa.int64()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("format", pa.string()),
        ("taken", pa.timestamp("ms")),
        ("decoder", pa.int32()),
    ]
)


class SegmentData:
    def __init__(self, folder: Path, entry: SegmentEntry, families: Mapping[str, Family]) -> None:
        self.entry = entry
        self.rows = entry.rows
        self.families = {name: family for name, family in families.items() if self.has(family)}
        self.parquet = {role: MappedFile(folder, stored) for role, stored in entry.parquet.items()}
        self._columns: dict[str, np.ndarray] = {}
        self._ragged_files: dict[str, RaggedFile] = {}

    def has(self, feature: Feature) -> bool:
        return self.entry.versions.get(feature.name) == feature.version

    def images(self, columns: Sequence[str] = IMAGE_SCHEMA.names) -> pa.Table:
        return self.parquet[IMAGES].read_as(IMAGE_SCHEMA, columns, {"decoder": FIRST_DECODER})

    def column(self, name: str) -> np.ndarray:
        """A column of the image list; content ids come as uint8 (rows, 16)."""
        if name not in self._columns:
            values = self.images([name])[name]
            self._columns[name] = as_bytes(values) if name == "content_id" else values.to_numpy()
        return self._columns[name]

    def hex_ids(self, rows: np.ndarray) -> list[str]:
        return [content_id.tobytes().hex() for content_id in self.column("content_id")[rows]]

    def rows_of(self, content_id: bytes) -> np.ndarray:
        halves, wanted = self.column("content_id").view("<u8"), np.frombuffer(content_id, "<u8")
        rows = np.flatnonzero(halves[:, 0] == wanted[0])
        return rows[halves[rows, 1] == wanted[1]]

    def rows_among(self, content_ids: Sequence[bytes]) -> np.ndarray:
        """The rows of any of these contents. One pass over the ids, with nothing sorted for a few."""
        ids, wanted = self.column("content_id"), set(content_ids)
        rows = np.flatnonzero(np.isin(ids.view("<u8")[:, 0], np.frombuffer(b"".join(wanted), "<u8")[::2]))
        return rows[np.array([ids[row].tobytes() in wanted for row in rows], bool)]

    def stored_chunks(
        self, feature: FixedFeature, rows: np.ndarray, scope: Scope | None = None
    ) -> Iterator[np.ndarray]:
        """The values of ascending rows from Parquet, a row group at a time, as (rows, slots, dimensions)."""
        file = self.parquet[feature.name]
        for group, picked in file.groups_of(rows):
            table = file.read([scope] if scope else feature.scopes, group)
            values = np.hstack([as_bytes(column)[picked] for column in table.columns])
            yield values.view(feature.dtype).reshape(len(picked), -1, feature.dimensions)

    def stored(self, feature: FixedFeature, rows: np.ndarray, scope: Scope | None = None) -> np.ndarray:
        return np.concatenate(list(self.stored_chunks(feature, rows, scope)))

    def attribute(self, attribute: Attribute, rows: np.ndarray) -> np.ndarray:
        """(rows, dimensions), of ascending rows."""
        if not self.has(attribute):
            raise IndexDamaged(f"the {attribute.name} of some images is not stored; run regionseek ingest")
        return self.stored(attribute, rows)[:, 0]

    @cached_property
    def _selection(self) -> np.ndarray:
        return self.attribute(SELECTION, np.arange(self.rows))

    def selected_blocks(self, row: int) -> tuple[int, ...]:
        """Empty where the image has no relevant object."""
        return tuple((np.flatnonzero(self._selection[row]) + 1).tolist())

    def ragged(self, family: RaggedFamily, images: Sequence[int] | np.ndarray | None = None) -> Ragged:
        """A copy of the rows of some images, in the order given, or of all. It costs only what it copies."""
        chosen = np.arange(self.rows) if images is None else np.asarray(images, np.int64)
        return self._ragged_file(family).take(chosen)

    def ragged_starts(self, family: RaggedFamily) -> np.ndarray:
        """`ragged(family).starts`, without the rows."""
        return self._ragged_file(family).starts

    def ragged_in_place(self, family: RaggedFamily) -> InPlace:
        return self._ragged_file(family).in_place()

    def ragged_chunks(self, family: RaggedFamily, images: np.ndarray | None = None) -> Iterator[Ragged]:
        """The rows of ascending images, or of all, a few hundred images at a time and checked against checksums."""
        chosen = np.arange(self.rows) if images is None else images
        for group, picked in self.parquet[family.name].groups_of(chosen):
            chunk = self._ragged_file(family).read_group(group)
            yield chunk if np.array_equal(picked, np.arange(chunk.images)) else chunk.take(picked)

    def _ragged_file(self, family: RaggedFamily) -> RaggedFile:
        if family.name not in self._ragged_files:
            self._ragged_files[family.name] = RaggedFile(self.parquet[family.name], family.row)
        return self._ragged_files[family.name]

    def chunks(self, feature: Feature, rows: np.ndarray) -> Iterator[np.ndarray] | Iterator[Ragged]:
        """Any feature of ascending rows, as `write_segment` takes it."""
        if isinstance(feature, RaggedFamily):
            return self.ragged_chunks(feature, rows)
        return self.stored_chunks(feature, rows)
