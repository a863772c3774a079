"""Compare what the sources list with the file table, and decide which files to read. Reads none itself."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek.imaging.revisions import deserves_retry
from regionseek.ingest.contents import KnownContents
from regionseek.ingest.options import CHECKS, IngestOptions
from regionseek.ingest.survey import NOT_INDEXED, Listed, survey
from regionseek.ingest.targets import Targets
from regionseek.ingest.worker import RETRY_ALWAYS
from regionseek.sources.source import FACTS
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.manifest import FIRST_DECODER, Root
from regionseek.store.mapped import as_binary
from regionseek.store.snapshot import Snapshot

EXTRA_MODULES = {"formats": ("pillow_jxl", "rawpy")}
NO_ENTRY = -1
_COLUMNS = ("entry", "content_number", "root", "path", *FACTS, "token", "error", "retry", "decoder")


class Pending(NamedTuple):
    """A file that needs reading, or a new entry."""

    path: bytes
    root: int
    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int
    token: bytes | None
    old_entry: int  # or NO_ENTRY
    old_content: int
    content: int  # where the facts alone tell it, else NO_CONTENT
    untouched: bool  # the old entry has the right root and facts
    surely_new: bool  # nothing else has its size, so hashing it first would save no decoding
    has_no_twin: bool = False  # it has a token, and no other pending file has that and its size


@dataclass
class Plan:
    roots: tuple[Root, ...]
    pending: pa.Table  # the columns of Pending, in the order of reading
    gone_entries: np.ndarray
    gone_contents: np.ndarray
    unchanged: int
    still_failing: list[str | None]  # the `retry` of each failed file that is left alone
    passed_over: Counter[bytes]
    offline_reasons: dict[str, str]


def pending_files(plan: Plan) -> Iterator[Pending]:
    for rows in plan.pending.select(Pending._fields).to_batches(4096):
        yield from map(Pending, *rows.to_pydict().values())


class _OldEntries:
    """What the file table says of each listed file."""

    def __init__(self, table: pa.Table, rows: np.ndarray, listed: Listed) -> None:
        self.exists = rows != NOT_INDEXED
        self._table = table
        self._rows = rows
        self.entry = self._column("entry", NO_ENTRY)
        self.content = self._column("content_number", NO_CONTENT)
        self.same_root = self._column("root", -1) == listed.roots
        self._same = {fact: self._column(fact, -1) == listed.facts[:, column] for column, fact in enumerate(FACTS)}
        self._same_token = np.ones(len(rows), bool)
        if listed.tokens.null_count < len(rows):
            tokens = table["token"].take(pa.array(rows, mask=~self.exists))
            self._same_token = pc.equal(tokens.fill_null(b""), listed.tokens.fill_null(b"")).to_numpy()

    def _column(self, name: str, absent: int) -> np.ndarray:
        # NOT_INDEXED is -1, and so picks the appended value.
        return np.append(self._table[name].to_numpy(), absent)[self._rows]

    def agree_on(self, facts: tuple[str, ...]) -> np.ndarray:
        """With no facts to go by, none does."""
        if not facts:
            return np.zeros_like(self.exists)
        return np.logical_and.reduce([self.exists, self._same_token, *(self._same[fact] for fact in facts)])


def make_plan(snapshot: Snapshot, contents: KnownContents, targets: Targets, options: IngestOptions) -> Plan:
    table = snapshot.files.load(_COLUMNS)
    found = survey(table, targets, os.fspath(snapshot.folder), distrust_times=not CHECKS[options.check])
    old = _OldEntries(table, found.indexed_row, found.listed)
    same_bytes = old.agree_on(CHECKS[options.check])

    # Most files need nothing: they hold a content that is up to date, or failed for a reason that still stands.
    unchanged = same_bytes & old.same_root & contents.up_to_date[old.content]
    retry_all = options.retry_failed or options.changes_limit(snapshot.manifest.max_pixels)
    still_failing = same_bytes & old.same_root & (old.content == NO_CONTENT) & (not retry_all)
    failures = table.select(["error", "retry", "decoder"]).take(found.indexed_row[still_failing]).to_pylist()
    standing = _failures_that_stand(failures)
    still_failing[still_failing] = standing

    to_do = ~unchanged & ~still_failing
    files = found.listed.filter(to_do)
    gone = table.select(["entry", "content_number", *FACTS]).take(found.gone)
    content = np.where(same_bytes, old.content, NO_CONTENT)[to_do]
    if CHECKS[options.check]:
        content = np.where(old.exists[to_do], content, _contents_of_renamed(files, gone))
    pending = {
        "path": files.paths,
        "root": files.roots,
        **{fact: files.facts[:, column] for column, fact in enumerate(FACTS)},
        "token": files.tokens,
        "old_entry": old.entry[to_do],
        "old_content": old.content[to_do],
        "content": np.where(contents.is_stored[content], content, NO_CONTENT),
        "untouched": (old.agree_on(FACTS) & old.same_root)[to_do],
        "surely_new": _is_only_of_its_size(files.facts[:, FACTS.index("size")], contents),
        "has_no_twin": _has_no_twin(files),
    }
    return Plan(
        roots=found.roots,
        pending=_in_reading_order(pa.table(pending)),
        gone_entries=gone["entry"].to_numpy(),
        gone_contents=gone["content_number"].to_numpy(),
        unchanged=int(unchanged.sum()),
        still_failing=[failure["retry"] for failure, stands in zip(failures, standing, strict=True) if stands],
        passed_over=found.passed_over,
        offline_reasons=found.reasons,
    )


def _failures_that_stand(failures: list[dict]) -> list[bool]:
    """One does not if its cause was passing, or the extra that it needed has come, or the decoder has been mended."""
    installed = [extra for extra, modules in EXTRA_MODULES.items() if all(map(find_spec, modules))]
    due = {RETRY_ALWAYS, *installed}
    return [
        failure["retry"] not in due and not deserves_retry(failure["decoder"] or FIRST_DECODER, failure["error"])
        for failure in failures
    ]


def _contents_of_renamed(files: Listed, gone: pa.Table) -> np.ndarray:
    """The local files of a renamed folder keep all their facts, so they need not be read."""
    if not len(gone) or not len(files.paths):
        return np.full(len(files.paths), NO_CONTENT)
    gone_facts = as_binary(np.column_stack([gone[fact].to_numpy() for fact in FACTS]))
    former_row = pc.index_in(as_binary(files.facts), value_set=gone_facts)
    content = gone["content_number"].take(former_row).fill_null(NO_CONTENT).to_numpy()
    return np.where(files.tokens.is_null().to_numpy(False), content, NO_CONTENT)


def _is_only_of_its_size(sizes: np.ndarray, contents: KnownContents) -> np.ndarray:
    distinct, counts = np.unique(sizes, return_counts=True)
    return (counts[distinct.searchsorted(sizes)] == 1) & ~np.isin(sizes, contents.sizes)


def _has_no_twin(files: Listed) -> np.ndarray:
    if files.tokens.null_count == len(files.tokens):
        return np.zeros(len(files.tokens), bool)
    sizes = pa.array(files.facts[:, FACTS.index("size")]).cast(pa.string()).cast(pa.binary())
    keys = pc.binary_join_element_wise(sizes, files.tokens.fill_null(b""), pa.scalar(b":"))
    kinds = keys.dictionary_encode().indices.to_numpy()
    return (np.bincount(kinds)[kinds] == 1) & files.tokens.is_valid().to_numpy(False)


def _in_reading_order(pending: pa.Table) -> pa.Table:
    """Files by path, and then each archive from its start to its end."""
    is_file = pending["token"].is_null().to_numpy()
    keys = {name: np.where(is_file, -1, pending[name].to_numpy()) for name in ("root", "inode")}
    order = pa.table(keys | {"path": pending["path"]})
    return pending.take(pc.sort_indices(order, [(name, "ascending") for name in order.column_names]))
