"""Every file that a search could return, ranked in full for one query at a time."""

import os
from bisect import bisect_left

import numpy as np

from regionseek.catalog.corpus import Corpus
from regionseek.features.selection import PAPER_THRESHOLDS
from regionseek.search.inputs import Indexed
from regionseek.search.searcher import Example, Searcher


class Gallery:
    """Files are numbered in order of path, which is the order of a search among equal distances."""

    def __init__(self, corpus: Corpus) -> None:
        self._parts = [(part.segment, np.flatnonzero(part.allowed)) for part in corpus.views]
        self._starts = np.cumsum([0, *(len(rows) for _, rows in self._parts)])
        found: dict[tuple[bytes, bytes], int] = {}
        for part, (segment, rows), start in zip(corpus.views, self._parts, self._starts.tolist(), strict=False):
            ids = segment.column("content_id")[rows]
            for position, file in part.files.files_of(segment.column("content_number")[rows]):
                found.setdefault((file.path, ids[position].tobytes()), start + position)
        files = sorted(found)
        self._encoded = [path for path, _ in files]
        self._places = np.array([found[file] for file in files], np.int64)
        self._holders: dict[bytes, list[int]] = {}
        for number, (_, content_id) in enumerate(files):
            self._holders.setdefault(content_id, []).append(number)
        self.paths = list(map(os.fsdecode, self._encoded))
        self.content_ids = [content_id for _, content_id in files]

    def number_of(self, path: str) -> int | None:
        encoded = os.fsencode(path)
        number = bisect_left(self._encoded, encoded)
        return number if self._encoded[number : number + 1] == [encoded] else None

    def holders(self, content_id: bytes) -> list[int]:
        return self._holders.get(content_id, [])

    def example(self, searcher: Searcher, path: str) -> Example:
        """From the stored vectors, unless the image is not here or its blocks must be selected afresh."""
        number = self.number_of(path)
        if number is None or searcher.options.thresholds != PAPER_THRESHOLDS or searcher.anywhere:
            return searcher.example(path)
        return searcher.example(Indexed(self.content_ids[number].hex()))._replace(name=path)

    def term_distances(self, searcher: Searcher, example: Example) -> np.ndarray:
        """(terms, files), unweighted."""
        return searcher.matcher.scan(searcher.query(example), searcher.corpus.views).take(self._places, axis=1)

    def ranking(self, example: Example, distances: np.ndarray, exclude_self: bool) -> np.ndarray:
        """File numbers as a search lists them: among equal distances the query's own path, then the rest by path."""
        order = np.argsort(distances, kind="stable")
        own = self.number_of(example.name)
        if own is not None:
            first = np.count_nonzero(distances < distances[own])
            tied = order[first : np.flatnonzero(order == own)[0] + 1]
            tied[:] = np.roll(tied, 1)
        return order[np.isin(order, self.holders(example.content_id), invert=True)] if exclude_self else order
