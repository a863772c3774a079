"""One set of options over one state of the indexes: turns sources into queries, and queries into hits."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regionseek import parsing
from regionseek.boxes import Box
from regionseek.catalog.corpus import Corpus
from regionseek.errors import InvalidOption, RegionseekError, UnreadableImage
from regionseek.features.family import GridFamily
from regionseek.features.grid import window_box
from regionseek.features.selection import PAPER_THRESHOLDS
from regionseek.search import inputs
from regionseek.search.hits import Hit, Stats
from regionseek.search.inputs import ImageInput, Indexed
from regionseek.search.methods import weighted_terms
from regionseek.search.options import SearchOptions
from regionseek.search.query import Describer, Example, Query
from regionseek.search.ranking import Ranking, timed
from regionseek.store.file_table import FileTable
from regionseek.store.snapshot import Snapshot

UNLIKE_SHARE = 0.6  # how much of the mean distance to the counter-examples is taken off


class Searcher:
    def __init__(self, snapshots: Sequence[Snapshot], options: SearchOptions) -> None:
        self.options = options
        self.corpus = corpus = Corpus(snapshots, options)
        self.method, notes = (options.method.strip().lower(), []) if options.method else corpus.default_method()
        self.notes = notes + corpus.notes()
        self.terms = weighted_terms(self.method, options.matches_anywhere, parsing.parse_weights(options.weights))
        families = {term.family: corpus.family(term.family) for term in self.terms}
        self.families = {name: family for name, family in families.items() if isinstance(family, GridFamily)}
        blocks = None if options.blocks is None else parsing.parse_blocks(options.blocks)
        self.uses_blocks = any(term.scope == "blocks" for term in self.terms)
        if not self.uses_blocks and (blocks or options.thresholds != PAPER_THRESHOLDS):
            raise InvalidOption(f"{self.method} compares whole images, so no blocks can be chosen; use regions")
        if not self.uses_blocks:
            blocks = parsing.parse_blocks("all")
        self.describer = Describer(self.families, options.matches_anywhere, blocks, options.thresholds)
        self.box = None if options.box is None else parsing.parse_box(options.box)
        self._ceiling = parsing.parse_distance(options.max_distance)
        self._liked = [self.example(source) for source in inputs.as_list(options.like)]
        self._unliked = [self.example(source) for source in inputs.as_list(options.unlike)]

    def example(self, source: ImageInput, box: Box | None = None) -> Example:
        if isinstance(source, Hit):
            return replace(self.example(Indexed(source.content_id, source.box), box), name=source.path)
        if not isinstance(source, Indexed):
            picture, content_id = inputs.read(source, box, self.corpus.max_pixels)
            return self.describer.from_pixels(inputs.name_of(source), content_id, picture.pixels)
        segment, row, files = self.corpus.locate(parsing.parse_content_id(source.content_id))
        paths = [os.fsdecode(file.path) for file in files]
        if box is None and self.options.thresholds == PAPER_THRESHOLDS:
            if not all(map(segment.has, self.families.values())):
                raise RegionseekError(f"{paths[0]} lacks the vectors of {self.method}; run regionseek ingest")
            return self.describer.from_row(paths[0], segment, row, source.box)
        path = next(filter(os.path.isfile, paths), None)
        if path is None:
            raise UnreadableImage(f"a box or other thresholds need the image's file, and {paths[0]} is offline")
        return self.example(path, box)

    def query(self, first: Example) -> Query:
        liked = [first, *self._liked]
        examples = [(example, 1 / len(liked)) for example in liked]
        examples += [(example, -UNLIKE_SHARE / len(self._unliked)) for example in self._unliked]
        return Query(self.terms, self.families, tuple(examples), self.options.matches_anywhere)

    def search(self, source: ImageInput, parallel: bool = True) -> tuple[Example, list[Hit], Stats]:
        stats = Stats()
        with timed(stats, "describe"):
            example = self.example(source, self.box)
        return example, self.hits(example, stats, parallel), stats

    def hits(self, example: Example, stats: Stats, parallel: bool = True) -> list[Hit]:
        options, query = self.options, self.query(example)
        parts = self.corpus.without(example.content_id) if options.exclude_self else self.corpus.views
        stats.images = sum(int(np.count_nonzero(part.allowed)) for part in parts)
        # A file that is in several indexes is reported once, so each index may have to supply all k.
        ranking = Ranking(query, options.k * len(self.corpus.snapshots), self._ceiling, stats, parallel)
        if options.exhaustive:
            ranking.scan(parts)
        elif options.candidates:
            ranking.rerank_candidates(parts, options.candidates)
        else:
            ranking.search(parts)
        with timed(stats, "paths"):
            return self._expand(example, ranking)

    def _expand(self, example: Example, ranking: Ranking) -> list[Hit]:
        """Contents become files. Among equal distances the query's own path comes first, then the rest by path."""
        by_table: dict[FileTable, list[tuple]] = defaultdict(list)
        for part, rows, scores in ranking.kept():
            columns = [part.segment.column(name)[rows] for name in ("content_number", "width", "height")]
            columns += [scores.total, scores.terms.T, scores.windows]
            ids = part.segment.hex_ids(rows)
            by_table[part.files] += zip(*(column.tolist() for column in columns), ids, strict=True)
        found: dict[tuple[float, bool, bytes, str], tuple] = {}
        for files, contents in by_table.items():
            for position, file in files.files_of(np.array([content[0] for content in contents])):
                _, width, height, distance, terms, window, content_id = contents[position]
                box = window_box(window, width, height) if window >= 0 else None
                order = distance, file.path != example.path, file.path, content_id
                found.setdefault(order, (file.relative_path, terms, box, width, height))
        labels, hits = [term.label for term in self.terms], []
        for rank, order in enumerate(sorted(found)[: self.options.k], 1):
            (distance, _, path, content_id), (relative, terms, *place) = order, found[order]
            about_query = example.name, example.content_id.hex(), example.blocks
            names = os.fsdecode(path), os.fsdecode(relative), content_id
            hits.append(Hit(*about_query, rank, *names, distance, dict(zip(labels, terms, strict=True)), *place))
        return hits
