"""Read-only views of stored files."""

import os
import threading
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from regionseek.errors import IndexDamaged
from regionseek.store.manifest import StoredFile


def map_file(path: Path) -> pa.Buffer:
    """The mapping outlives the descriptor and the file's deletion, so a snapshot stays whole and holds no handles."""
    with pa.memory_map(os.fsencode(path)) as file:
        return file.read_buffer()


def checksum(buffer: pa.Buffer) -> str:
    return xxhash.xxh3_64_hexdigest(buffer)


class MappedFile:
    def __init__(self, folder: Path, stored: StoredFile) -> None:
        self.stored = stored
        self.path = folder / stored.name
        self._reading = threading.Lock()
        try:
            self.mtime_ns = self.path.stat().st_mtime_ns
            self.buffer = map_file(self.path)
        except FileNotFoundError:
            self.buffer = None

    def matches_checksum(self) -> bool:
        return self.buffer is not None and checksum(self.buffer) == self.stored.checksum

    @cached_property
    def trusted(self) -> bool:
        if self.buffer is None or self.buffer.size != self.stored.size:
            return False
        return self.mtime_ns == self.stored.mtime_ns or self.matches_checksum()

    def damage(self) -> IndexDamaged:
        state = "missing" if self.buffer is None else "damaged"
        return IndexDamaged(f"{self.path} is {state}; run regionseek verify, then regionseek ingest to repair it")

    @cached_property
    def _parquet(self) -> pq.ParquetFile:
        if not self.trusted:
            raise self.damage()
        try:
            return pq.ParquetFile(pa.BufferReader(self.buffer), page_checksum_verification=True, pre_buffer=False)
        except (OSError, ValueError, pa.ArrowException) as error:
            raise self.damage() from error

    @cached_property
    def group_starts(self) -> np.ndarray:
        """The first row of each row group, and then the number of rows."""
        metadata = self._parquet.metadata
        return np.cumsum([0, *(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))])

    def read(self, columns: Sequence[str] | None = None, group: int | None = None) -> pa.Table:
        with self._reading:
            groups = range(self._parquet.num_row_groups) if group is None else [group]
            try:
                return self._parquet.read_row_groups(groups, columns, use_threads=False)
            except (OSError, ValueError, pa.ArrowException) as error:
                raise self.damage() from error


def as_bytes(column: pa.ChunkedArray) -> np.ndarray:
    """A column of fixed-size binary values as uint8 (rows, width)."""
    array, width = column.combine_chunks(), column.type.byte_width
    return np.frombuffer(array.buffers()[1] or b"", np.uint8, len(array) * width, array.offset * width).reshape(
        -1, width
    )


def as_binary(rows: np.ndarray) -> pa.Array:
    """Each row of an array as one fixed-size binary value."""
    width = rows.itemsize * int(np.prod(rows.shape[1:]))
    return pa.Array.from_buffers(pa.binary(width), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows))])
