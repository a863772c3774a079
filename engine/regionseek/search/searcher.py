"""One set of options over one state of the indexes: turns images into queries, and queries into hits."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from regionseek import parsing
from regionseek.boxes import Box
from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.search import inputs
from regionseek.search.choosing import choose_method
from regionseek.search.hits import Answer, Hit, Stats
from regionseek.search.inputs import GivenImages, QueryInput
from regionseek.search.listing import ListedFile, list_files
from regionseek.search.matchers import make_matcher
from regionseek.search.matchers.base import Query, Wanted
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.search.words import NO_GOOD_HIT, Words, good_count
from regionseek.store.snapshot import Snapshot
from regionseek.threads import run_all

log = logging.getLogger(__name__)

HITS_TOGETHER = 4096  # of the queries that are answered at once, which bounds a batch's memory


class Example(NamedTuple):
    """An image as the matcher has described it."""

    given: QueryInput
    name: str
    content_id: bytes
    box: Box | None
    description: Any


class Searcher:
    def __init__(self, snapshots: Sequence[Snapshot], options: SearchOptions) -> None:
        self.options = options
        self.corpus = corpus = Corpus(snapshots, options).require_images()
        choice = choose_method(corpus, options)
        self.method, self.terms, self.anywhere = choice.name, choice.terms, choice.anywhere
        self.weights = {term.label: term.weight for term in self.terms}
        self.matcher = make_matcher(choice.matcher, corpus, self.terms, options)
        self.notes = choice.notes + corpus.notes() + self.matcher.notes()
        self.box = None if options.box is None else parsing.parse_box(options.box)
        self._liked, self._unliked = self._described(options.like), self._described(options.unlike)
        # A file that is in several indexes is listed once, so each index may have to supply all k.
        count = max(corpus.count, 1) if options.k is None else int(options.k) * len(snapshots)
        self._wanted = Wanted(count, parsing.parse_distance(options.max_distance))
        log.info("searching %d images by %s, with the matcher %s", corpus.count, self.method, choice.matcher)

    def _described(self, examples: GivenImages) -> list[Any]:
        tasks = [partial(self.example, given) for given in inputs.as_list(examples)]
        return [example.description for example in run_all(tasks, parallel=True)]

    def example(self, given: QueryInput, box: Box | None = None) -> Example:
        if isinstance(given, Words):  # the matcher has them from the options
            return Example(given, given.name, given.content_id, box=None, description=None)
        image = QueryImage(self.corpus, given, box)
        description = self.matcher.describe(image)
        return Example(given, image.name, image.content_id, image.box if self.anywhere else None, description)

    def query(self, example: Example) -> Query:
        return Query(example.description, self._liked, self._unliked)

    @property
    def most_together(self) -> int:
        """How many queries are best answered at once."""
        return max(1, min(self.matcher.most_together, HITS_TOGETHER // self._wanted.count))

    def answers(self, examples: Sequence[Example], stats: Stats, parallel: bool = True) -> list[Answer]:
        all_hits = self.hits_together(examples, stats, parallel)
        return [self._answer(example, hits) for example, hits in zip(examples, all_hits, strict=True)]

    def hits(self, example: Example, stats: Stats, parallel: bool = True) -> list[Hit]:
        return self.hits_together([example], stats, parallel)[0]

    def hits_together(self, examples: Sequence[Example], stats: Stats, parallel: bool) -> list[list[Hit]]:
        searches = [(self.query(example), self._views_for(example)) for example in examples]
        ranked, all_hits = self.matcher.rank_together(searches, self._wanted, stats, parallel), []
        for example, (_, views), matches in zip(examples, searches, ranked, strict=True):
            with stats.timing("paths"):
                near = [match for match in matches if match.distance <= self._wanted.max_distance]
                files = list_files(near, views, os.fsencode(example.name), self.options.k)
            stats.images += sum(view.count for view in views)
            stats.hits += len(files)
            stats.nominated_hits += sum(listed.match.nominated for listed in files)
            all_hits.append(self._as_hits(example, files))
        return all_hits

    def _views_for(self, example: Example) -> Sequence[SegmentView]:
        return self.corpus.without(example.content_id) if self.options.exclude_self else self.corpus.views

    def _answer(self, example: Example, hits: list[Hit]) -> Answer:
        blocks, fallback = self.matcher.selected_blocks(example.description)
        good = good_count(hits) if self.options.text else None
        return Answer(
            source=example.given,
            name=example.name,
            content_id=example.content_id.hex(),
            blocks=blocks,
            fallback=fallback,
            box=example.box,
            hits=hits[:good] if self.options.good_only else hits,
            remark=NO_GOOD_HIT if hits and good == 0 else self.matcher.remark(example.description),
            good=good,
        )

    def _as_hits(self, example: Example, files: list[ListedFile]) -> list[Hit]:
        blocks, _ = self.matcher.selected_blocks(example.description)
        query_id = example.content_id.hex()
        return [
            Hit(
                query=example.name,
                query_id=query_id,
                blocks=blocks,
                rank=rank,
                path=os.fsdecode(file.path),
                relative_path=os.fsdecode(file.relative_path),
                content_id=content_id,
                distance=match.distance,
                distances=dict(zip(self.weights, match.term_distances, strict=True)),
                box=match.box,
                width=int(match.view.segment.column("width")[match.row]),
                height=int(match.view.segment.column("height")[match.row]),
                outline=match.outline,
                matches=match.matches,
                key=file.key,
                columns=self.corpus.columns_of(match.view, file),
                probability=match.probability,
            )
            for rank, (file, content_id, match) in enumerate(files, 1)
        ]
