"""The Parquet file of a ragged family: for each image, a list of packed rows.

It is uncompressed, plainly encoded and has one page a row group. A group's rows then lie side by side at the end of
its page, so a search slices a few images' rows out of the mapped file, and no second copy of them is needed.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.features.family import RaggedFamily
from regionseek.store.mapped import MappedFile, as_binary, as_bytes

GROUP_IMAGES = 512
ONE_PAGE_BYTES = 2**30
ROWS_COLUMN = 1


class Ragged(NamedTuple):
    """The rows of some images: those of image i are rows[starts[i] : starts[i + 1]]."""

    starts: np.ndarray  # int64 (images + 1,), from 0
    rows: np.ndarray

    @classmethod
    def of(cls, images: Sequence[np.ndarray], row: np.dtype) -> "Ragged":
        """From each image's rows."""
        # Joined as bytes, which is many times faster than concatenating structured arrays.
        joined = np.frombuffer(bytearray().join(np.ascontiguousarray(rows).data for rows in images), row)
        return cls(_starts([len(rows) for rows in images]), joined)

    @property
    def images(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    def rows_of(self, image: int) -> np.ndarray:
        return self.rows[self.starts[image] : self.starts[image + 1]]

    def by_image(self) -> Iterator[np.ndarray]:
        return map(self.rows_of, range(self.images))

    def take(self, images: Iterable[int]) -> "Ragged":
        return Ragged.of([self.rows_of(image) for image in images], self.rows.dtype)


class InPlace(NamedTuple):
    """A file's rows where they lie, for compiled loops. An image's rows are side by side, from data[offsets[image]]."""

    starts: np.ndarray  # as in `Ragged`
    offsets: np.ndarray
    data: np.ndarray  # int8: the whole file


def _starts(counts: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def write_ragged(family: RaggedFamily, chunks: Iterable[Ragged], file: BinaryIO) -> None:
    about = {
        "family": family.name,
        "version": family.version,
        "dtype": json.dumps(family.row.descr),
        "zero": str(family.zero),
        "scale": str(family.scale),
    }
    packed_rows = pa.list_(pa.field("element", pa.binary(family.row.itemsize), nullable=False))
    fields = [pa.field("count", pa.int32(), nullable=False), pa.field("rows", packed_rows, nullable=False)]
    schema = pa.schema(fields, about)
    with pq.ParquetWriter(
        file,
        schema,
        compression="none",
        use_dictionary=False,
        data_page_size=ONE_PAGE_BYTES,
        write_statistics=False,
        write_page_checksum=True,
    ) as parquet:
        for group in _full_groups(chunks, family.row):
            lists = pa.ListArray.from_arrays(group.starts.astype(np.int32), as_binary(group.rows), packed_rows)
            parquet.write_table(pa.table([group.counts.astype(np.int32), lists], schema=schema))


def _full_groups(chunks: Iterable[Ragged], row: np.dtype) -> Iterator[Ragged]:
    images: list[np.ndarray] = []
    for chunk in chunks:
        for rows in chunk.by_image():
            images.append(rows)
            if len(images) == GROUP_IMAGES:
                yield Ragged.of(images, row)
                images = []
    if images:
        yield Ragged.of(images, row)


class RaggedFile:
    def __init__(self, file: MappedFile, row: np.dtype) -> None:
        self._file = file
        self._row = row

    @cached_property
    def starts(self) -> np.ndarray:
        """As in `Ragged`, for every image of the file."""
        return _starts(self._file.read(["count"])["count"].to_numpy())

    def read_group(self, group: int) -> Ragged:
        """Decoded by Parquet's reader, which checks the page's checksum."""
        table = self._file.read(group=group)
        rows = as_bytes(table["rows"].combine_chunks().flatten()).reshape(-1).view(self._row)
        return Ragged(_starts(table["count"].to_numpy()), rows)

    def take(self, images: np.ndarray) -> Ragged:
        """Sliced from the mapping, in the order given."""
        offsets = self._offsets[images]
        counts = self.starts[images + 1] - self.starts[images]
        data = memoryview(self._file.sound_buffer())
        spans = zip(offsets.tolist(), (offsets + counts * self._row.itemsize).tolist(), strict=True)
        joined = bytearray().join(data[start:end] for start, end in spans)
        return Ragged(_starts(counts), np.frombuffer(joined, self._row))

    def in_place(self) -> InPlace:
        return InPlace(self.starts, self._offsets, np.frombuffer(self._file.sound_buffer(), np.int8))

    @cached_property
    def _offsets(self) -> np.ndarray:
        """Where each image's first row lies."""
        origins = np.repeat(self._group_origins, np.diff(self._file.group_starts))
        return origins + self.starts[:-1] * self._row.itemsize

    @cached_property
    def _group_origins(self) -> np.ndarray:
        """For each group, where the file's first row would lie if all earlier rows came just before the group's."""
        metadata = self._file.metadata
        chunks = (metadata.row_group(group).column(ROWS_COLUMN) for group in range(metadata.num_row_groups))
        page_ends = np.array([chunk.data_page_offset + chunk.total_compressed_size for chunk in chunks], np.int64)
        return page_ends - self.starts[self._file.group_starts[1:]] * self._row.itemsize

    def is_sliceable(self) -> bool:
        """Whether the rows lie where `take` looks, which the Parquet library's way of cutting pages decides."""
        first_group = np.arange(self._file.group_starts[1])
        return self.take(first_group).rows.tobytes() == self.read_group(0).rows.tobytes()
