"""Write the files of a segment or of a file-table delta."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from regionseek.features.families import SLOT_COUNT, SLOTS, Family, Scope
from regionseek.sketch.encoding import encode
from regionseek.store import flat_index
from regionseek.store.manifest import SegmentEntry, StoredFile
from regionseek.store.mapped import as_binary
from regionseek.store.segment import IMAGES, Segment, derived_role
from regionseek.store.writer import Writer

VECTOR_GROUP_ROWS = 1024
FILE_GROUP_ROWS = 4096
SKETCHED_ROWS = 1024  # a smaller segment is scanned about as fast as it is bounded
PARQUET_OPTIONS = {"compression": "zstd", "write_page_checksum": True, "use_dictionary": False}


def write_delta(writer: Writer, rows: pa.Table) -> StoredFile:
    ordered = rows.sort_by([("content_number", "ascending"), ("entry", "ascending")])
    return writer.store(
        "files", "files.parquet", lambda file: pq.write_table(ordered, file, FILE_GROUP_ROWS, **PARQUET_OPTIONS)
    )


def write_segment(writer: Writer, images: pa.Table, vectors: Mapping[Family, Iterable[np.ndarray]]) -> SegmentEntry:
    """`vectors` yields, for each family, runs of rows (rows, slots, dimensions) in the order of `images`."""
    parquet = {
        IMAGES: writer.store("segments", "images.parquet", lambda file: pq.write_table(images, file, **PARQUET_OPTIONS))
    }
    for family, chunks in vectors.items():
        parquet[family.name] = write_family(writer, family, chunks)
    entry = SegmentEntry(len(images), {family.name: family.version for family in vectors}, parquet, {})
    return with_derived_files(writer, entry)


def write_family(writer: Writer, family: Family, chunks: Iterable[np.ndarray]) -> StoredFile:
    width = family.dimensions * np.dtype(family.dtype).itemsize
    about = {"family": family.name, "version": family.version, "dtype": family.dtype}
    numbers = {key: str(getattr(family, key)) for key in ("dimensions", "zero", "scale")}
    schema = pa.schema(
        [pa.field(scope, pa.binary(width * SLOT_COUNT[scope]), nullable=False) for scope in family.scopes],
        about | numbers,
    )

    def write(file: BinaryIO) -> None:
        with pq.ParquetWriter(file, schema, write_statistics=False, **PARQUET_OPTIONS) as parquet:
            for chunk in _full_groups(chunks):
                columns = [as_binary(chunk[:, SLOTS[scope]]) for scope in family.scopes]
                parquet.write_table(pa.Table.from_arrays(columns, schema=schema), VECTOR_GROUP_ROWS)

    return writer.store("segments", f"{family.name}.parquet", write)


def _full_groups(chunks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Recut runs of rows, so that merging many small segments does not leave many small row groups."""
    rest = None
    for chunk in chunks:
        joined = chunk if rest is None else np.concatenate([rest, chunk])
        cut = len(joined) - len(joined) % VECTOR_GROUP_ROWS
        if cut:
            yield joined[:cut]
        rest = joined[cut:] if cut < len(joined) else None
    if rest is not None:
        yield rest


def with_derived_files(writer: Writer, entry: SegmentEntry) -> SegmentEntry:
    """The entry with whichever FAISS and sketch files it lacks, made from its Parquet files."""
    segment, derived = Segment(writer.folder, entry), dict(entry.derived)
    for family in writer.snapshot.families.values():
        if family.searched and segment.has(family):
            for scope in family.scopes:
                derived |= _derive(writer, segment, family, scope)
    return replace(entry, derived=derived)


def _derive(writer: Writer, segment: Segment, family: Family, scope: Scope) -> dict[str, StoredFile]:
    index_role, sketch_role = (derived_role(family, scope, kind) for kind in ("faiss", "sketch"))
    needs_index = index_role not in segment.derived
    needs_sketch = family.sketch_size and segment.rows >= SKETCHED_ROWS and segment.sketch(family, scope) is None
    if not needs_index and not needs_sketch:
        return {}
    index, codes = flat_index.new_index(family, segment.rows * SLOT_COUNT[scope])
    vectors, row = codes.reshape(segment.rows, -1, family.dimensions), 0
    for chunk in segment.stored_chunks(family, np.arange(segment.rows), scope):
        vectors[row : row + len(chunk)] = chunk
        row += len(chunk)
    made = {}
    if needs_index:
        made[index_role] = writer.store("derived", index_role, lambda file: flat_index.write_index(index, file))
    if needs_sketch:
        with threadpool_limits(1, "blas"):  # its threads spin, and slow to a crawl while workers have the cores
            record = encode(family, vectors).reshape(1).view(np.uint8)
        made[sketch_role] = writer.store("derived", sketch_role, lambda file: file.write(record.data))
    return made
