"""Packs and columns cannot be made again. So a repair keeps all of them that can be read, and deletes none."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from regionseek.errors import IndexDamaged
from regionseek.store.manifest import StoredFile
from regionseek.store.mapped import MappedFile, as_stored, if_readable
from regionseek.store.pack_writing import with_added_root, write_pack
from regionseek.store.packs import PackRow, rows_in

if TYPE_CHECKING:
    from regionseek.store.writer import Writer

log = logging.getLogger(__name__)


def readable_groups(folder: Path, name: str, fallback: Sequence[str]) -> Iterator[pa.Table]:
    """The row groups of a damaged file that pass their page checksums; of the others, the `fallback` columns."""
    with suppress(FileNotFoundError, IndexDamaged):
        file = MappedFile(folder, as_stored(folder, name))
        for group in range(file.metadata.num_row_groups):
            for columns in (None, fallback):
                with suppress(IndexDamaged):
                    yield file.read(columns, group)
                    break


def rescued_pack(writer: "Writer", name: str) -> list[StoredFile]:
    """An image whose bytes are lost keeps its row, so that an older image of its key does not come back."""
    writer.set_aside(name)
    without_data = [field for field in PackRow._fields if field != "data"]
    if next(readable_groups(writer.folder, name, without_data), None) is None:
        return []
    groups = readable_groups(writer.folder, name, without_data)
    return [write_pack(writer, (row for group in groups for row in rows_in(group)))]


def adopt_packs(writer: "Writer", unaccounted: Sequence[str]) -> None:
    """Those that a lost or older manifest does not name. The next ingest makes their images searchable."""
    names = [name for name in unaccounted if name.startswith("items/") and name.endswith(".parquet")]
    if not names:
        return
    log.info("taking %d packs of added images back in", len(names))
    packs = list(writer.manifest.items)
    for name in names:
        file = if_readable(writer.folder, name)
        packs += [file.stored] if file else rescued_pack(writer, name)
    root, changes = with_added_root(writer.manifest, writer.folder)
    roots = [
        replace(each, unaccounted=True) if each is root else each
        for each in changes.get("roots", writer.manifest.roots)
    ]
    writer.commit(**changes | {"roots": tuple(roots), "items": tuple(packs)})
