"""One commit that adds or deletes keys: their bytes, features, entries and columns together."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from regionseek.errors import IndexDamaged
from regionseek.ingest.new_segment import DescribedContent, write_contents
from regionseek.ingest.worker import Described, Failed
from regionseek.items.describing import describe_here
from regionseek.items.item import Item, values_table
from regionseek.store.building import write_delta
from regionseek.store.column_following import owners_of
from regionseek.store.column_writing import Values, columns_without, set_columns
from regionseek.store.file_table import FILE_SCHEMA, deletions
from regionseek.store.keys import name_of
from regionseek.store.pack_writing import with_added_root, write_pack
from regionseek.store.packs import PackRow
from regionseek.store.snapshot import Snapshot
from regionseek.store.writer import Writer


class StoredContent(NamedTuple):
    number: int
    is_complete: bool  # it has every feature


def stored_contents(snapshot: Snapshot, content_ids: Sequence[bytes]) -> dict[bytes, StoredContent]:
    found = {}
    for segment in snapshot.segments:  # a later one supersedes
        is_complete = all(map(segment.has, snapshot.features.values()))
        for row in segment.rows_among(content_ids).tolist():
            number = int(segment.column("content_number")[row])
            found[segment.column("content_id")[row].tobytes()] = StoredContent(number, is_complete)
    return found


def commit_items(writer: Writer, items: Sequence[Item]) -> set[str]:
    """Returns the keys that the index had before. An item that proves unreadable is marked so, and left out."""
    snapshot, manifest = writer.snapshot, writer.manifest
    numbers, contents = _numbered(snapshot, items)
    items = list({item.key: item for item in items if not isinstance(item.outcome, Failed)}.values())
    if not items:
        return set()
    root, changes = with_added_root(manifest, writer.folder)
    old = snapshot.files.entries_named(root.number, [name_of(item.key) for item in items])
    now, next_entry, written = time.time_ns(), manifest.next_entry, writer.next_file_number
    files, packed, replaced = [], [], list[int]()
    for item, before in zip(items, old, strict=True):
        number = numbers[item.content_id]
        file = {"deleted": False, "content_number": number, "root": root.number, "path": name_of(item.key)}
        kept = snapshot.packs.intact(item.key) if [entry.content_number for entry in before] == [number] else None
        if kept and kept.content_id == item.content_id:  # only its columns can be new
            files.append(file | {"entry": before[0].entry})
            continue
        facts = {"size": len(item.data), "mtime_ns": now, "ctime_ns": 0, "inode": 0, "token": item.content_id}
        files.append(file | facts | {"entry": next_entry})
        next_entry += 1
        packed.append(PackRow(item.key, written, now, item.content_id, len(item.data), item.data))
        replaced += (entry.entry for entry in before)
    rows, gone = pa.Table.from_pylist(files, FILE_SCHEMA), np.array(replaced, np.int64)

    pack = [write_pack(writer, packed)] if packed else []
    given = [Values(rows["entry"].to_numpy(), values_table(items))]
    columns = set_columns(writer, owners_of(snapshot, rows, root), np.full(len(rows), -1), given, gone)
    segment = [write_contents(writer, contents)] if contents else []
    new_rows = rows.filter(rows["token"].is_valid())  # the others keep their entries
    delta = [write_delta(writer, pa.concat_tables([new_rows, deletions(gone)]))] if packed else []
    writer.commit(
        **changes,
        items=(*manifest.items, *pack),
        columns=columns,
        segments=(*manifest.segments, *segment),
        file_table=(*manifest.file_table, *delta),
        next_entry=next_entry,
        next_content=max(manifest.next_content, max(numbers.values()) + 1),
    )
    return {item.key for item, before in zip(items, old, strict=True) if before}


def _numbered(snapshot: Snapshot, items: Sequence[Item]) -> tuple[dict[bytes, int], list[DescribedContent]]:
    """Each content's number, and the contents that the index lacks.

    Items are described before the lock is taken. If a family has come since, or a content gone, that is made up for.
    """
    readable = [item for item in items if not isinstance(item.outcome, Failed)]
    stored = stored_contents(snapshot, [item.content_id for item in readable])
    numbers = {content_id: content.number for content_id, content in stored.items() if content.is_complete}
    contents, next_number = [], snapshot.manifest.next_content
    for item in readable:
        if item.content_id in numbers:
            continue
        if item.outcome is None or item.recipe != snapshot.manifest.recipe:
            describe_here(item, snapshot.manifest)
        if isinstance(item.outcome, Described):
            if item.content_id in stored:
                number = stored[item.content_id].number
            else:
                number, next_number = next_number, next_number + 1
            numbers[item.content_id] = number
            contents.append(DescribedContent(number, len(item.data), item.outcome))
    return numbers, contents


def commit_deletions(writer: Writer, keys: Sequence[str]) -> int:
    """Returns how many of the keys there were."""
    snapshot, manifest = writer.snapshot, writer.manifest
    if (root := manifest.added_root) is None:
        return 0
    old = snapshot.files.entries_named(root.number, list(map(name_of, keys)))
    # After damage, a pack can hold a key that has no entry yet.
    held = [
        key for key, before in zip(keys, old, strict=True) if before or (root.unaccounted and _is_packed(snapshot, key))
    ]
    if not held:
        return 0
    gone = np.array([entry.entry for before in old for entry in before], np.int64)
    pack = write_pack(writer, [PackRow(key, writer.next_file_number, time.time_ns()) for key in held])
    delta = [write_delta(writer, deletions(gone))] if len(gone) else []
    writer.commit(
        items=(*manifest.items, pack), columns=columns_without(writer, gone), file_table=(*manifest.file_table, *delta)
    )
    return len(held)


def _is_packed(snapshot: Snapshot, key: str) -> bool:
    try:
        return snapshot.packs.find(key) is not None
    except IndexDamaged:
        return True
