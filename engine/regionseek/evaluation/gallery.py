"""Every file that a search could return, ranked in full for one query at a time."""

import os

import numpy as np

from regionseek.catalog.corpus import Corpus
from regionseek.search.listing import hit_order
from regionseek.search.methods import weighted_sum
from regionseek.search.searcher import Example, Searcher


class Gallery:
    """Files are numbered in order of path. One that is in several indexes counts once."""

    def __init__(self, corpus: Corpus) -> None:
        column_of: dict[tuple[bytes, bytes], int] = {}  # by path and content id: its column in a matcher's scan
        first_column = 0
        for view in corpus.views:
            rows = np.flatnonzero(view.allowed)
            ids = view.segment.column("content_id")[rows]
            for position, file in view.files.files_of(view.segment.column("content_number")[rows]):
                column_of.setdefault((file.path, ids[position].tobytes()), first_column + position)
            first_column += len(rows)
        files = sorted(column_of)
        self.paths = [os.fsdecode(path) for path, _ in files]
        self.content_ids = [content_id for _, content_id in files]
        self._columns = np.array([column_of[file] for file in files], np.int64)
        self._numbers = {path: number for number, path in enumerate(self.paths)}
        self._content_numbers = {content_id: number for number, content_id in enumerate(self.content_ids)}
        self._contents = np.array([self._content_numbers[content_id] for content_id in self.content_ids], np.int64)

    def number_of(self, path: str) -> int | None:
        return self._numbers.get(path)

    def content_id_of(self, path: str) -> bytes | None:
        number = self.number_of(path)
        return None if number is None else self.content_ids[number]

    def hold(self, content_id: bytes, files: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Which of these files, or of all, hold a content."""
        return self._contents[files] == self._content_numbers.get(content_id)

    def term_distances(self, searcher: Searcher, example: Example) -> np.ndarray:
        """(terms, files), unweighted, and inf for a file that the search would never list."""
        distances = searcher.matcher.scan(searcher.query(example), searcher.corpus.views).take(self._columns, axis=1)
        if searcher.options.exclude_self:
            distances[:, self.hold(example.content_id)] = np.inf
        return distances


def total_distances(searcher: Searcher, term_distances: np.ndarray) -> np.ndarray:
    listed = np.isfinite(term_distances).all(axis=0)
    return np.where(listed, weighted_sum(searcher.terms, np.where(listed, term_distances, 0)), np.inf)


def ranks_of_files(distances: np.ndarray, query: int | None) -> np.ndarray:
    """By file number, its rank from 1 in a search with the file `query`, or inf if it is not listed."""
    ranks = np.empty(len(distances))
    ranks[hit_order(distances, np.arange(len(distances)) == query)] = np.arange(1, len(distances) + 1)
    return np.where(np.isfinite(distances), ranks, np.inf)
