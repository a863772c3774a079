"""The contents that an index already holds, looked up by id."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from regionseek.ingest.outdated import outdated_rows
from regionseek.ingest.worker import Described
from regionseek.store.snapshot import Snapshot


class KnownContents:
    """As of the start of an ingest. Arrays are indexed by content number, and their last place is NO_CONTENT's."""

    def __init__(self, snapshot: Snapshot) -> None:
        places = snapshot.manifest.next_content + 1
        self._segments = snapshot.segments
        self.segment_of = np.append(snapshot.segment_of, -1)
        self.is_stored = self.segment_of >= 0
        self._missing = [
            tuple(name for name, feature in snapshot.features.items() if not segment.has(feature))
            for segment in snapshot.segments
        ] + [tuple(snapshot.features)]
        self._old_decoders = np.zeros(places, np.int32)  # 0 unless the content is outdated
        self._rows = np.zeros(places, np.int32)
        self._about: dict[int, pa.Table] = {}
        self.ids = np.zeros((places, 16), np.uint8)
        self.sizes = np.full(places, -1)
        for segment in snapshot.segments:
            numbers = segment.column("content_number")
            self.ids[numbers] = segment.column("content_id")
            self.sizes[numbers] = segment.column("bytes")
            self._rows[numbers] = np.arange(segment.rows)
            outdated = outdated_rows(segment)
            self._old_decoders[numbers] = np.where(outdated, segment.column("decoder"), 0) if outdated.any() else 0
        is_complete = np.array([not missing for missing in self._missing])[self.segment_of]
        self.up_to_date = is_complete & (self._old_decoders == 0)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        numbers = np.flatnonzero(self.is_stored)
        keys = self.ids.view("<i8")[numbers, 0]
        order = keys.argsort()
        return keys[order], numbers[order]

    def number(self, content_id: bytes) -> int | None:
        keys, numbers = self._sorted
        key = int.from_bytes(content_id[:8], "little", signed=True)
        place = keys.searchsorted(key)
        while place < len(keys) and keys[place] == key:
            if self.ids[numbers[place]].tobytes() == content_id:
                return int(numbers[place])
            place += 1
        return None

    @cached_property
    def _by_size(self) -> tuple[np.ndarray, np.ndarray]:
        order = self.sizes.argsort()
        return self.sizes[order], order

    def ids_of_size(self, size: int, most: int) -> tuple[bytes, ...] | None:
        """None if there are more than `most`."""
        sizes, numbers = self._by_size
        first, end = sizes.searchsorted(size), sizes.searchsorted(size, "right")
        return tuple(map(bytes, self.ids[numbers[first:end]])) if end - first <= most else None

    def missing_families(self, number: int | None) -> tuple[str, ...]:
        return self._missing[-1 if number is None else self.segment_of[number]]

    def old_decoder(self, number: int | None) -> int:
        return 0 if number is None else int(self._old_decoders[number])

    def stored(self, number: int) -> Described:
        """Without its vectors."""
        position, row = int(self.segment_of[number]), int(self._rows[number])
        if position not in self._about:
            self._about[position] = self._segments[position].images(["width", "height", "format", "taken"])
        return Described(self.ids[number].tobytes(), *(column[row].as_py() for column in self._about[position].columns))
