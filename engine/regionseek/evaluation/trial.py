"""The labelled task that methods are measured on: a gallery, its classes and the queries."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from regionseek.catalog.corpus import Corpus
from regionseek.errors import InvalidOption, MissingExtra, RegionseekError, UnreadableImage
from regionseek.evaluation.gallery import Gallery
from regionseek.evaluation.labels import file_labels, folder_labels
from regionseek.evaluation.metrics import WEIGHTED_DEPTH
from regionseek.evaluation.options import EvaluationOptions
from regionseek.paths import read_list, resolve_all
from regionseek.search.searcher import Example, Searcher
from regionseek.threads import map_in_order

Outcome = TypeVar("Outcome")
UNLABELLED = -1


class Trial:
    """Unlabelled images are ranked, as a search would rank them, but are never queries and never relevant."""

    def __init__(self, corpus: Corpus, options: EvaluationOptions) -> None:
        roots = sorted({root.path for snapshot in corpus.snapshots for root in snapshot.manifest.roots})
        if len(roots) > 1 and not options.under:
            raise InvalidOption(f"there are {len(roots)} roots; say which to evaluate, as in --under {roots[0]}")
        self.gallery = gallery = Gallery(corpus)
        if not gallery.paths:
            raise InvalidOption("no indexed image is in that folder; check --under")
        listed = _listed(options)
        paths = [*gallery.paths, *(listed or ())]
        if options.labels is None:
            self.labels, self.notes = folder_labels(paths)
        else:
            self.labels, self.notes = file_labels(options.labels, paths, [*resolve_all(options.under), *roots])
        self._codes = {label: code for code, label in enumerate(dict.fromkeys(self.labels.values()))}
        self._classes = np.array([self._codes.get(self.labels.get(path, "\0"), UNLABELLED) for path in gallery.paths])
        self._sizes = np.bincount(self._classes[self._classes != UNLABELLED], minlength=len(self._codes))
        self._note_gallery()
        self.failures: dict[str, str] = {}
        self.queries = self._answerable(listed or [path for path in gallery.paths if path in self.labels])
        if options.sample is not None and options.sample < len(self.queries):
            drawn = np.random.default_rng(options.seed).choice(len(self.queries), options.sample, replace=False)
            self.queries = [self.queries[position] for position in sorted(drawn)]

    def _note_gallery(self) -> None:
        if unlabelled := np.count_nonzero(self._classes == UNLABELLED):
            self.notes.append(f"images with no label, which are no queries and count as misses: {unlabelled:,}")
        elif np.count_nonzero(self._sizes) == 1:
            self.notes.append("all images are of one class, so any ranking is perfect; use subfolders or --labels")
        if len(self._classes) < WEIGHTED_DEPTH:
            self.notes.append(f"a ranking ends after {len(self._classes)} images, and later places count as misses")

    def _answerable(self, paths: Sequence[str]) -> list[str]:
        queries, alone = [], []
        for path in paths:
            number = self.gallery.number_of(path)
            if number is None and not os.path.isfile(path):
                self.failures[path] = f"the query {path} is neither a file nor an image being evaluated"
            elif path not in self.labels:
                self.failures[path] = f"the query {path} has no label"
            elif self._has_classmates(path, b"" if number is None else self.gallery.content_ids[number]):
                queries.append(path)
            else:
                alone.append(path)
        if alone:
            self.notes.append(f"queries left out as the only image of their class: {len(alone):,}, such as {alone[0]}")
        if not queries and alone:
            raise RegionseekError("no query has another image of its class to find; use subfolders or --labels")
        self._require_usable(len(queries))
        return queries

    def _has_classmates(self, path: str, content_id: bytes) -> bool:
        code = self._codes[self.labels[path]]
        return self._sizes[code] > sum(self._classes[number] == code for number in self.gallery.holders(content_id))

    def _require_usable(self, count: int) -> None:
        if not count:
            raise RegionseekError(f"no query could be used; the first: {next(iter(self.failures.values()))}")

    def relevant(self, path: str) -> np.ndarray:
        """By file number, whether it is of the query's class."""
        return self._classes == self._codes[self.labels[path]]

    def each(
        self, searcher: Searcher, paths: Sequence[str], judge: Callable[[Example, np.ndarray], Outcome]
    ) -> Iterator[tuple[str, Outcome]]:
        """What `judge` makes of each query and its (terms, files) distances. Unusable queries join `failures`."""

        def attempt(path: str) -> Outcome | RegionseekError:
            try:
                example = self.gallery.example(searcher, path)
            except (UnreadableImage, MissingExtra) as error:
                return error
            if not self._has_classmates(path, example.content_id):
                return RegionseekError(f"the query {path} is a copy of the only image of its class")
            return judge(example, self.gallery.term_distances(searcher, example))

        used = 0
        for path, outcome in zip(paths, map_in_order(attempt, paths), strict=True):
            if isinstance(outcome, RegionseekError):
                self.failures[path] = str(outcome) if path in str(outcome) else f"{path}: {outcome}"
            else:
                used += 1
                yield path, outcome
        self._require_usable(used)


def _listed(options: EvaluationOptions) -> Sequence[str] | None:
    if options.queries is None:
        return None
    given = read_list(options.queries) if isinstance(options.queries, str | os.PathLike) else options.queries
    if not given:
        raise InvalidOption("the list of queries is empty")
    return resolve_all(given)
