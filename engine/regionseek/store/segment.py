"""One segment, opened for reading: a fixed list of contents and their vectors."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from regionseek.errors import IndexDamaged
from regionseek.features.families import SLOT_COUNT, Family, Scope, families
from regionseek.sketch.bounds import Sketch
from regionseek.sketch.encoding import layout
from regionseek.store import flat_index
from regionseek.store.manifest import SegmentEntry
from regionseek.store.mapped import MappedFile, as_bytes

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
    ]
)


def derived_role(family: Family, scope: Scope, kind: str) -> str:
    return f"{family.name}.{scope}.{kind}"


class Segment:
    def __init__(self, folder: Path, entry: SegmentEntry) -> None:
        self.entry = entry
        self.rows = entry.rows
        self.parquet = {role: MappedFile(folder, stored) for role, stored in entry.parquet.items()}
        self.derived = {role: MappedFile(folder, stored) for role, stored in entry.derived.items()}
        self._columns: dict[str, np.ndarray] = {}
        self._vectors: dict[tuple[str, Scope], np.ndarray] = {}
        self._sketches: dict[tuple[str, Scope], Sketch | None] = {}

    def has(self, family: Family) -> bool:
        return self.entry.versions.get(family.name) == family.version

    def column(self, name: str) -> np.ndarray:
        """A column of the image list; content ids come as uint8 (rows, 16)."""
        if name not in self._columns:
            values = self.parquet[IMAGES].read([name])[name]
            self._columns[name] = as_bytes(values) if name == "content_id" else values.to_numpy()
        return self._columns[name]

    def hex_ids(self, rows: np.ndarray) -> list[str]:
        return [content_id.tobytes().hex() for content_id in self.column("content_id")[rows]]

    def rows_of(self, content_id: bytes) -> np.ndarray:
        halves, wanted = self.column("content_id").view("<u8"), np.frombuffer(content_id, "<u8")
        rows = np.flatnonzero(halves[:, 0] == wanted[0])
        return rows[halves[rows, 1] == wanted[1]]

    def stored_chunks(self, family: Family, rows: np.ndarray, scope: Scope | None = None) -> Iterator[np.ndarray]:
        """The vectors of ascending rows from Parquet, a row group at a time, as (rows, slots, dimensions)."""
        file = self.parquet[family.name]
        cuts = np.searchsorted(rows, file.group_starts)
        for group in np.flatnonzero(np.diff(cuts)):
            table = file.read([scope] if scope else family.scopes, int(group))
            picked = rows[cuts[group] : cuts[group + 1]] - file.group_starts[group]
            values = np.hstack([as_bytes(column)[picked] for column in table.columns])
            yield values.view(family.dtype).reshape(len(picked), -1, family.dimensions)

    def stored(self, family: Family, rows: np.ndarray, scope: Scope | None = None) -> np.ndarray:
        return np.concatenate(list(self.stored_chunks(family, rows, scope)))

    @cached_property
    def _selection(self) -> np.ndarray:
        family = families()["selection"]
        if not self.has(family):
            raise IndexDamaged("the selected blocks of some images are not stored; run regionseek ingest")
        return self.stored(family, np.arange(self.rows))[:, 0]

    def selected_blocks(self, row: int) -> tuple[int, ...]:
        """Empty where the image has no relevant object."""
        return tuple((np.flatnonzero(self._selection[row]) + 1).tolist())

    def _derived(self, family: Family, scope: Scope, kind: str) -> pa.Buffer | None:
        file = self.derived.get(derived_role(family, scope, kind))
        return file.buffer if file is not None and file.trusted else None

    def vectors(self, family: Family, scope: Scope) -> np.ndarray:
        """All vectors as (rows, slots, dimensions): mapped from the FAISS file, or else read from Parquet."""
        key = family.name, scope
        if key not in self._vectors:
            buffer = self._derived(family, scope, "faiss")
            if buffer is None:
                self._vectors[key] = self.stored(family, np.arange(self.rows), scope)
            else:
                self._vectors[key] = flat_index.stored_vectors(buffer, family, self.rows, SLOT_COUNT[scope])
        return self._vectors[key]

    def nominate(
        self, family: Family, scope: Scope, query: np.ndarray, count: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances of the `count` vectors that FAISS finds nearest, among the first len(allowed) rows."""
        buffer, slots = self._derived(family, scope, "faiss"), SLOT_COUNT[scope]
        if buffer is None:
            buffer = flat_index.in_memory(family, self.vectors(family, scope)[: len(allowed)])
        try:
            positions, distances = flat_index.nearest(buffer, query, count, np.repeat(allowed, slots))
        except RuntimeError as error:
            raise self.derived[derived_role(family, scope, "faiss")].damage() from error
        return positions // slots, distances

    def sketch(self, family: Family, scope: Scope) -> Sketch | None:
        key = family.name, scope
        if key not in self._sketches:
            buffer, sketch = self._derived(family, scope, "sketch"), None
            if buffer is not None and buffer.size == (record := layout(family, self.rows, SLOT_COUNT[scope])).itemsize:
                sketch = Sketch(family, np.frombuffer(buffer, record).reshape(()))
            self._sketches[key] = sketch
        return self._sketches[key]
