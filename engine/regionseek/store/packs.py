"""The bytes of added images, in immutable packs. They are the only copy, so packs need no other file to be understood.

Of the rows with one key, the one that was written last counts.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from regionseek.errors import IndexDamaged
from regionseek.store.manifest import StoredFile
from regionseek.store.mapped import MappedFile

PACK_SCHEMA = pa.schema(
    [
        ("key", pa.string()),
        ("written", pa.int64()),
        ("added_ns", pa.int64()),
        ("content_id", pa.binary(16)),
        ("size", pa.int64()),
        ("data", pa.binary()),
        ("key_hash", pa.uint64()),
    ]
)


class PackRow(NamedTuple):
    key: str
    written: int  # the number of the first pack that held the row; numbers only grow, whatever befalls the manifest
    added_ns: int
    content_id: bytes | None = None  # None: the key was deleted
    size: int = 0
    data: bytes | None = None  # None with a content id: lost to damage


def key_hash(key: str) -> int:
    return xxhash.xxh3_64_intdigest(key.encode())


def rows_in(table: pa.Table) -> Iterator[PackRow]:
    return map(PackRow, *(table[name].to_pylist() for name in PackRow._fields if name in table.column_names))


class Pack:
    def __init__(self, folder: Path, stored: StoredFile) -> None:
        self.file = MappedFile(folder, stored)

    @cached_property
    def keys(self) -> dict[str, np.ndarray]:
        table = self.file.read(["key_hash", "written"])
        return {name: table[name].to_numpy() for name in table.column_names}


class Packs:
    def __init__(self, packs: Sequence[Pack]) -> None:
        self.packs = packs
        self._group = lru_cache(2)(lambda pack, group: pack.file.read(PackRow._fields, group))

    def find(self, key: str) -> PackRow | None:
        """The key's row, unless it is deleted. Raises IndexDamaged if that cannot be told."""
        wanted, places, damage = np.uint64(key_hash(key)), [], None
        for pack in self.packs:
            try:
                places += [(pack, row) for row in np.flatnonzero(pack.keys["key_hash"] == wanted).tolist()]
            except IndexDamaged as error:  # the images in other packs can still be shown
                damage = error
        for pack, row in sorted(places, key=lambda place: -place[0].keys["written"][place[1]]):
            group = int(pack.file.group_starts.searchsorted(row, "right")) - 1
            [found] = rows_in(self._group(pack, group).slice(row - int(pack.file.group_starts[group]), 1))
            if found.key == key:
                return found if found.content_id else None
        if damage:
            raise damage
        return None

    def intact(self, key: str) -> PackRow | None:
        """The key's row, if its bytes can be read."""
        with suppress(IndexDamaged):
            if (row := self.find(key)) and row.data is not None:
                return row
        return None

    def latest_rows(self) -> Iterator[PackRow]:
        for batch in self.latest().to_batches(4096):
            yield from rows_in(batch)

    def latest(self) -> pa.Table:
        """The row that counts for each key, deletions included: without `data`, and with its `pack` and `row`."""
        import pyarrow.compute as pc

        names = [name for name in PackRow._fields if name != "data"]
        tables = [PACK_SCHEMA.empty_table().select(names), *(pack.file.read(names) for pack in self.packs)]
        sizes = [len(table) for table in tables]
        rows = pa.concat_tables(tables).append_column("pack", [np.repeat(np.arange(-1, len(self.packs)), sizes)])
        rows = rows.append_column("row", [np.concatenate([np.arange(size) for size in sizes])])
        rows = rows.sort_by([("written", "descending")])
        return rows.filter(pc.index_in(rows["key"], value_set=rows["key"]).to_numpy() == np.arange(len(rows)))
