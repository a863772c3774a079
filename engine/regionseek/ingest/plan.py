"""Compare the folders with the file table, without reading any file."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek.ingest.batch import RETRY_ALWAYS
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.options import CHECKS, IngestOptions
from regionseek.ingest.roots import Targets
from regionseek.ingest.survey import FACTS, survey
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.manifest import Root
from regionseek.store.mapped import as_binary
from regionseek.store.snapshot import Snapshot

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
    roots, paths, root_of, facts, match, gone = survey(known, targets, os.fspath(snapshot.folder))

    # Row -1, one past the end, stands for "not known".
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
    retried = options.retry_failed or options.changes_limit(snapshot.manifest.max_pixels)
    due = np.append(pc.is_in(known["retry"], value_set=_due_retries()).to_numpy(), False)
    still_failing = holds & same_root & (held == NO_CONTENT) & ~due[match] & (not retried)

    rows = np.flatnonzero(~unchanged & ~still_failing)
    content = np.where(holds[rows], held[rows], NO_CONTENT)
    if compared and len(gone) and len(rows):  # the files of a renamed folder keep all their facts
        gone_facts = as_binary(np.column_stack([old[gone] for old in old_facts]))
        twin = pc.index_in(as_binary(facts[rows]), value_set=gone_facts).fill_null(-1).to_numpy()
        content = np.where((twin >= 0) & (match[rows] < 0), old_content[gone][twin], content)
    sizes = facts[rows, 0]
    distinct, counts = np.unique(sizes, return_counts=True)
    pending = {
        "path": paths.filter(~unchanged & ~still_failing),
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
