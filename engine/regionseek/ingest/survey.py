"""What is in the roots now: the files that are there, and the indexed ones that are gone rather than offline."""

import os
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek.ingest.roots import Targets
from regionseek.paths import contains
from regionseek.sources import walk
from regionseek.store.file_table import within
from regionseek.store.manifest import Root

FACTS = ("size", "mtime_ns", "ctime_ns", "inode")


class Survey(NamedTuple):
    roots: tuple[Root, ...]  # with what is offline in them
    paths: pa.ChunkedArray
    root_of: np.ndarray
    facts: np.ndarray  # (files, 4)
    match: np.ndarray  # each file's row among the known ones, or -1
    gone: np.ndarray  # rows of the known ones


def survey(known: pa.Table, targets: Targets, index_folder: str) -> Survey:
    roots, known_roots = {root.number: root for root in targets.roots}, known["root"].to_numpy()
    paths, root_of = [pa.array([], pa.large_binary())], [np.empty(0, np.int32)]
    facts = [np.empty((0, len(FACTS)), np.int64)]
    for root in sorted(targets.roots, key=lambda root: not root.walked):
        named, refreshed = targets.named_files.get(root.number, []), root.number in targets.refreshed
        if refreshed and root.walked:
            listing = walk.walk(root, targets.roots, index_folder)
        elif refreshed or named:
            followed = known["absolute"].filter(known_roots == root.number).to_pylist() if refreshed else []
            listing = walk.look_up(dict.fromkeys([*named, *sorted(followed)]))
        else:
            continue
        if refreshed:
            roots[root.number] = _with_offline(root, listing, known["absolute"])
        found = pa.array(listing.paths, pa.large_binary())
        found_facts = np.frombuffer(listing.facts, np.int64).reshape(-1, len(FACTS))
        if not root.walked:  # a file once named on its own goes to the walked root that has since come to hold it
            fresh = ~pc.is_in(found, value_set=pa.concat_arrays(paths)).to_numpy(False)
            found, found_facts = found.filter(fresh), found_facts[fresh]
        paths.append(found)
        root_of.append(np.full(len(found), root.number, np.int32))
        facts.append(found_facts)

    listed = pa.chunked_array(paths)
    match = pc.index_in(listed, value_set=known["absolute"]).fill_null(-1).to_numpy()
    unseen = _looked_for(known, targets)
    unseen[match[match >= 0]] = False
    gone = _not_offline(known, np.flatnonzero(unseen), [roots[number] for number in targets.refreshed])
    return Survey(tuple(roots.values()), listed, np.concatenate(root_of), np.concatenate(facts), match, gone)


def _looked_for(known: pa.Table, targets: Targets) -> np.ndarray:
    known_roots = known["root"].to_numpy()
    looked_for = np.isin(known_roots, list(targets.refreshed))
    others = [root for root in targets.roots if root.walked and root.number not in targets.refreshed]
    for root in (root for root in targets.roots if root.walked and root.number in targets.refreshed):
        # The files of a new, nested root are still entered under the root around it.
        if around := [other.number for other in others if contains(other.path, root.path)]:
            looked_for |= np.isin(known_roots, around) & within(known["absolute"], root.path)
    return looked_for


def _with_offline(root: Root, listing: walk.Listing, indexed: pa.ChunkedArray) -> Root:
    def held_images(place: bytes | str) -> bool:
        return bool(within(indexed, place).any())

    if root.walked and not listing.has_files and not listing.dangling and held_images(root.path):
        return replace(root, offline=("",))
    unmounted = [path for mount in root.mounts if walk.is_bare(path := os.fsencode(root.place(mount)))]
    unmounted = list(filter(held_images, unmounted))
    away = [link for link in listing.dangling if not walk.has_image_name(link) and held_images(link)]
    # A link to a file is only offline if the file's whole folder is away.
    links = [link for link in listing.dangling if walk.is_bare(os.path.dirname(os.path.realpath(link)))]
    if links:
        away += indexed.filter(pc.is_in(indexed, value_set=pa.array(links, pa.binary()))).to_pylist()
    return replace(
        root,
        offline=tuple(sorted({walk.relative_to(root, path) for path in (*listing.unlistable, *unmounted, *away)})),
        mounts=tuple(sorted({walk.relative_to(root, path) for path in (*listing.mounts, *unmounted)})),
    )


def _not_offline(known: pa.Table, rows: np.ndarray, roots: list[Root]) -> np.ndarray:
    offline = {os.fsencode(root.place(place)) for root in roots for place in root.offline}
    if not offline:
        return rows
    rows = rows[~np.isin(known["root"].to_numpy()[rows], [root.number for root in roots if "" in root.offline])]

    def is_offline(path: bytes) -> bool:
        while path not in offline and path != (folder := os.path.dirname(path)):
            path = folder
        return path in offline

    return rows[np.array([not is_offline(path) for path in known["absolute"].take(rows).to_pylist()], bool)]
