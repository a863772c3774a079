"""Read-only views of stored files."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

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


def as_stored(folder: Path, name: str) -> StoredFile:
    status = (folder / name).stat()
    return StoredFile(name, status.st_size, checksum(map_file(folder / name)), status.st_mtime_ns)


class FileState(NamedTuple):
    """What changes whenever a file is written to or replaced."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int


def _state(path: bytes) -> FileState | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return FileState(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


class MappedFile:
    """A stored file should never change. One that does shows through the mapping, or ends the process with SIGBUS if
    it was cut short. So it is looked at again when it is first used, and `Reader` looks before each search after that.
    """

    def __init__(self, folder: Path, stored: StoredFile) -> None:
        self.stored = stored
        self.path = folder / stored.name
        self.in_use = False
        self.suspect = False  # it has been seen to change, so only its checksum can vouch for it
        self._encoded_path = os.fsencode(self.path)
        self._reading = threading.Lock()
        self._map()

    def _map(self) -> None:
        self._state = _state(self._encoded_path)
        self.mtime_ns = self._state.mtime_ns if self._state else 0
        try:
            self.buffer = map_file(self.path)
        except OSError as error:
            # A derived file can be done without. A Parquet file that is only out of reach must not pass for lost.
            if self.path.suffix == ".parquet" and not isinstance(error, FileNotFoundError):
                raise
            self.buffer = None

    def has_changed(self) -> bool:
        """Deletion does not count: the mapping outlives it."""
        return _state(self._encoded_path) not in (self._state, None)

    def require_intact(self) -> None:
        """For work that holds on to the file for long. A change of mode or time alone is no damage."""
        if self.in_use and self.has_changed():
            state = _state(self._encoded_path)
            if checksum(map_file(self.path)) != self.stored.checksum:
                raise self.damage()
            self._state = state

    def _look_again(self) -> None:
        self.in_use = True
        if self.has_changed():
            self.suspect = True
            self._map()

    def matches_checksum(self) -> bool:
        self._look_again()
        return self.buffer is not None and checksum(self.buffer) == self.stored.checksum

    def require_checksum(self) -> None:
        """A merge gives its output a fresh checksum, which must not come to vouch for damaged input."""
        if not self.matches_checksum():
            raise self.damage()

    @cached_property
    def trusted(self) -> bool:
        self._look_again()
        if self.buffer is None or self.buffer.size != self.stored.size:
            return False
        return (self.mtime_ns == self.stored.mtime_ns and not self.suspect) or self.matches_checksum()

    def damage(self) -> IndexDamaged:
        state = "missing" if self.buffer is None else "damaged"
        return IndexDamaged(f"{self.path} is {state}; run regionseek verify, then regionseek ingest to repair it")

    def sound_buffer(self) -> pa.Buffer:
        if not self.trusted:
            raise self.damage()
        return self.buffer

    @cached_property
    def _parquet(self) -> pq.ParquetFile:
        source = pa.BufferReader(self.sound_buffer())
        try:
            return pq.ParquetFile(source, page_checksum_verification=True, pre_buffer=False)
        except (OSError, ValueError, pa.ArrowException) as error:
            raise self.damage() from error

    @property
    def metadata(self) -> pq.FileMetaData:
        return self._parquet.metadata

    @cached_property
    def group_starts(self) -> np.ndarray:
        """The first row of each row group, and then the number of rows."""
        metadata = self.metadata
        return np.cumsum([0, *(metadata.row_group(group).num_rows for group in range(metadata.num_row_groups))])

    def groups_of(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The row groups that hold these ascending rows, each with the rows' places in it."""
        cuts = np.searchsorted(rows, self.group_starts)
        for group in np.flatnonzero(np.diff(cuts)).tolist():
            yield group, rows[cuts[group] : cuts[group + 1]] - self.group_starts[group]

    def read(self, columns: Sequence[str] | None = None, group: int | None = None) -> pa.Table:
        with self._reading:
            groups = range(self._parquet.num_row_groups) if group is None else [group]
            try:
                return self._parquet.read_row_groups(groups, columns, use_threads=False)
            except (OSError, ValueError, pa.ArrowException) as error:
                raise self.damage() from error

    def read_as(self, schema: pa.Schema, columns: Sequence[str], defaults: Mapping[str, object]) -> pa.Table:
        """Columns of today's schema. One that an older format lacks is filled with its default, or else with nulls."""
        stored = self._parquet.schema_arrow.names
        table = self.read([name for name in columns if name in stored])
        for name in columns:
            if name not in stored:
                filled = pa.repeat(pa.scalar(defaults.get(name), schema.field(name).type), self.metadata.num_rows)
                table = table.append_column(name, filled)
        return table.select(columns)


def if_readable(folder: Path, name: str) -> MappedFile | None:
    """The file gets a new checksum, which must not vouch for damage: so every page is checked against its own."""
    file = MappedFile(folder, as_stored(folder, name))
    try:
        for group in range(file.metadata.num_row_groups):
            file.read(group=group)
    except IndexDamaged:
        return None
    return file


def as_bytes(column: pa.ChunkedArray | pa.Array) -> np.ndarray:
    """A column of fixed-size binary values as uint8 (rows, width)."""
    array = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    width = array.type.byte_width
    data = np.frombuffer(array.buffers()[1] or b"", np.uint8, len(array) * width, array.offset * width)
    return data.reshape(-1, width)


def as_binary(rows: np.ndarray) -> pa.Array:
    """Each row of an array as one fixed-size binary value."""
    width = rows.itemsize * int(np.prod(rows.shape[1:]))
    return pa.Array.from_buffers(
        pa.binary(width), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows).reshape(-1).view(np.uint8))]
    )
