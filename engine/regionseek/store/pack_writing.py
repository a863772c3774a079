"""Write packs, and enter the root that their images appear under."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.store.manifest import ADDED, Manifest, Root, StoredFile
from regionseek.store.packs import PACK_SCHEMA, PackRow, key_hash

if TYPE_CHECKING:
    from regionseek.store.writer import Writer

GROUP_BYTES = 2**20  # to read one image is to read its row group
# Images are compressed already, and statistics would put copies of them in the footer.
OPTIONS = {"compression": "none", "write_page_checksum": True, "use_dictionary": False, "write_statistics": False}


def write_pack(writer: "Writer", rows: Iterable[PackRow]) -> StoredFile:
    def write(file: BinaryIO) -> None:
        with pq.ParquetWriter(file, PACK_SCHEMA, **OPTIONS) as parquet:
            for group in _groups(rows):
                columns = [*zip(*group, strict=True), [key_hash(row.key) for row in group]]
                parquet.write_table(pa.table(columns, schema=PACK_SCHEMA))

    return writer.store("items", "items.parquet", write)


def _groups(rows: Iterable[PackRow]) -> Iterator[list[PackRow]]:
    group, size = list[PackRow](), 0
    for row in rows:
        if group and size + row.size > GROUP_BYTES:
            yield group
            group, size = [], 0
        group.append(row)
        size += row.size + len(row.key)
    if group:
        yield group


def with_added_root(manifest: Manifest, folder: os.PathLike[str]) -> tuple[Root, dict[str, Any]]:
    """The root of added images, and the changes to the manifest that make it if there is none."""
    if root := manifest.added_root:
        return root, {}
    root = Root(manifest.next_root, os.path.join(folder, ADDED), ADDED)
    return root, {"roots": (*manifest.roots, root), "next_root": root.number + 1}
