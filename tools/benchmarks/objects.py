"""The objects family and the combined default, on 100,000 images that were ingested with --neural --points."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.baselines import FlatScans
from benchmarks.collection import query_photos
from benchmarks.measuring import CORES, Row, family_bytes, faster, neural_index, run, seconds, under
from regionseek import Index
from regionseek.boxes import Box
from regionseek.search.hits import Stats
from regionseek.search.matchers.base import Wanted
from regionseek.search.options import SearchOptions
from regionseek.search.searcher import Example, Searcher
from regionseek.store.snapshot import Reader

QUERIES = 30
WARMING = 10
HITS = 20


def _middle_box(photo: Path) -> Box:
    width, height = Image.open(photo).size
    return width // 4, height // 4, width // 2, height // 2


def _boxed_queries() -> list[tuple[Path, Box]]:
    return [(photo, _middle_box(photo)) for photo in query_photos()[: WARMING + QUERIES]]


def _searcher(index: Index, **options: object) -> Searcher:
    return Searcher([Reader(index.path).snapshot()], SearchOptions(k=HITS, method="objects", **options))


def _ranked(searcher: Searcher, example: Example) -> list:
    return searcher.matcher.rank(searcher.query(example), searcher.corpus.views, Wanted(HITS), Stats(), True)


def _byte_scan_times(searcher: Searcher, examples: list[Example], parts: int) -> list[float]:
    """FAISS gives one query one thread, so each part is an index of its own. They give regions, not yet images."""
    chunks = [
        chunk.rows["vector"].view(np.uint8) ^ 128
        for view in searcher.corpus.views
        for chunk in view.segment.ragged_chunks(searcher.matcher.family)
    ]
    scans = FlatScans(as_bytes=True)
    for part in range(min(parts, len(chunks))):
        scans.add(part, chunks[part::parts])
    queries = [example.description.vector.view(np.uint8) ^ 128 for example in examples]
    by_part = [dict.fromkeys(range(min(parts, len(chunks))), query) for query in queries]
    return [seconds(lambda: scans.search(vectors)) for vectors in by_part][WARMING:]  # noqa: B023


def objects_search(work: Path, sizes: list[int]) -> Iterator[Row]:
    index = neural_index(work)
    status = index.status()
    images = f"{status.images:,} images at `--neural-size` {status.neural.size}"
    added = family_bytes(index, "objects")
    yield Row("disk an image that objects add", f"{added / 1000:.1f} KB", "", "", "at most 16 KB", added <= 16_000)

    searcher, exhaustive = _searcher(index), _searcher(index, exhaustive=True)
    examples = [searcher.example(photo, box) for photo, box in _boxed_queries()]
    for example in examples[:WARMING]:
        _ranked(searcher, example)
    times = [seconds(lambda: _ranked(searcher, example)) for example in examples[WARMING:]]  # noqa: B023
    what = f"`objects`, vector to top {HITS}, {images}, against a FAISS byte scan of the regions"
    yield faster(what, times, _byte_scan_times(searcher, examples, 1), 2)
    yield faster(
        f"the same, with the scan split over {CORES} threads", times, _byte_scan_times(searcher, examples, CORES), 2
    )

    checked = examples[:WARMING]
    same = sum(searcher.hits(example, Stats()) == exhaustive.hits(example, Stats()) for example in checked)
    yield Row("`objects` equals `--exhaustive`", f"{same} of {len(checked)}", "", "", "all", same == len(checked))

    yield from default_for_a_box(index, images)


def default_for_a_box(index: Index, images: str) -> Iterator[Row]:
    queries = _boxed_queries()
    times = [seconds(lambda: index.search(photo, HITS, box=box)) for photo, box in queries][WARMING:]  # noqa: B023
    yield under(f"the default for `--box`, warm, from the file, {images}", times, 0.4)
    commands = [("search", photo, "--box", ",".join(map(str, box)), "--index", index.path) for photo, box in queries]
    times = [run(*command) for command in commands[:13]][3:]
    yield under(f"`regionseek search --box`, by default, {images}", times, 1)
