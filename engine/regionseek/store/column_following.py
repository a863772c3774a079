"""Which earlier file a new entry of the file table is, so that the user's columns stay with it.

The values of a file that has vanished are kept until `compact`, as its features are. So they also come back to a file
that was away for one ingest, or whose entry was lost to damage.
"""

import os
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek.store.file_table import NO_CONTENT
from regionseek.store.manifest import Root
from regionseek.store.snapshot import Snapshot

SEPARATOR = os.fsencode(os.sep)


class Owner(NamedTuple):
    entry: int
    content_number: int
    path: bytes

    def ending(self, names: int) -> Hashable:
        """An added image's path is one name, and it is never taken for an image with another."""
        if SEPARATOR not in self.path:
            return self.content_number, self.path
        return self.content_number, tuple(self.path.split(SEPARATOR)[::-1][:names])


def owners_of(snapshot: Snapshot, files: pa.Table, added: Root | None = None) -> pa.Table:
    """What a row of the columns keeps of each of these rows of the file table. `added` may not be committed yet."""
    paths = snapshot.files.absolute_paths(files)
    if added := added or snapshot.manifest.added_root:
        paths = pc.if_else(pc.equal(files["root"], added.number), files["path"], paths)
    return pa.table({"entry": files["entry"], "content_number": files["content_number"], "path": paths})


def predecessors(snapshot: Snapshot, new: pa.Table, deleted: np.ndarray) -> np.ndarray:
    """For each new row of the file table, the entry that it continues, or -1."""
    if not len(new) or not len(snapshot.columns.filled_rows()):
        return np.full(len(new), -1)
    leaving, vanished = _leaving(snapshot, deleted), _vanished(snapshot, new)
    found: dict[int, int] = {}
    if leaving or vanished:
        arriving, earlier = _listed(owners_of(snapshot, new)), sorted([*leaving, *vanished])
        found = _paired_by_content(arriving, earlier)
        # Else it is the file that was at its path, edited. Long after, that would be another picture of the same name.
        after_damage = any(root.unaccounted for root in snapshot.manifest.roots)
        at_path = {owner.path: owner.entry for owner in (earlier if after_damage else leaving)}
        found = {owner.entry: at_path[owner.path] for owner in arriving if owner.path in at_path} | found
    return np.array([found.get(entry, -1) for entry in new["entry"].to_pylist()])


def _listed(owners: pa.Table) -> list[Owner]:
    return list(map(Owner, *(owners[name].to_pylist() for name in Owner._fields)))


def _leaving(snapshot: Snapshot, deleted: np.ndarray) -> list[Owner]:
    """With those that have no values: a copy of theirs must not take another's."""
    owners = []
    for delta, live in zip(snapshot.files.deltas, snapshot.files.live, strict=True):
        if len(rows := np.flatnonzero(live & np.isin(delta.keys["entry"], deleted))):
            owners += _listed(owners_of(snapshot, delta.read(["entry", "content_number", "root", "path"]).take(rows)))
    return owners


def _vanished(snapshot: Snapshot, new: pa.Table) -> list[Owner]:
    columns = snapshot.columns
    rows = columns.filled_rows()
    entries, contents = columns.key("entry")[rows], columns.key("content_number")[rows]
    wanted = ~np.isin(entries, snapshot.files.entries())
    if not any(root.unaccounted for root in snapshot.manifest.roots):
        wanted &= np.isin(contents, new["content_number"].to_numpy())
    paths = columns.paths(rows[wanted]).to_pylist()
    return list(map(Owner, entries[wanted].tolist(), contents[wanted].tolist(), paths))


def _paired_by_content(arriving: list[Owner], earlier: list[Owner]) -> dict[int, int]:
    """Among copies, those whose paths end most alike are paired first."""
    by_content: dict[int, tuple[list[Owner], list[Owner]]] = defaultdict(lambda: ([], []))
    for side, owners in enumerate((arriving, earlier)):
        for owner in owners:
            if owner.content_number != NO_CONTENT:
                by_content[owner.content_number][side].append(owner)
    pairs: dict[int, int] = {}
    for new, old in by_content.values():
        deepest = max(owner.path.count(SEPARATOR) + 1 for owner in new) if len(new) * len(old) > 1 else 0
        for names in range(deepest, -1, -1):
            waiting = defaultdict(list)
            for owner in old:
                waiting[owner.ending(names)].append(owner)
            for owner in new:
                if owner.entry not in pairs and (alike := waiting[owner.ending(names)]):
                    pairs[owner.entry] = alike.pop().entry
            old = sorted(owner for alike in waiting.values() for owner in alike)
    return pairs
