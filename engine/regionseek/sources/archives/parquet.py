"""Parquet files with images as Hugging Face's `datasets` writes them: a struct of `bytes` and `path` in each row."""

import json
import posixpath
import threading
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from cachetools import LRUCache

from regionseek.content import content_id
from regionseek.errors import UnreadableImage
from regionseek.sources.archives.members import BadArchive, Member
from regionseek.sources.selection import Selection
from regionseek.store.column_types import stored_type

BATCH_ROWS = 32
CACHED_BYTES = 2**26  # in each process
READ_BYTES = 2**20  # without a buffer, pyarrow reads a whole row group at once
EXTENSIONS = {b"\xff\xd8": ".jpg", b"\x89P": ".png", b"RI": ".webp", b"GI": ".gif", b"II": ".tif", b"BM": ".bmp"}
ONLY_PATHS = (
    "its rows hold the paths of images but not their bytes, as to_parquet writes for images on disk; "
    "ingest the folder of those images"
)


@dataclass
class _Cursor:
    """A row group can only be read from its start, so a reader is kept where it last stopped."""

    file_id: object
    group: int
    batches: Iterator[pa.RecordBatch]
    next_batch: int = 0


class Parquet:
    """A member's position counts the cells of the image columns, row by row."""

    # Shared by all files, so that the memory of a process does not grow with their number.
    _lock = threading.Lock()
    _batches: LRUCache = LRUCache(CACHED_BYTES, getsizeof=lambda batch: min(batch.nbytes, CACHED_BYTES))
    _cursor: _Cursor | None = None

    def __init__(self, path: str) -> None:
        self._path = path
        self._id = object()  # for the cache, which must not keep thousands of small files open

    @cached_property
    def _file(self) -> pq.ParquetFile:
        # Through Python's own file, since pyarrow takes no name that is not UTF-8.
        return pq.ParquetFile(open(self._path, "rb"), buffer_size=READ_BYTES, pre_buffer=False)

    @cached_property
    def _features(self) -> dict[str, dict[str, Any]]:
        """What `datasets` says of each column."""
        with suppress(KeyError, TypeError, ValueError, AttributeError):
            features = json.loads(self._file.schema_arrow.metadata[b"huggingface"])["info"]["features"]
            return {name: feature for name, feature in features.items() if isinstance(feature, dict)}
        return {}

    @cached_property
    def _image_columns(self) -> list[str]:
        # Sound and video are stored in the same struct.
        return [
            field.name
            for field in self._file.schema_arrow
            if _holds_files(field) and self._features.get(field.name, {}).get("_type") not in ("Audio", "Video", "Pdf")
        ]

    @cached_property
    def _group_starts(self) -> list[int]:
        sizes = (self._file.metadata.row_group(group).num_rows for group in range(self._file.num_row_groups))
        return [0, *accumulate(sizes)]

    def check(self) -> None:
        with _damage_as(BadArchive, "it is not a Parquet file, or is cut short"):
            if not self._image_columns:
                names = ", ".join(self._file.schema_arrow.names[:20])
                raise BadArchive(f"none of its columns ({names}) holds one image a row, as a struct of bytes and path")
            if self._holds_only_paths():
                raise BadArchive(ONLY_PATHS)

    def _holds_only_paths(self) -> bool:
        """As far as the file's statistics tell, so that no row need be read."""
        metadata = self._file.metadata
        of_bytes = {path for column in self._image_columns for path in (column, f"{column}.bytes")}
        numbers = [number for number in range(metadata.num_columns) if metadata.schema.column(number).path in of_bytes]
        chunks = (metadata.row_group(group).column(n) for group in range(metadata.num_row_groups) for n in numbers)
        return metadata.num_rows > 0 and all(
            chunk.is_stats_set and chunk.statistics.null_count == chunk.num_values for chunk in chunks
        )

    def scan(self) -> Iterator[Member]:
        """Reads all of the images' bytes, since nothing else tells their sizes."""
        self.check()
        columns, position = self._image_columns, 0
        with _damage_as(BadArchive, "it is damaged, and only its first part can be read"):
            for group in range(self._file.num_row_groups):
                for batch in self._read_group(group):
                    for cells in zip(*(batch[column].to_pylist() for column in columns), strict=True):
                        for column, cell in zip(columns, cells, strict=True):
                            if cell is not None:
                                yield self._member(column, cell, position)
                            position += 1

    def _member(self, column: str, cell: dict[str, Any] | bytes, position: int) -> Member:
        data, path = (cell, None) if isinstance(cell, bytes) else (cell["bytes"], cell.get("path"))
        name = _name(path, position // len(self._image_columns), data or b"")
        if len(self._image_columns) > 1:
            name = f"{column}/{name}"
        if data is None:
            return Member(name, 0, position, refusal="its row holds a path, but not the image's bytes")
        return Member(name, len(data), position, content_id(data).hex())

    def open(self, member: Member) -> IO[bytes]:
        with self._lock, _damage_as(UnreadableImage, "its part of the Parquet file is damaged"):
            row, column = divmod(member.position, len(self._image_columns))
            group = bisect_right(self._group_starts, row) - 1
            number, place = divmod(row - self._group_starts[group], BATCH_ROWS)
            cell = self._batch(group, number)[self._image_columns[column]][place].as_py()
        return BytesIO(cell if isinstance(cell, bytes) else cell["bytes"])

    def _batch(self, group: int, number: int) -> pa.RecordBatch:
        if (self._id, group, number) not in self._batches:
            cursor, Parquet._cursor = Parquet._cursor, None  # one that fails is of no more use
            if cursor is None or (cursor.file_id, cursor.group) != (self._id, group) or cursor.next_batch > number:
                cursor = _Cursor(self._id, group, self._read_group(group))
            while cursor.next_batch <= number:
                self._batches[self._id, group, cursor.next_batch] = next(cursor.batches)
                cursor.next_batch += 1
            Parquet._cursor = cursor
        return self._batches[self._id, group, number]

    def values(self, positions: np.ndarray) -> pa.Table:
        """The other columns of these members' rows. A class's number is joined by its name, as COLUMN_name."""
        with self._lock, _damage_as(OSError, "it has changed or is damaged"):
            names = [field.name for field in self._file.schema_arrow if stored_type(field.type) is not None]
            if not names or not len(positions):
                return pa.table({})
            rows, starts = positions // len(self._image_columns), np.array(self._group_starts)
            first, last = (int(starts.searchsorted(row, "right")) - 1 for row in (rows.min(), rows.max()))
            table = self._file.read_row_groups(range(first, last + 1), names).take(rows - starts[first])
        for name in names:
            classes = self._features.get(name, {}).get("names")
            if isinstance(classes, list) and pa.types.is_integer(table[name].type) and f"{name}_name" not in names:
                by_number = dict(enumerate(map(str, classes)))  # -1 stands for no label
                labels = pa.array([by_number.get(number) for number in table[name].to_pylist()], pa.string())
                table = table.append_column(f"{name}_name", labels)
        return table

    def _read_group(self, group: int) -> Iterator[pa.RecordBatch]:
        return self._file.iter_batches(BATCH_ROWS, [group], self._image_columns, use_threads=False)


def _holds_files(field: pa.Field) -> bool:
    if pa.types.is_struct(field.type):
        return any(part.name == "bytes" and _is_binary(part.type) for part in field.type)
    return field.name == "image" and _is_binary(field.type)


def _is_binary(type: pa.DataType) -> bool:
    return type in (pa.binary(), pa.large_binary(), pa.binary_view())


def _name(path: object, row: int, data: bytes) -> str:
    """The stored path, or else the row's number; always with an image's extension."""
    name = path.replace("\\", "/") if isinstance(path, str) else ""
    if "://" in name:  # as in zip://cats/1.jpg::https://host/all.zip; an address may hold a password or a signature
        name = posixpath.basename(name.partition("::")[0].partition("?")[0])
    # Every row is meant, though its image may have come from ~/.cache, or from a folder that a walk would skip.
    if any(map(_would_be_skipped, name.split("/"))):
        name = posixpath.basename(name).lstrip(".")
    if Selection.has_image_name(name.encode()):
        return name
    return (name or str(row)) + EXTENSIONS.get(data[:2], ".jpg")


def _would_be_skipped(part: str) -> bool:
    return (part.startswith(".") and part not in (".", "..")) or Selection.is_system_folder(part.encode())


@contextmanager
def _damage_as(kind: type[Exception], message: str) -> Iterator[None]:
    """pyarrow reports bad data as an OSError too, but with no number."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, LookupError, StopIteration) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise kind(message) from error
