"""Keep the number of segments, deltas, files of columns and packs small."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from regionseek.features.family import Feature
from regionseek.store.building import update_derived_files, write_delta, write_segment
from regionseek.store.column_merging import merged_columns
from regionseek.store.pack_writing import write_pack
from regionseek.store.packs import Pack, PackRow, rows_in
from regionseek.store.segment import Segment
from regionseek.store.writer import Writer

SEGMENT_ROWS = 131_072  # bounds the memory that writing one segment takes
PACK_BYTES = 64 * 2**20  # a pack of this size is merged no further
FEWEST_TO_MERGE = 3
LEAST_COST = 64  # in rows: a smaller segment or delta costs a search, and a merge, as much as one of this size
FEWEST_PACKS_OR_COLUMNS = 8  # these hardly slow a search, and each merge is a commit
MOST_UNMERGED = 40  # a slow ingest commits often, and every file of the index has to be mapped


class Kept(NamedTuple):
    """The rows of a segment that a merge carries over."""

    segment: Segment
    rows: np.ndarray

    @property
    def size(self) -> int:
        return len(self.rows)


def tier_to_merge(sizes: Sequence[int], fewest: int = FEWEST_TO_MERGE) -> list[int]:
    """Positions of the smallest items, from the first that is no larger than all smaller ones together.

    Each merge at least doubles the item that a row is in, so few items remain and a row is rewritten few times.
    """
    order = sorted(range(len(sizes)), key=lambda position: -sizes[position])
    for start in range(len(order) - fewest + 1):
        if sizes[order[start]] <= sum(sizes[position] for position in order[start + 1 :]):
            return sorted(order[start:])
    return []


def merge_during_ingest(writer: Writer) -> None:
    """Where possible, only merges whose result need not be merged again."""
    small = [entry.rows for entry in writer.manifest.segments if entry.rows <= SEGMENT_ROWS // 2]
    if len(writer.manifest.file_table) > MOST_UNMERGED:
        _merge_delta_tier(writer)
    if max(len(small), len(writer.manifest.columns), len(_small_packs(writer))) > MOST_UNMERGED:
        merge_tiers(writer)
    elif sum(small) > SEGMENT_ROWS:
        for alike in _small_by_features(writer):
            for group in list(_packed(alike))[:-1]:  # the last is not full
                _merge_segments(writer, group)


def merge_tiers(writer: Writer) -> None:
    """After a change: merge what has piled up. Features of vanished files are kept."""
    for kept in _kept(writer, writer.snapshot.current_rows):
        if kept.size <= kept.segment.rows // 2:  # mostly superseded
            _merge_segments(writer, [kept])
    for alike in _small_by_features(writer):
        tier = tier_to_merge([max(kept.size, LEAST_COST) for kept in alike])
        for group in _packed([alike[position] for position in tier]):
            if len(group) > 1:
                _merge_segments(writer, group)
    _merge_delta_tier(writer)
    _merge_column_tier(writer)
    _merge_pack_tier(writer)
    update_derived_files(writer)


def _merge_delta_tier(writer: Writer) -> None:
    _merge_deltas(writer, tier_to_merge([max(len(live), LEAST_COST) for live in writer.snapshot.files.live]))


def _merge_column_tier(writer: Writer) -> None:
    sizes = [len(part.keys["entry"]) for part in writer.snapshot.columns.files]
    # Their order matters, so these merge from some file to the last.
    for first in range(len(sizes) - FEWEST_PACKS_OR_COLUMNS + 1):
        if sizes[first] <= sum(sizes[first + 1 :]):
            return writer.commit(columns=merged_columns(writer, first))


def _small_packs(writer: Writer) -> list[Pack]:
    return [pack for pack in writer.snapshot.packs.packs if pack.file.stored.size < PACK_BYTES]


def _merge_pack_tier(writer: Writer, fewest: int = FEWEST_PACKS_OR_COLUMNS) -> None:
    """Every row is kept, since only all packs together tell which rows no longer count."""
    small = _small_packs(writer)
    sizes = [pack.file.stored.size for pack in small]
    if tier := [small[position] for position in tier_to_merge(sizes, fewest)]:
        _merge_packs(writer, {pack: np.arange(pack.file.metadata.num_rows) for pack in tier})


def _merge_packs(writer: Writer, kept: dict[Pack, np.ndarray]) -> None:
    def rows() -> Iterator[PackRow]:
        for pack, chosen in kept.items():
            for group, places in pack.file.groups_of(chosen):
                yield from rows_in(pack.file.read(group=group).take(places))

    for pack in kept:
        pack.file.require_checksum()
    merged = [write_pack(writer, rows())] if any(map(len, kept.values())) else []
    others = [pack.file.stored for pack in writer.snapshot.packs.packs if pack not in kept]
    writer.commit(items=(*others, *merged))


def _compact_packs(writer: Writer) -> None:
    """A pack at a time, to need little room. Deletions go last, or a kill would bring back what they hide."""
    for keeps_deletions in (True, False):
        latest, packs = writer.snapshot.packs.latest(), writer.snapshot.packs.packs
        latest = latest if keeps_deletions else latest.filter(latest["content_id"].is_valid())
        holders, rows = latest["pack"].to_numpy(), latest["row"].to_numpy()
        for position, pack in enumerate(packs):
            if len(kept := np.sort(rows[holders == position])) < pack.file.metadata.num_rows:
                _merge_packs(writer, {pack: kept})
    _merge_pack_tier(writer, FEWEST_TO_MERGE)


def _compact_columns(writer: Writer) -> None:
    columns, standing = writer.snapshot.columns, writer.snapshot.files.entries()
    if len(columns.files) > 1 or np.count_nonzero(columns.rows_of(standing) >= 0) < len(columns.key("entry")):
        writer.commit(columns=merged_columns(writer, 0, standing))


def compact(writer: Writer) -> None:
    """Merge all that fits together, and drop the features, columns and added bytes that belong to no image now."""
    writer.snapshot.require_no_gaps()  # features that seem vanished may belong to the files that are left out
    for alike in _by_features(writer, _kept(writer, writer.snapshot.view().held_rows)):
        for group in _packed(sorted(alike, key=lambda kept: kept.size)):
            if len(group) > 1 or group[0].size < group[0].segment.rows:
                _merge_segments(writer, group)
    live = writer.snapshot.files.live
    if len(live) > 1 or not all(standing.all() for standing in live):
        _merge_deltas(writer, range(len(live)))
    _compact_columns(writer)
    _compact_packs(writer)
    update_derived_files(writer)


def _kept(writer: Writer, masks: list[np.ndarray]) -> list[Kept]:
    return [Kept(segment, np.flatnonzero(mask)) for segment, mask in zip(writer.snapshot.segments, masks, strict=True)]


def _features_in(writer: Writer, segment: Segment) -> tuple[Feature, ...]:
    return tuple(feature for feature in writer.snapshot.features.values() if segment.has(feature))


def _by_features(writer: Writer, segments: list[Kept]) -> list[list[Kept]]:
    """Only segments that have the same features can become one."""
    groups = defaultdict(list)
    for kept in segments:
        groups[_features_in(writer, kept.segment)].append(kept)
    return list(groups.values())


def _small_by_features(writer: Writer) -> list[list[Kept]]:
    segments = _kept(writer, writer.snapshot.current_rows)
    return _by_features(writer, [kept for kept in segments if kept.segment.rows <= SEGMENT_ROWS // 2])


def _packed(segments: list[Kept]) -> Iterator[list[Kept]]:
    """In order, as many at a time as fit in one segment."""
    group: list[Kept] = []
    for kept in segments:
        if group and sum(member.size for member in group) + kept.size > SEGMENT_ROWS:
            yield group
            group = []
        group.append(kept)
    if group:
        yield group


def _merge_segments(writer: Writer, group: list[Kept]) -> None:
    merged = [segment.entry for segment, _ in group]
    entries = [entry for entry in writer.manifest.segments if entry not in merged]
    group = [kept for kept in group if kept.size]
    if group:
        for segment, _ in group:
            for file in segment.parquet.values():
                file.require_checksum()
        images = pa.concat_tables(segment.images().take(rows) for segment, rows in group)
        chunks = {
            feature: chain.from_iterable([segment.chunks(feature, rows) for segment, rows in group])
            for feature in _features_in(writer, group[0].segment)
        }
        entries.append(write_segment(writer, images, chunks))
    writer.commit(segments=tuple(entries))


def _merge_deltas(writer: Writer, positions: Sequence[int]) -> None:
    if not positions:
        return
    files = writer.snapshot.files
    others = [delta for position, delta in enumerate(files.deltas) if position not in positions]
    parts = []
    for position in positions:
        delta = files.deltas[position]
        delta.file.require_checksum()
        # A deletion is needed for as long as the entry that it cancels is stored.
        keep, deleted = files.live[position].copy(), delta.keys["deleted"]
        for other in others if deleted.any() else ():
            keep[deleted] |= np.isin(delta.keys["entry"][deleted], other.keys["entry"])
        parts.append(delta.read().filter(keep))
    rows = pa.concat_tables(parts)
    written = [write_delta(writer, rows)] if len(rows) else []
    writer.commit(file_table=(*(delta.file.stored for delta in others), *written))
