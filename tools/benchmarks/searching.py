"""Search: warm, as a new process, in each mode, and in batches."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from multiprocessing import get_context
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
    index_folder,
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
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions
from regionseek.search.searcher import Example, Searcher
from regionseek.store.snapshot import Reader
from regionseek.threads import even_groups, map_in_order

QUERIES = 100
BATCH = 1000
FLOAT_ROWS = 250_000  # float32 copies of more would not fit in memory beside the rest
MILLION = 1_000_000


def _searcher(index: Index, **options: object) -> Searcher:
    return Searcher([Reader(index.path).snapshot()], SearchOptions(**options))


def _warm_times(searcher: Searcher, examples: list[Example]) -> list[float]:
    """Seconds from features to hits for the second half of the queries, after the first has warmed the process."""
    return [seconds(partial(searcher.hits, example, Stats())) for example in examples][len(examples) // 2 :]


def _differing(index: Index, searcher: Searcher, examples: list[Example], **options: object) -> int:
    exhaustive = _searcher(index, exhaustive=True, **options)
    return sum(searcher.hits(example, Stats()) != exhaustive.hits(example, Stats()) for example in examples)


def _slot_vectors(searcher: Searcher, term: Term, slot: int, rows: int) -> list[np.ndarray]:
    stored = [
        view.segment.vectors(searcher.matcher.families[term.family], term.scope) for view in searcher.corpus.views
    ]
    starts = np.cumsum([0, *map(len, stored)])
    return [vectors[: max(rows - start, 0), slot] for vectors, start in zip(stored, starts, strict=False)]


def _query_vectors(searcher: Searcher, example: Example) -> dict[tuple[Term, int], np.ndarray]:
    compared = searcher.matcher.comparison(searcher.query(example)).compared
    return {
        (term, slot): vector
        for term, probe in compared.items()
        for vector, slot in zip(probe.vectors, probe.slots.tolist(), strict=True)
    }


def _flat_times(searcher: Searcher, examples: list[Example], as_bytes: bool, rows: int) -> list[float]:
    scans, queries = baselines.FlatScans(as_bytes), [_query_vectors(searcher, example) for example in examples]
    for term, slot in set().union(*queries):
        scans.add((term, slot), _slot_vectors(searcher, term, slot, rows))
    return [seconds(partial(scans.search, vectors)) for vectors in queries]


def _candidate_share(index: Index, searcher: Searcher, examples: list[Example]) -> float:
    """Of the true top 20, among 300 candidates."""
    candidates = _searcher(index, candidates=300)
    true, found = (
        [{hit.path for hit in each.hits(one, Stats())} for one in examples] for each in (searcher, candidates)
    )
    return sum(map(len, map(set.intersection, true, found))) / sum(map(len, true))


def warm(work: Path, sizes: list[int]) -> Iterator[Row]:
    for size in sizes:
        index = built_index(work, size)
        searcher = _searcher(index)
        examples = [searcher.example(path) for path in query_photos()[: 2 * QUERIES]]
        ours, timed, name = _warm_times(searcher, examples), examples[QUERIES:], f"top 20 of {size:,}"
        direct = _flat_times(searcher, timed, True, size)
        yield faster(f"{name}, against `QT_8bit_direct`", ours, direct, {100_000: 2.5, MILLION: 4}.get(size))
        if size == MILLION:
            slowest = ([np.percentile(times, 95)] for times in (ours, direct))
            yield faster(f"{name}, the 95th percentiles of the same", *slowest, 2)
        rows = min(size, FLOAT_ROWS)
        floats = np.multiply(_flat_times(searcher, timed, False, rows), size / rows)
        scaled = f" (timed on {rows:,} and scaled)" if rows < size else ""
        yield faster(f"{name}, against `IndexFlatL2`{scaled}", ours, floats, {100_000: 5, MILLION: 10}.get(size))
        if size > 1000:
            share = _candidate_share(index, searcher, timed)
            yield Row(f"{name}, share among FAISS's 300 candidates", f"{share:.3f}", target="0.90", met=share >= 0.9)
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
    ]:
        searcher = _searcher(index, **options)
        examples = [searcher.example(_middle(path) if "anywhere" in options else path) for path in photos[:QUERIES]]
        row = under(f"{name}, {sizes[-1]:,} images", _warm_times(searcher, examples), limit)
        wrong = _differing(index, searcher, examples[-8:], **options)
        yield row._replace(result=f"{wrong} of 8 unlike `--exhaustive`", met=False if wrong else row.met)


def feedback(work: Path, sizes: list[int]) -> Iterator[Row]:
    photos = query_photos()
    for size, anywhere in product(sizes[1:], (False, True)):
        index, images = built_index(work, size), [_middle(path) if anywhere else path for path in photos[: 16 + 60]]
        marks = {"like": images[:8], "unlike": images[8:16], "anywhere": anywhere}
        index.search(images[:30], anywhere=anywhere)
        plain = [seconds(partial(index.search, image, anywhere=anywhere)) for image in images[16:]]
        marked = [seconds(partial(index.search, image, **marks)) for image in images[16:]]
        mode = "anywhere" if anywhere else "in place"
        row = at_most(f"8 `like` and 8 `unlike` {mode}, {size:,} images, from pixels, against none", marked, plain, 6)
        equal = list(index.search(images[-2:], **marks)) == list(index.search(images[-2:], exhaustive=True, **marks))
        result = f"{row.result}; {'equal to' if equal else 'unlike'} `--exhaustive`"
        yield row._replace(result=result, met=bool(row.met and equal and np.median(marked) < 1))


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


def _batched_scans(work: Path, size: int, rows: int, as_bytes: bool) -> float:
    """Seconds for all the queries: each family and block is scanned once, for the queries that need it together."""
    searcher = _searcher(Index(index_folder(work, size)))
    queries = [_query_vectors(searcher, searcher.example(path)) for path in query_photos()[:BATCH]]
    total = 0.0
    for term, slot in set().union(*queries):
        index = baselines.flat_index(_slot_vectors(searcher, term, slot, rows), as_bytes)
        vectors = np.array([query[term, slot] for query in queries if (term, slot) in query], np.float32)
        total += seconds(partial(index.search, vectors, 20))
    return total


def _with_blas_kernel(kernel: str | None, call: Callable[[], float]) -> float:
    """In a new process, since OpenBLAS reads its settings as it loads."""
    with mock.patch.dict(os.environ):
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            os.environ.pop(name, None)
        os.environ.update({"OPENBLAS_CORETYPE": kernel} if kernel else {})
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(call).result()


def batches(work: Path, sizes: list[int]) -> Iterator[Row]:
    # The OpenBLAS in FAISS's wheel takes a processor that is newer than itself for a very old one.
    widest = "SkylakeX" if "avx512f" in Path("/proc/cpuinfo").read_text() else "Haswell"
    scans = {
        "`QT_8bit_direct`": (True, None),
        "`IndexFlatL2`, on the BLAS kernel that FAISS picks": (False, None),
        f"`IndexFlatL2`, on the BLAS kernel {widest}": (False, widest),
    }
    for size in sizes[1:]:
        searcher = _searcher(built_index(work, size))
        examples = [searcher.example(path) for path in query_photos()[:BATCH]]

        def answer_all() -> None:
            groups = even_groups(examples, searcher.most_together)  # noqa: B023
            list(map_in_order(lambda group: searcher.answers(group, Stats(), parallel=False), groups))  # noqa: B023

        ours = [seconds(answer_all) for _ in range(2)][1:]
        rows = min(size, FLOAT_ROWS)
        scaled = f" (timed on {rows:,} and scaled)" if rows < size else ""
        for name, (as_bytes, kernel) in scans.items():
            theirs = _with_blas_kernel(kernel, partial(_batched_scans, work, size, rows, as_bytes)) * size / rows
            what = f"{BATCH:,} queries at once, {size:,} images, against batched {name}{scaled}"
            yield faster(what, ours, [theirs], 2)


def query_folders(work: Path, sizes: list[int]) -> Iterator[Row]:
    photos = query_photos()[:BATCH]
    with scratch(work) as folder:
        for number, photo in enumerate(photos):
            shutil.copy(photo, f"{folder}/{number}.jpg")
        for size in sizes:
            index = built_index(work, size)
            index.search(photos[:100])
            single = [seconds(partial(index.search, photo)) for photo in photos]
            each = seconds(partial(index.search, folder)) / len(photos)
            what = f"a folder of {BATCH:,} query files, {size:,} images: mean time a query, against single searches"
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
        times = [_warm_times(searcher, examples) for searcher in searchers]
        yield at_most("search after 500 ingests of 20 images into 20,000, against a compacted copy", *times, 1.5)


def other_commands(work: Path, sizes: list[int]) -> Iterator[Row]:
    for size in sizes[1:]:
        folder = built_index(work, size).path
        yield under(f"`duplicates`, {size:,} images", [run("duplicates", "--index", folder, "-q")], size * 60e-5)
    folder = built_index(work, 100_000).path
    taken, peak = run_watched("evaluate", "--sample", 1000, "--index", folder, "-q")
    yield Row("`evaluate --sample 1000`, 100,000 images", spread([taken]), result=f"{peak / 1e6:,.0f} MB")
