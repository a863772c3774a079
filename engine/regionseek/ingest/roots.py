"""Add, forget and move roots. Roots may nest: a file belongs to the deepest one that holds it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.ingest.options import IngestOptions
from regionseek.paths import PathLike, contains, resolve, spellings
from regionseek.sources.walk import Walker
from regionseek.store.building import write_delta
from regionseek.store.file_table import FileTable, deletions, within
from regionseek.store.manifest import Manifest, Root
from regionseek.store.merging import merge_tiers
from regionseek.store.writer import Writer

RELOCATION_SAMPLE = 200


@dataclass(frozen=True)
class Targets:
    """What one ingest looks at."""

    roots: tuple[Root, ...]  # all of the index's, with today's settings
    next_root: int
    refreshed: frozenset[int]
    named_files: dict[int, list[bytes]]  # by root


def owner(roots: Sequence[Root], path: str) -> Root | None:
    holding = [root for root in roots if contains(root.path, path)]
    return max(holding, key=lambda root: (root.walked, len(root.path)), default=None)


def check_paths(manifest: Manifest, paths: Sequence[str], index_folder: str) -> None:
    if not paths and not manifest.roots:
        raise RegionseekError(f"the index at {index_folder} has no roots to refresh; run regionseek ingest FOLDER")
    for path in paths:
        if not os.path.exists(path) and not any(contains(path, root.path) for root in manifest.roots):
            raise RegionseekError(
                f"{path} does not exist or may not be read; check the name, its drive and permissions"
            )
        if contains(index_folder, path):
            raise InvalidOption(f"{path} is the index itself; give --index a folder of its own")


def settle(manifest: Manifest, paths: Sequence[str], options: IngestOptions) -> Targets:
    """Make roots of new folders, take named paths off the removed lists, and record the settings."""
    named = set(paths)
    roots = [
        replace(root, removed=tuple(path for path in root.removed if root.place(path) not in named))
        for root in manifest.roots
    ]
    files = [path for path in paths if os.path.exists(path) and not os.path.isdir(path)]
    folders = sorted(named.difference(files))
    next_root = manifest.next_root
    for folder in folders:
        if os.path.isdir(folder) and not any(root.walked and root.path == folder for root in roots):
            enclosing = owner(roots, folder)
            roots.append(Root(next_root, folder, hidden=bool(enclosing and enclosing.hidden)))
            next_root += 1
    roots = [_configured(root, options) if root.path in named or not paths else root for root in roots]

    # A named file that no walk would find is followed one by one, like those outside all roots.
    walkers = {root.number: cache(partial(Walker, root, roots)) for root in roots if root.walked}
    owners = {path: owner(roots, path) for path in files}
    for path, root in owners.items():
        if root and root.walked and not walkers[root.number]().would_find(os.fsencode(path)):
            owners[path] = owner([root for root in roots if not root.walked], path)
    if homeless := [os.path.dirname(path) for path, root in owners.items() if root is None]:
        roots.append(Root(next_root, os.path.commonpath(homeless), walked=False))
        next_root += 1
    named_files: dict[int, list[bytes]] = {}
    for path, root in owners.items():
        named_files.setdefault((root or roots[-1]).number, []).append(os.fsencode(path))
    refreshed = (root.number for root in roots if not paths or any(contains(folder, root.path) for folder in folders))
    return Targets(tuple(roots), next_root, frozenset(refreshed), named_files)


def _configured(root: Root, options: IngestOptions) -> Root:
    kept = () if options.clear_excludes else root.excludes
    hidden = root.hidden if options.hidden is None else options.hidden
    # A path as the shell completes it starts from the working folder, not from the root.
    typed = [resolve(glob) for glob in options.exclude if os.sep in glob.rstrip(os.sep)]
    inside = [os.path.relpath(path, root.path) for path in typed if contains(root.path, os.path.dirname(path))]
    return replace(root, excludes=tuple(dict.fromkeys([*kept, *options.exclude, *inside])), hidden=hidden)


def remove(writer: Writer, given: Sequence[PathLike]) -> int:
    """Forget roots, folders or files; returns how many files that was."""
    table, before = writer.snapshot.files.load(["entry", "root", "path"]), writer.manifest.roots
    spelt = [spellings(path, [root.path for root in before]) for path in given]
    places = pa.array([os.fsencode(place) for group in spelt for place in group], pa.binary())
    forgotten = pc.is_in(table["absolute"], value_set=places).to_numpy().copy()
    files = set(map(os.fsdecode, table["absolute"].filter(forgotten).to_pylist()))

    def is_known(place: str) -> bool:
        if place in files:
            return True
        inside = within(table["absolute"], place)
        forgotten[inside] = True
        there = os.path.lexists(place)
        related = any(contains(place, root.path) or (there and contains(root.path, place)) for root in before)
        return related or bool(inside.any())

    known = [list(filter(is_known, group)) for group in spelt]
    if [] in known:
        raise RegionseekError(f"{spelt[known.index([])][0]} is not in the index; regionseek status lists the roots")
    paths = [place for group in known for place in group]
    folders = [place for place in paths if place not in files]
    roots = [root for root in before if not any(contains(folder, root.path) for folder in folders)]
    removed = {root.number: list(root.removed) for root in roots}
    for path in paths:
        if (enclosing := owner(roots, path)) and enclosing.walked:
            removed[enclosing.number].append(os.path.relpath(path, enclosing.path))
    roots = [replace(root, removed=tuple(dict.fromkeys(removed[root.number]))) for root in roots]
    _commit_without(writer, roots, table["entry"].to_numpy()[forgotten])
    return int(forgotten.sum())


def _commit_without(writer: Writer, roots: Sequence[Root], entries: np.ndarray) -> None:
    written = [write_delta(writer, deletions(entries))] if len(entries) else []
    writer.commit(roots=tuple(roots), file_table=(*writer.manifest.file_table, *written))
    merge_tiers(writer)


def relocate(writer: Writer, given: PathLike, new: str) -> int:
    """Point the roots at or under one folder to `new`; returns how many files they hold."""
    # The old place may have become a link to the new one, so its spelling through all links is tried last.
    paths = [root.path for root in writer.manifest.roots]
    spelt = spellings(given, paths)
    old = next((place for place in reversed(spelt) if any(contains(place, path) for path in paths)), spelt[0])
    moved = {root.number: root for root in writer.manifest.roots if contains(old, root.path)}
    if not moved:
        raise RegionseekError(f"{old} is not a root of the index; regionseek status lists the roots")
    if not os.path.isdir(new):
        raise RegionseekError(f"{new} is not a folder; check the name, or connect its drive")
    for number, root in moved.items():
        path = os.path.normpath(os.path.join(new, os.path.relpath(root.path, old)))
        if any(other.path == path and other.number not in moved for other in writer.manifest.roots):
            raise RegionseekError(f"{path} is a root already; to forget the old place, run regionseek remove {old}")
        moved[number] = replace(root, path=path, offline=())
    table = writer.snapshot.files.load(["entry", "root", "path"])
    rows = np.flatnonzero(np.isin(table["root"].to_numpy(), list(moved)))
    sample = table.take(rows[:: len(rows) // RELOCATION_SAMPLE + 1]).to_pylist()
    places = (os.path.join(moved[row["root"]].path, os.fsdecode(row["path"])) for row in sample)
    if sample and not any(map(os.path.exists, places)):
        raise RegionseekError(f"{new} does not hold the images of {old}; give the folder that took its place")
    roots = [moved.get(root.number, root) for root in writer.manifest.roots]
    # Another root may have taken the files in at their new place already.
    after = FileTable([], roots).absolute_paths(table)
    covered = pc.is_in(after, value_set=after.take(rows).combine_chunks()).to_numpy().copy()
    covered[rows] = False
    _commit_without(writer, roots, table["entry"].to_numpy()[covered])
    return len(rows)
