"""`add`, `add_many` and `delete`. Images are decoded before the lock is taken, so others wait only for commits."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from typing import NamedTuple

from regionseek.errors import InvalidOption, MissingExtra, UnreadableImage
from regionseek.ingest.intake import COMMIT_ROWS, COMMIT_SECONDS
from regionseek.ingest.options import IngestOptions
from regionseek.ingest.worker import RETRY_ALWAYS, Described, Failed
from regionseek.items.committing import commit_deletions, commit_items, stored_contents
from regionseek.items.describing import describe_here, described_by_workers, pixel_limit
from regionseek.items.item import GivenItem, Item, as_item
from regionseek.store import manifest_files, merging
from regionseek.store.keys import checked_key, name_of
from regionseek.store.manifest import ADDED, Manifest
from regionseek.store.pack_writing import with_added_root
from regionseek.store.snapshot import Reader, Snapshot
from regionseek.store.writer import Writer, open_writer

FEW = 24  # so many are described sooner than workers start
MANY = 10_000  # what to expect of an iterable that does not tell its length
COMMIT_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Added:
    key: str
    path: str  # as hits give it; no file has this name
    content_id: str
    replaced: bool  # the key was there before


class ItemFailure(NamedTuple):
    key: str
    reason: str


@dataclass
class AddReport:
    """Each item counts as one of added, replaced and failed."""

    added: int = 0
    replaced: int = 0
    failed: int = 0
    decoded: int = 0
    failures: list[ItemFailure] = field(default_factory=list)


def add(reader: Reader, given: GivenItem, wait: float) -> Added:
    snapshot = _current(reader, wait)
    item = _described(as_item(given, pixel_limit(snapshot.manifest)), snapshot)
    replaced = False
    if not isinstance(item.outcome, Failed):
        with _writing(reader, wait) as writer:
            replaced = bool(commit_items(writer, [item]))
            merging.merge_tiers(writer)
    if isinstance(failure := item.outcome, Failed):
        if failure.retry not in (None, RETRY_ALWAYS):
            raise MissingExtra(str(failure.retry), f"Reading the image for {item.key!r:.80}")
        raise UnreadableImage(f"cannot read the image for {item.key!r:.80}: {failure.reason}")
    path = os.path.join(reader.folder, ADDED, name_of(item.key).decode())
    return Added(item.key, path, item.content_id.hex(), replaced)


def add_many(reader: Reader, given: Iterable[GivenItem], options: IngestOptions, wait: float) -> AddReport:
    snapshot, report = _current(reader, wait), AddReport()
    expected = length_hint(given, MANY)
    items = (as_item(each, pixel_limit(snapshot.manifest)) for each in given)
    first = list(islice(items, FEW + 1))
    if len(first) <= FEW:
        _commit(reader, [_described(item, snapshot) for item in first], report, wait, merging.merge_tiers)
        return report
    described = described_by_workers(chain(first, items), expected, snapshot, options)
    # A commit writes every byte of its batch. The workers go on with the next meanwhile.
    with closing(described), ThreadPoolExecutor(1) as committer:
        commit = committer.submit(lambda: None)
        for batch in _batches(described):
            commit.result()
            commit = committer.submit(_commit, reader, batch, report, wait, merging.merge_during_ingest)
        commit.result()
    with _writing(reader, wait) as writer:
        merging.merge_tiers(writer)
    return report


def delete(reader: Reader, keys: Sequence[str], wait: float) -> int:
    checked = list(dict.fromkeys(map(checked_key, keys)))
    _check_wait(wait)
    with open_writer(reader.folder, wait=wait, previous=reader.snapshot()) as writer:
        if deleted := commit_deletions(writer, checked):
            merging.merge_tiers(writer)
        return deleted


def create_if_missing(folder: Path, wait: float) -> None:
    """An empty index, to which `ingest` can already add families."""
    if manifest_files.load(folder) is None:
        with open_writer(folder, create=True, wait=wait) as writer:
            writer.commit(**with_added_root(writer.manifest, folder)[1])


def _check_wait(wait: float) -> None:
    if not isinstance(wait, int | float) or not wait >= 0:
        raise InvalidOption(f"wait is a number of seconds, 0 or more, not {wait!r}")


def _current(reader: Reader, wait: float) -> Snapshot:
    """Nothing is made until there is something to add. An index that has lost its manifests is left to `ingest`."""
    _check_wait(wait)
    return reader.snapshot() if reader.finds_index() else Snapshot(reader.folder, Manifest())


@contextmanager
def _writing(reader: Reader, wait: float) -> Iterator[Writer]:
    previous = reader.snapshot() if reader.finds_index() else None
    with open_writer(reader.folder, create=previous is None, wait=wait, previous=previous) as writer:
        yield writer


def _described(item: Item, snapshot: Snapshot) -> Item:
    if item.outcome is None:
        stored = stored_contents(snapshot, [item.content_id]).get(item.content_id)
        if not (stored and stored.is_complete):
            describe_here(item, snapshot.manifest)
    return item


def _batches(items: Iterator[Item]) -> Iterator[list[Item]]:
    batch, size, started = list[Item](), 0, time.monotonic()
    for item in items:
        batch.append(item)
        size += len(item.data)
        if len(batch) >= COMMIT_ROWS or size >= COMMIT_BYTES or time.monotonic() - started > COMMIT_SECONDS:
            yield batch
            batch, size, started = [], 0, time.monotonic()
    yield batch


def _commit(reader: Reader, items: list[Item], report: AddReport, wait: float, merge: Callable[[Writer], None]) -> None:
    present: set[str] = set()
    if not all(isinstance(item.outcome, Failed) for item in items):
        with _writing(reader, wait) as writer:
            present = commit_items(writer, items)
            merge(writer)
    for item in items:
        if isinstance(item.outcome, Failed):
            report.failed += 1
            report.failures.append(ItemFailure(item.key, item.outcome.reason))
            continue
        report.decoded += isinstance(item.outcome, Described)
        report.replaced += item.key in present
        report.added += item.key not in present
        present.add(item.key)
