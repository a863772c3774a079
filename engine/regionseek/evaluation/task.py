"""The labelled task that methods are measured on: a gallery, its classes and the queries."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from regionseek import sources
from regionseek.catalog.corpus import Corpus
from regionseek.catalog.images import look_up
from regionseek.catalog.loading import load_bytes
from regionseek.errors import ImageUnavailable, InvalidOption, MissingExtra, RegionseekError, UnreadableImage
from regionseek.evaluation.gallery import Gallery
from regionseek.evaluation.labels import file_labels, folder_labels
from regionseek.evaluation.metrics import WEIGHTED_DEPTH
from regionseek.evaluation.options import EvaluationOptions
from regionseek.paths import read_list, resolve_all
from regionseek.search.inputs import Indexed
from regionseek.search.searcher import Example, Searcher
from regionseek.threads import map_in_order

Outcome = TypeVar("Outcome")


class Scan(NamedTuple):
    """One content's distances to every file of the gallery."""

    paths: list[str]  # the queries that hold it
    content_id: bytes
    term_distances: np.ndarray  # (terms, files)


class Task:
    """Unlabelled images are ranked, as a search would rank them, but are never queries and never relevant."""

    def __init__(self, corpus: Corpus, options: EvaluationOptions) -> None:
        roots = sorted({root.path for snapshot in corpus.snapshots for root in snapshot.manifest.roots})
        if len(roots) > 1 and not options.under and not options.where and options.labels is None:
            raise InvalidOption(
                f"there are {len(roots)} roots; give --labels, or say which to evaluate, as in --under {roots[0]}"
            )
        self.gallery = gallery = Gallery(corpus)
        if not gallery.paths:
            if options.where:
                raise InvalidOption("no indexed image passes the filters; check --where")
            raise InvalidOption("no indexed image is in that folder; check --under")
        listed = _listed_queries(options)
        paths = [*gallery.paths, *(listed or ())]
        if options.labels is None:
            self.labels, self.notes = folder_labels(paths)
        else:
            self.labels, self.notes = file_labels(options.labels, paths, [*resolve_all(options.under), *roots])
        self._exclude_self = options.exclude_self
        members = defaultdict(list)
        self._copies_in_class: Counter[tuple[str, bytes | None]] = Counter()
        for number, path in enumerate(gallery.paths):
            if path in self.labels:
                members[self.labels[path]].append(number)
                self._copies_in_class[self.labels[path], gallery.content_ids[number]] += 1
        self._members = {label: np.array(numbers) for label, numbers in members.items()}
        self._note_gallery()
        self.failures: dict[str, str] = {}
        self.unavailable: set[str] = set()  # queries whose stored features stood in for their pixels
        self.queries = self._usable_queries(listed or [path for path in gallery.paths if path in self.labels])
        if options.sample is not None and options.sample < len(self.queries):
            drawn = np.random.default_rng(options.seed).choice(len(self.queries), options.sample, replace=False)
            self.queries = [self.queries[position] for position in sorted(drawn)]

    def _note_gallery(self) -> None:
        files = len(self.gallery.paths)
        if unlabelled := files - sum(map(len, self._members.values())):
            self.notes.append(f"images with no label, which are no queries and count as misses: {unlabelled:,}")
        elif len(self._members) == 1:
            self.notes.append("all images are of one class, so any ranking is perfect; use subfolders or --labels")
        if files < WEIGHTED_DEPTH:
            self.notes.append(f"a ranking ends after {files} images, and later places count as misses")

    def _usable_queries(self, paths: Sequence[str]) -> list[str]:
        queries, alone = [], []
        for path in dict.fromkeys(paths):
            content_id = self.gallery.content_id_of(path)
            if content_id is None and sources.look(path) is not sources.Found.IMAGE:
                self.failures[path] = f"the query {path} is neither a file nor an image being evaluated"
            elif path not in self.labels:
                self.failures[path] = f"the query {path} has no label"
            elif self._has_classmates(path, content_id):
                queries.append(path)
            else:
                alone.append(path)
        if alone:
            self.notes.append(f"queries left out as the only image of their class: {len(alone):,}, such as {alone[0]}")
        if not queries and alone:
            raise RegionseekError("no query has another image of its class to find; use subfolders or --labels")
        if not queries:
            raise self._no_usable_query()
        return queries

    def _has_classmates(self, path: str, content_id: bytes | None) -> bool:
        label = self.labels[path]
        return len(self._members.get(label, ())) > self._copies_in_class[label, content_id]

    def _no_usable_query(self) -> RegionseekError:
        return RegionseekError(f"no query could be used; the first: {next(iter(self.failures.values()))}")

    def relevant(self, label: str, content_id: bytes) -> np.ndarray:
        """The numbers of the files that a query with this label and content should find."""
        members = self._members[label]
        return members[~self.gallery.hold(content_id, members)] if self._exclude_self else members

    def by_content(self, paths: Sequence[str]) -> list[list[str]]:
        """Queries, with the gallery's copies of one file together."""
        groups = defaultdict(list)
        for path in paths:
            groups[self.gallery.content_id_of(path) or path].append(path)
        return list(groups.values())

    def map_scans(self, searcher: Searcher, paths: Sequence[str], use: Callable[[Scan], Outcome]) -> Iterator[Outcome]:
        """What `use` makes of each distinct query's scan, on several threads. Unusable queries join `failures`."""

        def attempt(copies: list[str]) -> Outcome | RegionseekError:
            for snapshot in searcher.corpus.snapshots:
                snapshot.require_intact()
            try:
                example = self._example(searcher, copies)
            except (UnreadableImage, MissingExtra) as error:
                return error
            if not self._has_classmates(copies[0], example.content_id):
                return RegionseekError(f"the query {copies[0]} is a copy of the only image of its class")
            return use(Scan(copies, example.content_id, self.gallery.term_distances(searcher, example)))

        groups, any_used = self.by_content(paths), False
        for copies, outcome in zip(groups, map_in_order(attempt, groups), strict=True):
            if isinstance(outcome, RegionseekError):
                message = str(outcome)
                self.failures |= {path: message if path in message else f"{path}: {message}" for path in copies}
            else:
                any_used = True
                yield outcome
        if not any_used:
            raise self._no_usable_query()

    def _example(self, searcher: Searcher, copies: list[str]) -> Example:
        """As a search with the file. In place the stored features give the same, so no image need be read."""
        content_id = self.gallery.content_id_of(copies[0])
        if content_id is None:
            return searcher.example(copies[0])
        if searcher.anywhere:
            try:
                return searcher.example(load_bytes(look_up(searcher.corpus, content_id)))
            except ImageUnavailable:
                self.unavailable.update(copies)
        return searcher.example(Indexed(content_id.hex()))


def _listed_queries(options: EvaluationOptions) -> Sequence[str] | None:
    if options.queries is None:
        return None
    given = read_list(options.queries) if isinstance(options.queries, str | os.PathLike) else options.queries
    if not given:
        raise InvalidOption("the list of queries is empty")
    return resolve_all(given)
