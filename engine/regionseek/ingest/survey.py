"""What is in the roots now: the files that are there, and the indexed ones that are gone rather than offline."""

import logging
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regionseek import sources
from regionseek.ingest.targets import Targets
from regionseek.paths import ancestors, folder_prefix
from regionseek.sources import Listing, Request
from regionseek.sources.selection import Library, Selection
from regionseek.sources.source import FACTS
from regionseek.store.file_table import within
from regionseek.store.manifest import NAMED_FILES, Root

NOT_INDEXED = -1

log = logging.getLogger(__name__)


class Listed(NamedTuple):
    """Files side by side."""

    paths: pa.Array
    roots: np.ndarray
    facts: np.ndarray  # (files, FACTS)
    tokens: pa.Array  # null for local files

    def filter(self, keep: np.ndarray) -> "Listed":
        return Listed(self.paths.filter(keep), self.roots[keep], self.facts[keep], self.tokens.filter(keep))


class Survey(NamedTuple):
    roots: tuple[Root, ...]  # with their volumes, and what is offline in them
    listed: Listed
    indexed_row: np.ndarray  # of each listed file, or NOT_INDEXED
    gone: np.ndarray  # rows of the indexed files
    passed_over: Counter[bytes]
    reasons: dict[str, str]  # why places are offline, where that is known


class _IndexedFiles:
    """The file table's rows by root. Each look-up costs only as much as the roots concerned hold."""

    def __init__(self, table: pa.Table, library: Library) -> None:
        self.paths = table["absolute"]
        self.roots = table["root"].to_numpy()
        self._library = library

    @cached_property
    def _by_root(self) -> tuple[np.ndarray, np.ndarray, pa.Array]:
        order = self.roots.argsort(kind="stable")
        return order, self.roots[order], self.paths.cast(pa.large_binary()).combine_chunks()

    def _entered_under(self, root: Root) -> pa.Array:
        order, roots, paths = self._by_root
        return paths.take(order[roots.searchsorted(root.number) : roots.searchsorted(root.number, "right")])

    def paths_in(self, root: Root) -> list[bytes]:
        paths = self._entered_under(root).to_pylist()
        # The files of a new, nested root are still entered under the root around it.
        for outer in self._library.roots.around(root.path) if root.walked else ():
            if outer.number != root.number:
                candidates = self._entered_under(outer)
                paths += candidates.filter(pc.starts_with(candidates, folder_prefix(root.path))).to_pylist()
        return paths


def survey(table: pa.Table, targets: Targets, index_folder: str, distrust_times: bool) -> Survey:
    library = Library(targets.roots, targets.removed, index_folder)
    indexed = _IndexedFiles(table, library)
    listings: dict[int, Listing] = {}
    walked_parts, named_parts = list[Listed](), list[Listed]()
    for root in targets.roots:
        whole, named = root.number in targets.refreshed, targets.named_files.get(root.number, [])
        if whole or named:
            source = sources.source_of(root) if whole else sources.source(NAMED_FILES)
            request = Request(root, Selection(root, library), partial(indexed.paths_in, root), named, whole)
            changed = targets.changed.get(root.number, ())
            listing = source.list(replace(request, changed=changed, distrust_times=distrust_times))
            (walked_parts if root.walked else named_parts).append(_as_columns(root.number, listing))
            listings[root.number] = replace(listing, paths=[], tokens=[])
    listed = _each_file_once(_joined(walked_parts), _joined(named_parts))

    indexed_row = pc.index_in(listed.paths, value_set=indexed.paths).fill_null(NOT_INDEXED).to_numpy()
    in_part = {number for number, listing in listings.items() if listing.only_changed}
    in_full = targets.refreshed - in_part
    is_missing = _looked_for(indexed, replace(targets, refreshed=in_full), library)
    if in_part:
        places = [os.fsdecode(place) for number in in_part for place in targets.changed[number]]
        is_missing |= np.isin(indexed.roots, list(in_part)) & within(indexed.paths, places).paths
    is_missing[indexed_row[indexed_row != NOT_INDEXED]] = False
    refreshed = [listings[number] for number in targets.refreshed]
    gone, absent = _gone_or_offline(indexed, np.flatnonzero(is_missing), refreshed)

    roots = tuple(
        _after_listing(root, listings.get(root.number), absent, root.number in in_full) for root in targets.roots
    )
    passed_over: Counter[bytes] = Counter()
    for listing in refreshed:
        passed_over.update(listing.passed_over)
    log.info("listed %d files in %d roots; %d indexed files are gone", len(listed.paths), len(listings), len(gone))
    reasons = {os.fsdecode(place): reason for listing in refreshed for place, reason in listing.reasons.items()}
    return Survey(roots, listed, indexed_row, gone, passed_over, reasons)


def _as_columns(root: int, listing: Listing) -> Listed:
    count = len(listing.paths)
    return Listed(
        pa.array(listing.paths, pa.large_binary()),
        np.full(count, root, np.int32),
        np.frombuffer(listing.facts, np.int64).reshape(count, len(FACTS)),
        pa.array(listing.tokens, pa.binary()) if listing.tokens else pa.nulls(count, pa.binary()),
    )


def _each_file_once(walked: Listed, named: Listed) -> Listed:
    """A file that was once named on its own goes to the walked root that has since come to hold it."""
    if not len(named.paths):
        return walked
    is_first = pc.index_in(named.paths, value_set=named.paths).to_numpy() == np.arange(len(named.paths))
    return _joined([walked, named.filter(is_first & ~pc.is_in(named.paths, value_set=walked.paths).to_numpy(False))])


def _joined(parts: Iterable[Listed]) -> Listed:
    paths, roots, facts, tokens = zip(_as_columns(0, Listing()), *parts, strict=True)
    return Listed(pa.concat_arrays(paths), np.concatenate(roots), np.concatenate(facts), pa.concat_arrays(tokens))


def _looked_for(indexed: _IndexedFiles, targets: Targets, library: Library) -> np.ndarray:
    """The indexed files that would have been listed, if they were there."""
    looked_for = np.isin(indexed.roots, list(targets.refreshed))
    nested, outer = set(), set()
    for root in targets.roots:
        if root.walked and root.number in targets.refreshed:
            for other in library.roots.around(root.path):
                if other.number not in targets.refreshed:
                    nested.add(root.path)
                    outer.add(other.number)
    if nested:
        looked_for |= np.isin(indexed.roots, list(outer)) & within(indexed.paths, list(nested)).paths
    return looked_for


def _gone_or_offline(
    indexed: _IndexedFiles, missing: np.ndarray, listings: list[Listing]
) -> tuple[np.ndarray, set[str]]:
    """The rows that are gone, and the unseen places that hold the others."""
    unseen = [os.fsdecode(place) for listing in listings for place in (*listing.unlistable, *listing.away)]
    if not unseen or not len(missing):
        return missing, set()
    offline = within(indexed.paths.take(missing), unseen)
    return missing[~offline.paths], offline.places


def _after_listing(root: Root, listing: Listing | None, absent: set[str], whole: bool) -> Root:
    if listing is None or (root.walked and not whole):
        return root
    if not whole:
        return replace(root, volumes=listing.volumes)
    places = {*map(os.fsdecode, listing.unlistable), *absent.intersection(map(os.fsdecode, listing.away))}
    outermost = (place for place in places if len(places.intersection(ancestors(place))) == 1)
    start = len(os.path.join(root.path, ""))
    return replace(root, volumes=listing.volumes, offline=tuple(sorted(place[start:] for place in outermost)))
