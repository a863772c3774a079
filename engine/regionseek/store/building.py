"""Write the files of a segment or of a file-table delta."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.errors import RegionseekError
from regionseek.features.family import SLOT_COUNT, SLOTS, Feature, FixedFeature, RaggedFamily
from regionseek.store.manifest import SegmentEntry, StoredFile
from regionseek.store.mapped import MappedFile, as_binary
from regionseek.store.ragged import RaggedFile, write_ragged
from regionseek.store.segment import Segment
from regionseek.store.segment_data import IMAGES
from regionseek.store.writer import Writer

VECTOR_GROUP_ROWS = 1024
FILE_GROUP_ROWS = 4096
PARQUET_OPTIONS = {"compression": "zstd", "write_page_checksum": True, "use_dictionary": False}


def write_delta(writer: Writer, rows: pa.Table) -> StoredFile:
    ordered = rows.sort_by([("content_number", "ascending"), ("entry", "ascending")])
    return writer.store(
        "files", "files.parquet", lambda file: pq.write_table(ordered, file, FILE_GROUP_ROWS, **PARQUET_OPTIONS)
    )


def write_segment(writer: Writer, images: pa.Table, chunks: Mapping[Feature, Iterable[Any]]) -> SegmentEntry:
    """`chunks` yields each feature's values in the order of `images`: as `Ragged`, or (rows, slots, dimensions)."""
    parquet = {IMAGES: write_images(writer, images)}
    for feature, values in chunks.items():
        parquet[feature.name] = write_feature(writer, feature, values)
    versions = {feature.name: feature.version for feature in chunks}
    oldest_decoder = int(images["decoder"].to_numpy().min())
    return with_derived_files(writer, SegmentEntry(len(images), versions, parquet, oldest_decoder=oldest_decoder))


def write_images(writer: Writer, images: pa.Table) -> StoredFile:
    return writer.store("segments", "images.parquet", lambda file: pq.write_table(images, file, **PARQUET_OPTIONS))


def write_feature(writer: Writer, feature: Feature, chunks: Iterable[Any]) -> StoredFile:
    label = f"{feature.name}.parquet"
    if not isinstance(feature, RaggedFamily):
        return writer.store("segments", label, partial(_write_fixed, feature, chunks))
    stored = writer.store("segments", label, partial(write_ragged, feature, chunks))
    if not RaggedFile(MappedFile(writer.folder, stored), feature.row).is_sliceable():
        raise RegionseekError(f"pyarrow {pa.__version__} lays Parquet pages out in a new way; upgrade regionseek")
    return stored


def _write_fixed(feature: FixedFeature, chunks: Iterable[np.ndarray], file: BinaryIO) -> None:
    width = feature.dimensions * np.dtype(feature.dtype).itemsize
    about = {"family": feature.name, "version": feature.version, "dtype": feature.dtype}
    numbers = {key: str(getattr(feature, key)) for key in ("dimensions", "zero", "scale")}
    fields = [pa.field(scope, pa.binary(width * SLOT_COUNT[scope]), nullable=False) for scope in feature.scopes]
    schema = pa.schema(fields, about | numbers)
    with pq.ParquetWriter(file, schema, write_statistics=False, **PARQUET_OPTIONS) as parquet:
        for chunk in _full_groups(chunks):
            columns = [as_binary(chunk[:, SLOTS[scope]]) for scope in feature.scopes]
            parquet.write_table(pa.Table.from_arrays(columns, schema=schema), VECTOR_GROUP_ROWS)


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
    """The entry with the derived files of today's table: those that it has, and the rest made from its Parquet."""
    segment = Segment(writer.folder, entry, writer.snapshot.families)
    files = {role: stored for role, stored in entry.derived.items() if segment.is_current(role)}
    for role, derivation in segment.derivations.items():
        if role not in files and segment.rows >= derivation.derived.least_rows:
            files[role] = writer.store("derived", role, partial(derivation.write, segment))
    versions = {role: segment.derivations[role].derived.version for role in files}
    return replace(entry, derived=files, derived_versions=versions)


def update_derived_files(writer: Writer) -> None:
    """Bring every segment in line with the table, one commit each, so that an interrupt loses little."""
    for position, segment in enumerate(writer.snapshot.segments):
        if not segment.has_todays_derived_files():
            entries = list(writer.manifest.segments)
            entries[position] = with_derived_files(writer, segment.entry)
            writer.commit(segments=tuple(entries))
