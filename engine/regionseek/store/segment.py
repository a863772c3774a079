"""One segment, opened for searching: its Parquet data, and the files derived from that."""

import io
import logging
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from regionseek.features.family import SLOT_COUNT, Family, GridFamily, Scope
from regionseek.sketch.bounds import Sketch
from regionseek.sketch.encoding import layout
from regionseek.store import flat_index
from regionseek.store.derived import Derivation, derivations
from regionseek.store.manifest import SegmentEntry
from regionseek.store.mapped import MappedFile
from regionseek.store.segment_data import SegmentData

log = logging.getLogger(__name__)


def derived_role(family: Family, scope: Scope, extension: str) -> str:
    return f"{family.name}.{scope}.{extension}"


class Segment(SegmentData):
    def __init__(self, folder: Path, entry: SegmentEntry, families: Mapping[str, Family]) -> None:
        super().__init__(folder, entry, families)
        self.derived = {role: MappedFile(folder, stored) for role, stored in entry.derived.items()}
        self._building = threading.RLock()
        self._built: dict[str, pa.Buffer] = {}
        self._vectors: dict[tuple[str, Scope], np.ndarray] = {}
        self._sketches: dict[tuple[str, Scope], Sketch | None] = {}

    @cached_property
    def derivations(self) -> dict[str, Derivation]:
        return derivations(self)

    def is_current(self, role: str) -> bool:
        """Whether the manifest names a file for this role, of the version in today's table."""
        derivation = self.derivations.get(role)
        stored_version = self.entry.derived_versions.get(role)
        return role in self.derived and derivation is not None and derivation.derived.version == stored_version

    def has_todays_derived_files(self) -> bool:
        due = {role for role, derivation in self.derivations.items() if self.rows >= derivation.derived.least_rows}
        return all(map(self.is_current, due | self.derived.keys()))

    def mapped_buffer(self, role: str) -> pa.Buffer | None:
        """A derived file, or None where it is missing, damaged, unreadable or of another version."""
        return self.derived[role].buffer if self.is_current(role) and self.derived[role].trusted else None

    def derived_buffer(self, role: str) -> pa.Buffer:
        """A derived file or else, made once in memory, what it would hold."""
        if (buffer := self.mapped_buffer(role)) is not None:
            return buffer
        with self._building:
            if role not in self._built:
                log.info("making %s in memory, for %d images", role, self.rows)
                self.derivations[role].write(self, file := io.BytesIO())
                self._built[role] = pa.py_buffer(file.getbuffer())
            return self._built[role]

    def distrust(self, role: str) -> None:
        """For a caller that cannot parse a derived file: from now on it counts as damaged."""
        if role in self.derived:
            self.derived[role].trusted = False

    def vectors(self, family: GridFamily, scope: Scope) -> np.ndarray:
        """All vectors as (rows, slots, dimensions): mapped from the FAISS file, or else read from Parquet."""
        key = family.name, scope
        if key not in self._vectors:
            buffer = self.mapped_buffer(derived_role(family, scope, "faiss"))
            if buffer is None:
                self._vectors[key] = self.stored(family, np.arange(self.rows), scope)
            else:
                self._vectors[key] = flat_index.stored_vectors(buffer, family, self.rows, SLOT_COUNT[scope])
        return self._vectors[key]

    def nominate(
        self, family: GridFamily, scope: Scope, query: np.ndarray, count: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and distances of the `count` vectors that FAISS finds nearest, among the first len(allowed) rows."""
        role, slots = derived_role(family, scope, "faiss"), SLOT_COUNT[scope]
        allowed_vectors = np.repeat(allowed, slots)
        try:
            positions, distances = flat_index.nearest(self.derived_buffer(role), query, count, allowed_vectors)
        except RuntimeError:
            self.distrust(role)
            positions, distances = flat_index.nearest(self.derived_buffer(role), query, count, allowed_vectors)
        return positions // slots, distances

    def sketch(self, family: GridFamily, scope: Scope) -> Sketch | None:
        key = family.name, scope
        if key not in self._sketches:
            buffer, sketch = self.mapped_buffer(derived_role(family, scope, "sketch")), None
            if buffer is not None and buffer.size == (record := layout(family, self.rows, SLOT_COUNT[scope])).itemsize:
                sketch = Sketch(family, np.frombuffer(buffer, record).reshape(()))
            self._sketches[key] = sketch
        return self._sketches[key]
