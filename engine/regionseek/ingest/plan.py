"""Compare the folders with the file table, without reading any file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek.ingest import walk
from regionseek.ingest.batch import RETRY_ALWAYS
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.options import CHECKS, IngestOptions
from regionseek.ingest.roots import Targets
from regionseek.store.file_table import NO_CONTENT, folder_prefix
from regionseek.store.manifest import Root
from regionseek.store.mapped import as_binary
from regionseek.store.snapshot import Snapshot

FACTS = ("size", "mtime_ns", "ctime_ns", "inode")
EXTRA_MODULES = {"formats": ("pillow_jxl", "rawpy")}


class Pending(NamedTuple):
    """A file that needs reading, or a new entry."""

    path: bytes
    root: int
    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int
    old_entry: int  # or -1
    old_content: int
    content: int  # where the facts alone tell it, else NO_CONTENT
    untouched: bool  # the old entry has the right root and facts
    surely_new: bool  # nothing else has its size, so hashing it first would save no decoding


@dataclass
class Plan:
    roots: tuple[Root, ...]
    pending: pa.Table  # the columns of Pending, in order of path
    gone_entries: np.ndarray
    gone_contents: np.ndarray
    unchanged: int
    still_failing: list[str | None]  # the `retry` of each failed file that is left alone


def pending_files(plan: Plan) -> Iterator[Pending]:
    for batch in plan.pending.select(Pending._fields).to_batches(4096):
        yield from map(Pending, *batch.to_pydict().values())


def make_plan(snapshot: Snapshot, contents: KnownContents, targets: Targets, options: IngestOptions) -> Plan:
    known = snapshot.files.load(["entry", "content_number", "root", "path", *FACTS, "retry"])
    known_roots = known["root"].to_numpy()
    roots, paths, root_of, facts = _survey(known, targets, os.fspath(snapshot.folder))

    # Row -1, one past the end, stands for "not known".
    match = pc.index_in(paths, value_set=known["absolute"]).fill_null(-1).to_numpy()
    old_entry = np.append(known["entry"].to_numpy(), -1)
    old_content = np.append(known["content_number"].to_numpy(), NO_CONTENT)
    old_facts = [known[fact].to_numpy() for fact in FACTS]
    equal = np.zeros((len(FACTS), len(match)), bool)
    for column, old in enumerate(old_facts if len(known) else ()):
        equal[column] = (facts[:, column] == old[match]) & (match >= 0)
    compared = CHECKS[options.check]
    holds = np.logical_and.reduce(equal[:compared]) & (compared > 0)
    same_root = np.append(known_roots, -1)[match] == root_of

    held = old_content[match]
    unchanged = holds & same_root & contents.complete[held]
    retried = options.retry_failed or options.max_pixels not in (None, snapshot.manifest.max_pixels)
    due = np.append(pc.is_in(known["retry"], value_set=_due_retries()).to_numpy(), False)
    still_failing = holds & same_root & (held == NO_CONTENT) & ~due[match] & (not retried)

    unseen = np.isin(known_roots, list(targets.refreshed))
    unseen[match[match >= 0]] = False
    gone = _not_offline(known, np.flatnonzero(unseen), roots)

    rows = np.flatnonzero(~unchanged & ~still_failing)
    content = np.where(holds[rows], held[rows], NO_CONTENT)
    if compared and len(gone) and len(rows):  # the files of a renamed folder keep all their facts
        gone_facts = as_binary(np.column_stack([old[gone] for old in old_facts]))
        twin = pc.index_in(as_binary(facts[rows]), value_set=gone_facts).fill_null(-1).to_numpy()
        content = np.where((twin >= 0) & (match[rows] < 0), old_content[gone][twin], content)
    sizes = facts[rows, 0]
    distinct, counts = np.unique(sizes, return_counts=True)
    pending = {
        "path": paths.take(rows),
        "root": root_of[rows],
        **{fact: facts[rows, column] for column, fact in enumerate(FACTS)},
        "old_entry": old_entry[match[rows]],
        "old_content": held[rows],
        "content": np.where(contents.segment_of[content] >= 0, content, NO_CONTENT),
        "untouched": equal[:, rows].all(axis=0) & same_root[rows],
        "surely_new": (counts[distinct.searchsorted(sizes)] == 1) & ~np.isin(sizes, contents.sizes),
    }
    return Plan(
        roots,
        pa.table(pending).sort_by("path"),
        old_entry[gone],
        old_content[gone],
        int(unchanged.sum()),
        known["retry"].take(match[still_failing]).to_pylist(),
    )


def _due_retries() -> pa.Array:
    installed = [extra for extra, modules in EXTRA_MODULES.items() if all(map(find_spec, modules))]
    return pa.array([RETRY_ALWAYS, *installed])


def _survey(
    known: pa.Table, targets: Targets, index: str
) -> tuple[tuple[Root, ...], pa.ChunkedArray, np.ndarray, np.ndarray]:
    """The roots with what is offline in them, and the path, root and facts of each file that is there."""
    roots = {root.number: root for root in targets.roots}
    paths, root_of = [pa.array([], pa.large_binary())], [np.empty(0, np.int32)]
    facts = [np.empty((0, len(FACTS)), np.int64)]
    for root in sorted(targets.roots, key=lambda root: not root.walked):
        named = targets.named_files.get(root.number, [])
        refreshed = root.number in targets.refreshed
        if not refreshed and not named:
            continue
        indexed = known["absolute"].filter(pc.equal(known["root"], root.number))
        if refreshed and root.walked:
            listing = walk.walk(root, targets.roots, index)
        else:
            listing = walk.look_up(dict.fromkeys([*named, *(sorted(indexed.to_pylist()) if refreshed else ())]))
        if refreshed:
            roots[root.number] = _with_offline(root, listing, indexed)
        found, found_facts = pa.array(listing.paths, pa.large_binary()), np.frombuffer(listing.facts, np.int64)
        found_facts = found_facts.reshape(-1, len(FACTS))
        if not root.walked:  # a file once named on its own goes to the walked root that has since come to hold it
            fresh = ~pc.is_in(found, value_set=pa.concat_arrays(paths)).to_numpy(False)
            found, found_facts = found.filter(fresh), found_facts[fresh]
        paths.append(found)
        root_of.append(np.full(len(found), root.number, np.int32))
        facts.append(found_facts)
    return tuple(roots.values()), pa.chunked_array(paths), np.concatenate(root_of), np.concatenate(facts)


def _with_offline(root: Root, listing: walk.Listing, indexed: pa.ChunkedArray) -> Root:
    def held_images(folder: bytes) -> bool:
        return bool(pc.any(pc.starts_with(indexed, folder_prefix(folder))).as_py())

    if root.walked and not listing.has_files and len(indexed):
        return replace(root, offline=("",))
    unmounted = [path for mount in root.mounts if walk.is_bare(path := os.fsencode(os.path.join(root.path, mount)))]
    unmounted = list(filter(held_images, unmounted))
    offline = {*listing.unlistable, *unmounted, *filter(held_images, listing.dangling)}
    return replace(
        root,
        offline=tuple(sorted(walk.relative_to(root, path) for path in offline)),
        mounts=tuple(sorted({walk.relative_to(root, path) for path in (*listing.mounts, *unmounted)})),
    )


def _not_offline(known: pa.Table, rows: np.ndarray, roots: tuple[Root, ...]) -> np.ndarray:
    offline = {root.number: set(map(os.fsencode, root.offline)) for root in roots if root.offline}
    if not offline:
        return rows
    rows = rows[
        ~np.isin(known["root"].to_numpy()[rows], [number for number, places in offline.items() if b"" in places])
    ]

    def is_offline(root: int, path: bytes) -> bool:
        places = offline.get(root)
        while places and path and path not in places:
            path = os.path.dirname(path)
        return bool(places and path)

    pairs = zip(known["root"].take(rows).to_pylist(), known["path"].take(rows).to_pylist(), strict=True)
    return rows[np.array([not is_offline(root, path) for root, path in pairs], bool)]
