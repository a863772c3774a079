"""Search: warm, as a new process, in each mode, and in batches."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks import baselines
from benchmarks.collection import collection, query_photos
from benchmarks.measuring import (
    Row,
    at_most,
    built_index,
    faster,
    linked_copy,
    memory_row,
    run,
    run_watched,
    scratch,
    seconds,
    spread,
    under,
)
from inline import InlineExecutor
from regionseek import Index
from regionseek.search.hits import Stats
from regionseek.search.options import SearchOptions
from regionseek.search.searcher import Example, Searcher
from regionseek.store.snapshot import Reader

QUERIES = 100
FLOAT_ROWS = 250_000  # float32 copies of more would not fit in memory beside the rest
MILLION = 1_000_000


def _searcher(index: Index, **options: object) -> Searcher:
    return Searcher([Reader(index.path).snapshot()], SearchOptions(**options))


def _warm_times(searcher: Searcher, examples: list[Example]) -> tuple[list[float], list[float]]:
    """Seconds from features to hits, and the share of images scored, after other queries have warmed the process."""
    times, shares = [], []
    for example in examples:
        stats = Stats()
        times.append(seconds(lambda: searcher.hits(example, stats)))  # noqa: B023
        shares.append(stats.scored / stats.images)
    return times[len(times) // 2 :], shares[len(shares) // 2 :]


def _differing(index: Index, searcher: Searcher, examples: list[Example], **options: object) -> int:
    exhaustive = _searcher(index, exhaustive=True, **options)
    return sum(searcher.hits(example, Stats()) != exhaustive.hits(example, Stats()) for example in examples)


def _flat_times(searcher: Searcher, examples: list[Example], as_bytes: bool, rows: int) -> list[float]:
    scans = baselines.FlatScans(as_bytes)
    for term in searcher.terms:
        stored = [part.segment.vectors(searcher.families[term.family], term.scope) for part in searcher.corpus.parts]
        starts = np.cumsum([0, *map(len, stored)])
        for slot in range(stored[0].shape[1]):
            runs = zip(stored, starts, strict=False)
            scans.add((term.label, slot), [vectors[: max(rows - start, 0), slot] for vectors, start in runs])
    times = []
    for example in examples:
        compared = {term.label: zip(*example.compared(term), strict=True) for term in searcher.terms}
        vectors = {(label, slot): vector for label, pairs in compared.items() for vector, slot in pairs}
        times.append(seconds(lambda: scans.search(vectors)))  # noqa: B023
    return times


def warm(work: Path, sizes: list[int]) -> Iterator[Row]:
    for size in sizes:
        index = built_index(work, size)
        searcher = _searcher(index)
        examples = [searcher.example(path) for path in query_photos()[: 2 * QUERIES]]
        (ours, shares), timed, name = _warm_times(searcher, examples), examples[QUERIES:], f"top 20 of {size:,}"
        direct = _flat_times(searcher, timed, True, size)
        yield faster(f"{name}, against `QT_8bit_direct`", ours, direct, 2 if size == MILLION else None)
        rows = min(size, FLOAT_ROWS)
        floats = np.multiply(_flat_times(searcher, timed, False, rows), size / rows)
        scaled = f" (timed on {rows:,} and scaled)" if rows < size else ""
        yield faster(f"{name}, against `IndexFlatL2`{scaled}", ours, floats, {100_000: 5, MILLION: 10}.get(size))
        if size > 1000:
            share = f"{np.median(shares):.1%} ({np.percentile(shares, 95):.1%})"
            yield Row(f"{name}, images scored exactly", share, target="under 5%", met=bool(np.median(shares) < 0.05))
        wrong = _differing(index, searcher, timed)
        yield Row(f"{name}, answers unlike `--exhaustive`", f"{wrong} of {len(timed)}", target="none", met=not wrong)


def _middle(path: Path) -> np.ndarray:
    pixels = np.asarray(Image.open(path).convert("RGB"))
    height, width = pixels.shape[:2]
    return pixels[height // 3 : 2 * height // 3, width // 3 : 2 * width // 3]


def modes(work: Path, sizes: list[int]) -> Iterator[Row]:
    index, photos = built_index(work, sizes[-1]), query_photos()
    for name, options, limit in [
        ("`--method srob`", {"method": "srob"}, 0.25),
        ("`--method 3rcs`", {"method": "3rcs"}, 0.25),
        ("`--method scene`", {"method": "scene"}, None),
        ("`--blocks all`", {"blocks": "all"}, 0.25),
        ("`--blocks 5`", {"blocks": "5"}, 0.25),
        ("`-k 1000`", {"k": 1000}, 0.25),
        ("`--anywhere` with a ninth of a photo", {"anywhere": True}, 0.25),
        ("two `--like` and two `--unlike`", {"like": photos[-4:-2], "unlike": photos[-2:]}, None),
    ]:
        searcher = _searcher(index, **options)
        examples = [searcher.example(_middle(path) if "anywhere" in options else path) for path in photos[:QUERIES]]
        row = under(f"{name}, {sizes[-1]:,} images", _warm_times(searcher, examples)[0], limit)
        wrong = _differing(index, searcher, examples[-8:], **options)
        yield row._replace(result=f"{wrong} of 8 unlike `--exhaustive`", met=False if wrong else row.met)


def _evict(folder: Path) -> None:
    for path in folder.glob("*/*"):
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def new_process(work: Path, sizes: list[int]) -> Iterator[Row]:
    photos = query_photos()[QUERIES : QUERIES + 20]
    for size in sizes:
        folder = built_index(work, size).path
        run("search", photos[0], "--index", folder)
        times = [run("search", photo, "--index", folder) for photo in photos]
        yield under(f"`regionseek search`, {size:,} images", times, 0.5 if size == 1000 else 1)
        if size == sizes[-1]:
            peak = max(run_watched("search", photo, "--index", folder, interval=0.005)[1] for photo in photos[:5])
            yield memory_row(f"`search`, {size:,} images", peak, 500e6)
        times = []
        for photo in photos[:5]:
            _evict(folder)
            times.append(run("search", photo, "--index", folder))
        yield under(f"`regionseek search`, {size:,} images, index not in the page cache", times, None)


def batches(work: Path, sizes: list[int]) -> Iterator[Row]:
    photos = query_photos()[:1000]
    with scratch(work) as folder:
        for number, photo in enumerate(photos):
            shutil.copy(photo, f"{folder}/{number}.jpg")
        for size in sizes:
            index = built_index(work, size)
            index.search(photos[:100])
            single = [seconds(lambda: index.search(photo)) for photo in photos]  # noqa: B023
            each = seconds(lambda: index.search(folder)) / len(photos)  # noqa: B023
            what = f"a folder of 1,000 queries, {size:,} images: mean time a query, against single searches"
            yield at_most(what, [each], [np.mean(single)], 1)


def after_small_ingests(work: Path, sizes: list[int]) -> Iterator[Row]:
    files = sorted(collection(work, 100_000).glob("b4/*/*.jpg"))[:10_000]
    with scratch(work) as folder:
        grown = Index(linked_copy(built_index(work, 20_000).path, Path(folder, "grown")))
        Path(folder, "new").mkdir()
        for step in range(500):
            for file in files[step::500]:
                os.symlink(file, Path(folder, "new", file.name))
            with mock.patch("regionseek.ingest.pipeline.LocalExecutor", InlineExecutor):  # spares 500 pool starts
                grown.ingest(Path(folder, "new"))
        compacted = Index(linked_copy(grown.path, Path(folder, "compacted")))
        compacted.compact()
        searchers = [_searcher(grown), _searcher(compacted)]
        examples = [searchers[0].example(path) for path in query_photos()[: 4 * QUERIES]]
        times = [_warm_times(searcher, examples)[0] for searcher in searchers]
        yield at_most("search after 500 ingests of 20 images into 20,000, against a compacted copy", *times, 1.5)


def other_commands(work: Path, sizes: list[int]) -> Iterator[Row]:
    for size in sizes[1:]:
        folder = built_index(work, size).path
        yield under(f"`duplicates`, {size:,} images", [run("duplicates", "--index", folder, "-q")], size * 60e-5)
    folder = built_index(work, 100_000).path
    taken, peak = run_watched("evaluate", "--sample", 1000, "--index", folder, "-q")
    yield Row("`evaluate --sample 1000`, 100,000 images", spread([taken]), result=f"{peak / 1e6:,.0f} MB")
