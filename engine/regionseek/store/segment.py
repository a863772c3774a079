"""One segment, opened for searching: its Parquet data, and the files derived from that."""

import io
import logging
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import pyarrow as pa

from regionseek.features.family import SLOT_COUNT, Family, GridFamily, Scope
from regionseek.sketch.bounds import Sketch
from regionseek.sketch.encoding import record_type
from regionseek.sketch.layouts import Layout, Probe
from regionseek.sketch.nominating import Nominator
from regionseek.sketch.spaces import Space, SpaceName, sketch_kind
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
        self._sketches: dict[SpaceName, Sketch | None] = {}
        self._nominators: dict[str, Nominator | None] = {}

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

    def nearest_rows(self, probe: Probe, anywhere: bool, allowed: np.ndarray, count: int) -> np.ndarray:
        """By the flat index of the vectors themselves: the rows that are nearest in one of the probe's slots or, when
        matching anywhere, in any block."""
        family, scope = cast(GridFamily, self.families[probe.space.family]), probe.space.scope
        role, middle = derived_role(family, scope, "faiss"), len(probe.slots) // 2
        eligible = np.zeros((self.rows, SLOT_COUNT[scope]), bool)
        eligible[:, slice(None) if anywhere else [probe.slots[middle]]] = allowed[:, None]
        wanted = count * SLOT_COUNT[scope] if anywhere else count
        try:
            positions = flat_index.nearest(self.derived_buffer(role), probe.vectors[middle], wanted, eligible.ravel())
        except RuntimeError:
            self.distrust(role)
            positions = flat_index.nearest(self.derived_buffer(role), probe.vectors[middle], wanted, eligible.ravel())
        rows = positions // SLOT_COUNT[scope]
        return rows[np.sort(np.unique(rows, return_index=True)[1])[:count]]

    def nominator(self, layout: Layout) -> Nominator | None:
        if layout.name not in self._nominators:
            with self._building:  # FAISS copies the codes, so the threads of a batch must not each load them
                if layout.name not in self._nominators:
                    self._nominators[layout.name] = self._load_nominator(layout)
        return self._nominators[layout.name]

    def _load_nominator(self, layout: Layout) -> Nominator | None:
        buffer = self.mapped_buffer(f"{layout.fields[0].space.family}.{layout.kind}")
        try:
            return None if buffer is None else Nominator(layout, layout.spaces(self.families), buffer, self.rows)
        except (RuntimeError, MemoryError) as error:  # what FAISS makes of a damaged header
            log.info("cannot load the nominator %s: %s", layout.name, error)
            return None

    def sketch(self, space: Space) -> Sketch | None:
        if space.name not in self._sketches:
            buffer, sketch = self.mapped_buffer(f"{space.family.name}.{sketch_kind(space.scope, space.squared)}"), None
            if buffer is not None and buffer.size == (record := record_type(space, self.rows)).itemsize:
                sketch = Sketch(space, np.frombuffer(buffer, record).reshape(()))
            self._sketches[space.name] = sketch
        return self._sketches[space.name]
