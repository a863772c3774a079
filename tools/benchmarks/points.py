"""The family `points`: what it adds to an ingest, how fast it searches, and what its votes miss."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.collection import BATCH, collection, photos, query_photos, source_numbers
from benchmarks.copies import points_index
from benchmarks.ingesting import ingest_seconds
from benchmarks.measuring import (
    CORES,
    Row,
    at_most,
    duration,
    faster,
    run,
    seconds,
    spread,
    under,
)
from benchmarks.sift_pipeline import SiftPipeline
from quality_report import parts
from quality_report.edits import COPIES, as_jpeg
from regionseek import Index
from regionseek.search.options import SearchOptions
from regionseek.search.query_image import QueryImage
from regionseek.search.searcher import Searcher

LARGE, SMALL, BASELINE_IMAGES = 100_000, 10_000, 2_000
TIMED_QUERIES, RECALL_QUERIES, EXHAUSTIVE_QUERIES = 20, 60, 2
EDITS = ("cut to a third", "cut to half a side", "turned by any angle", "grey, cut and mirrored")


def _batches(work: Path, size: int) -> list[Path]:
    """The first folders of the collection, in the order in which they were made."""
    return sorted(collection(work, LARGE).glob("b*/c*"))[: size // BATCH]


def _edited_sources(work: Path, count: int) -> dict[int, Path]:
    """By their numbers, edited copies of photos that the collection was made from."""
    folder, random, queries = work / "point-queries", np.random.default_rng(0), {}
    folder.mkdir(exist_ok=True)
    for position, number in enumerate(list(dict.fromkeys(source_numbers(0).tolist()))[:count]):
        edit = COPIES[EDITS[position % len(EDITS)]]
        queries[number] = folder / f"{number}.jpg"
        queries[number].write_bytes(as_jpeg(edit(Image.open(photos()[number]).convert("RGB"), random)))
    return queries


def points_ingest(work: Path, sizes: list[int]) -> Iterator[Row]:
    folder = collection(work, BATCH)
    added = [ingest_seconds(work, folder, "--points") - ingest_seconds(work, folder) for _ in range(3)]
    greys = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.iterdir())[:200]]
    cv2.setNumThreads(0)
    sift, started = cv2.SIFT_create(), time.process_time()
    for grey in greys:
        sift.detectAndCompute(grey, None)
    baseline = (time.process_time() - started) / len(greys)
    what = "time that `--points` adds, an image and core, against OpenCV's SIFT alone"
    yield at_most(what, [float(np.median(added)) * CORES / BATCH], [baseline], 1)
    size = sum(path.stat().st_size for path in points_index(work, LARGE).path.glob("*/*.points.*")) / LARGE
    yield Row("disk an image that points add", f"{size / 1000:.1f} KB", "", "", "at most 21 KB", size <= 21_000)


def _warm_times(index: Index, queries: list[Path], **options: object) -> list[float]:
    for query in queries:
        index.search(query, **options)
    return [seconds(lambda: index.search(query, **options)) for query in queries]  # noqa: B023


def points_search(work: Path, sizes: list[int]) -> Iterator[Row]:
    """Half of the queries have some thirty matches, and half have none."""
    index, half = points_index(work, LARGE), TIMED_QUERIES // 2
    queries = [*_edited_sources(work, half).values(), *query_photos()[:half]]
    ours = _warm_times(index, queries, same=True)
    yield under(f"`--same`, warm, from the file, {LARGE:,} images", ours, 0.25)
    yield under("`--anywhere` with points, the same", _warm_times(index, queries, anywhere=True), 0.25)
    for option in ("--same", "--anywhere"):
        times = [run("search", query, option, "--index", index.path) for query in queries[::2]]
        yield under(f"`regionseek search {option}` with points, {LARGE:,} images", times, 1)

    small = Index(work / f"points-{SMALL}.index")
    small.ingest(_batches(work, SMALL), points=True)
    before = _warm_times(small, queries, same=True)
    what = f"`--same` on {LARGE:,} images, against {SMALL:,}"
    yield Row(what, spread(ours), spread(before), f"{np.median(ours) / np.median(before):.1f}x the time")
    slope = max(np.median(ours) - np.median(before), 0) / (LARGE - SMALL)
    estimate = duration(np.median(ours) + slope * (1_000_000 - LARGE))
    yield Row("`--same` on a million, estimated along that line, with the index in memory", estimate)

    pipeline = SiftPipeline([path for batch in _batches(work, BASELINE_IMAGES) for path in sorted(batch.iterdir())])
    theirs = [seconds(lambda: pipeline.search(query)) for query in queries]  # noqa: B023
    alike = Index(work / f"points-{BASELINE_IMAGES}.index")
    alike.ingest(_batches(work, BASELINE_IMAGES), points=True)
    what = f"against OpenCV's SIFT, FLANN and RANSAC on {BASELINE_IMAGES:,}"
    yield faster(f"`--same` on {LARGE:,}, {what}", ours, theirs, 2)
    yield faster(f"`--same` on the same {BASELINE_IMAGES:,}, {what}", _warm_times(alike, queries, same=True), theirs, 2)


def points_precision(work: Path, sizes: list[int]) -> Iterator[Row]:
    logos = parts.part_set("logos")
    index, pipeline = Index(work / "points-logos.index"), SiftPipeline(sorted(logos.images.iterdir()))
    index.ingest(logos.images, points=True)
    ours = parts.score(index, logos, "points").all_things.mean_average_precision
    theirs = np.mean([parts.average_precision(pipeline.search(q.path, q.box), q, logos) for q in logos.queries])
    yield Row(
        "mAP on logos, against that pipeline", f"{ours:.2f}", f"{theirs:.2f}", "", "no lower", bool(ours >= theirs)
    )


def points_recall(work: Path, sizes: list[int]) -> Iterator[Row]:
    """A check depends on its two images alone, so checking the likely ones shows what --exhaustive finds of them."""
    index = points_index(work, LARGE)
    paths = np.array([path for batch in _batches(work, LARGE) for path in sorted(batch.iterdir())])
    sources = np.concatenate([source_numbers(batch) for batch in range(LARGE // BATCH)])
    searcher, found = Searcher(index._snapshots(), SearchOptions(same=True)), []
    for number, query in _edited_sources(work, RECALL_QUERIES).items():
        description, hits = (
            searcher.example(query).description,
            {hit.path for hit in index.search(query, None, same=True)},
        )
        for path in paths[sources == number]:
            if searcher.matcher.compare(description, QueryImage(searcher.corpus, path)).matches:
                found.append(str(path) in hits)
    yield _recall_row(
        f"checked matches among all images of the query's photo that `--same` finds, {LARGE:,} images", found
    )


def points_exhaustive(work: Path, sizes: list[int]) -> Iterator[Row]:
    index, queries = points_index(work, LARGE), list(_edited_sources(work, EXHAUSTIVE_QUERIES).values())
    default, every = (
        {(hit.query, hit.path) for hit in index.search(queries, None, same=True, exhaustive=exhaustive)}
        for exhaustive in (False, True)
    )
    what = f"the same of `--exhaustive` itself, {EXHAUSTIVE_QUERIES} queries"
    yield _recall_row(what, [match in default for match in every])


def _recall_row(what: str, found: list[bool]) -> Row:
    share = float(np.mean(found))
    return Row(what, f"{sum(found):,} of {len(found):,}", "", f"{share:.1%}", "95%", share >= 0.95)
