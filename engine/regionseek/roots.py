"""Forget and move roots. The images are never touched."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek import sources
from regionseek.errors import RegionseekError
from regionseek.paths import PathLike, composed, contains, is_url, spellings
from regionseek.sources import Found
from regionseek.sources.root_map import RootMap
from regionseek.store.building import write_delta
from regionseek.store.column_writing import columns_handed_over, columns_without
from regionseek.store.file_table import FileTable, deletions, within
from regionseek.store.manifest import ADDED, Root, StoredFile
from regionseek.store.merging import merge_tiers
from regionseek.store.writer import Writer

RELOCATION_SAMPLE = 200


def remove(writer: Writer, given: Sequence[PathLike]) -> int:
    """Forget roots, folders or files; returns how many files that was."""
    files, before = writer.snapshot.files.load(["entry", "root", "path"]), _users_roots(writer)
    spelt = [spellings(path, before) for path in given]
    if added := writer.manifest.added_root:
        if inside := [group[0] for group in spelt if contains(added.path, group[0])]:
            raise RegionseekError(f"the index holds the only copy of {inside[0]}; to lose it, delete it by its key")
        files = files.filter(pc.not_equal(files["root"], added.number))
    overlap = within(files["absolute"], [place for group in spelt for place in group])

    places: dict[str, None] = {}
    behind_links = []
    for group in spelt:
        known = [place for place in group if place in overlap.places or _concerns_a_root(place, before)]
        if not known:
            raise RegionseekError(f"{group[0]} is not in the index; regionseek status lists the roots")
        places |= dict.fromkeys(known)
        if composed(group[0]) not in map(composed, known):
            behind_links.append(group[0])

    forgotten = {root.number: root.path for place in places for root in before.within(place)}
    roots = _keeping_out([root for root in writer.manifest.roots if root.number not in forgotten], list(places))
    walked = [path for path in forgotten.values() if before.walked_at(path)]
    removed = tuple(dict.fromkeys([*writer.manifest.removed, *walked, *behind_links]))
    entries = files["entry"].to_numpy()[overlap.paths]
    _commit_without(writer, entries, roots, removed, columns_without(writer, entries))
    return int(overlap.paths.sum())


def _users_roots(writer: Writer) -> RootMap:
    """Added images are part of the index, even where that lies in a folder that is removed or relocated."""
    return RootMap(root for root in writer.manifest.roots if root.kind != ADDED)


def _concerns_a_root(place: str, roots: RootMap) -> bool:
    """Though it holds no indexed image yet."""
    if roots.within(place):
        return True
    return roots.holds(place) and (os.path.islink(place) or sources.look(place) is not Found.NOTHING)


def _keeping_out(roots: Sequence[Root], places: Sequence[str]) -> list[Root]:
    """Each place is noted in the root whose next listing would bring it back."""
    owners, noted = RootMap(roots), defaultdict(list)
    for place in places:
        if root := owners.owner(place):
            noted[root.number].append(place[len(os.path.join(root.path, "")) :])
    return [replace(root, removed=tuple(dict.fromkeys([*root.removed, *noted[root.number]]))) for root in roots]


def relocate(writer: Writer, given: PathLike, new: str) -> int:
    """Point the roots at or under one folder to `new`; returns how many files they hold."""
    before = _users_roots(writer)
    spelt = spellings(given, before)
    # The old place may have become a link to the new one, so its spelling through all links is tried last.
    old = next((place for place in reversed(spelt) if before.within(place)), None)
    if old is None:
        raise RegionseekError(f"{spelt[0]} is not a root of the index; regionseek status lists the roots")
    if container := sources.container_of(new):
        container.check(new)
    if sources.look(new) is not Found.COLLECTION:
        raise RegionseekError(f"{new} is not a folder; check the name, or connect its drive")

    def at_new_place(path: str) -> str:
        return os.path.join(new, path[len(old) :].lstrip(os.sep)).rstrip(os.sep) or os.sep

    moved = {root.number: _moved(root, at_new_place(root.path)) for root in before.within(old)}
    if sources.container_of(new) and not all(root.walked for root in moved.values()):
        raise RegionseekError(f"files that were named one by one can only move to a folder; ingest {new} instead")
    roots = [moved.get(root.number, root) for root in writer.manifest.roots]
    files = writer.snapshot.files.load(["entry", "content_number", "root", "path"])
    paths = FileTable([], roots).absolute_paths(files)
    root_numbers = files["root"].to_numpy()
    is_moved = np.isin(root_numbers, list(moved))
    moved_paths = paths.filter(is_moved).combine_chunks()
    if len(moved_paths) and not _any_found(moved_paths):
        raise RegionseekError(f"{new} does not hold the images of {old}; give the folder that took its place")

    # The new place may have been ingested already, as a root of its own or inside another.
    doubles = [
        double.number
        for root in moved.values()
        if root.walked and (double := before.walked_at(root.path)) and double.number not in moved
    ]
    is_repeated = pc.is_in(paths, value_set=moved_paths).to_numpy() & ~is_moved
    dropped = is_repeated | np.isin(root_numbers, doubles)
    removed = tuple(at_new_place(path) if contains(old, path) else path for path in writer.manifest.removed)
    # A file that was entered twice keeps the user's columns of either entry.
    heirs = files.filter(is_moved).take(pc.index_in(paths.filter(is_repeated), value_set=moved_paths))
    columns = columns_handed_over(writer, files["entry"].to_numpy()[is_repeated], heirs)
    _commit_without(writer, files["entry"].to_numpy()[dropped], _merged(roots, doubles), removed, columns)
    return len(moved_paths)


def _moved(root: Root, path: str) -> Root:
    # The next listing learns the new volumes. Until then, a place without any image counts as away.
    volumes = tuple(replace(volume, identity="", stand_in="") for volume in root.volumes if volume.place)
    kind = sources.kind_of(path) if root.walked else root.kind
    if not is_url(path) and not os.path.lexists(path) and kind == "folder":  # an archive that has yet to arrive
        kind = "folder" if is_url(root.path) else root.kind
    return replace(root, path=path, kind=kind, offline=(), volumes=volumes)


def _any_found(paths: pa.Array) -> bool:
    sample = paths[:: len(paths) // RELOCATION_SAMPLE + 1].to_pylist()
    return any(sources.look(os.fsdecode(path)) is not Found.NOTHING for path in sample)


def _merged(roots: Sequence[Root], doubles: Sequence[int]) -> list[Root]:
    """Without the doubles. What they kept out stays out."""
    by_path = {root.path: root for root in roots if root.number in doubles}
    merged = []
    for root in roots:
        double = by_path.get(root.path) if root.walked else None
        if double is None:
            merged.append(root)
        elif double is not root:
            excludes = tuple(dict.fromkeys(root.excludes + double.excludes))
            merged.append(replace(root, excludes=excludes, removed=tuple(dict.fromkeys(root.removed + double.removed))))
    return merged


def _commit_without(
    writer: Writer,
    entries: np.ndarray,
    roots: Sequence[Root],
    removed: tuple[str, ...],
    columns: tuple[StoredFile, ...],
) -> None:
    written = [write_delta(writer, deletions(entries))] if len(entries) else []
    writer.commit(
        roots=tuple(roots), removed=removed, file_table=(*writer.manifest.file_table, *written), columns=columns
    )
    merge_tiers(writer)
