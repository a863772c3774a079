"""Notice that an ingest has taken in the new place of a root that is still entered at its old one."""

import os

import numpy as np
import pyarrow as pa

from regionseek import sources
from regionseek.ingest.options import Relocation
from regionseek.sources import Found
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.snapshot import Snapshot

SAMPLE = 20


def likely_relocations(snapshot: Snapshot, first_new_entry: int) -> list[Relocation]:
    """The roots whose images have mostly just been added elsewhere, and are missing where they were."""
    files = snapshot.files.load(["entry", "content_number", "root", "path"])
    files = files.filter(files["content_number"].to_numpy() != NO_CONTENT).combine_chunks()
    contents, roots = files["content_number"].to_numpy(), files["root"].to_numpy()
    is_new = files["entry"].to_numpy() >= first_new_entry
    new_row = np.full(snapshot.manifest.next_content, -1)
    new_row[contents[is_new]] = np.flatnonzero(is_new)
    twins = new_row[contents]
    repeated = np.flatnonzero(~is_new & (twins >= 0) & (roots[twins] != roots))
    repeated = repeated[roots[repeated].argsort(kind="stable")]
    starts = roots[repeated].searchsorted(np.arange(snapshot.manifest.next_root + 1))
    sizes = np.bincount(roots, minlength=snapshot.manifest.next_root)

    relocations = []
    for root in snapshot.manifest.roots:
        first, end = starts[root.number : root.number + 2]
        if end - first > sizes[root.number] / 2:
            sample = repeated[first : end : (end - first) // SAMPLE + 1]
            if new_place := _new_place(files.take(sample), files.take(twins[sample])):
                relocations.append(Relocation(root.path, new_place))
    return relocations


def _new_place(old: pa.Table, new: pa.Table) -> str | None:
    old_paths = map(os.fsdecode, old["absolute"].to_pylist())
    if sum(sources.look(path) is Found.NOTHING for path in old_paths) <= len(old) / 2:
        return None
    for relative, new_path in zip(old["path"].to_pylist(), new["absolute"].to_pylist(), strict=True):
        if new_path.endswith(ending := os.fsencode(os.sep) + relative):
            return os.fsdecode(new_path.removesuffix(ending))
    return None
