"""Ingest and upkeep, as whole commands."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

from benchmarks import baselines
from benchmarks.collection import DATA, collection, photos
from benchmarks.measuring import (
    Row,
    at_most,
    built_index,
    duration,
    faster,
    folder_bytes,
    index_folder,
    linked_copy,
    memory_row,
    run,
    run_watched,
    scratch,
    seconds,
)

MEMORY_LIMIT = 1.5e9
INDEX_BYTES_AN_IMAGE = 12_000


def ingest_seconds(work: Path, folder: Path, *options: object) -> float:
    with scratch(work) as place:
        return run("ingest", folder, "--index", Path(place, "index"), *options)


def _each(pool: baselines.Pool, function: Callable[[Path], object], paths: Sequence[Path]) -> float:
    return seconds(lambda: pool.run(function, paths)) / len(paths)


def build(work: Path, sizes: list[int]) -> Iterator[Row]:
    """Makes every index afresh."""
    for size in sizes:
        images, folder = collection(work, size), index_folder(work, size)
        shutil.rmtree(folder, ignore_errors=True)
        if shutil.disk_usage(work).free < 1.5 * size * INDEX_BYTES_AN_IMAGE:
            raise SystemExit(f"the index of {size:,} images does not fit in {work}; choose another --work folder")
        taken, peak = run_watched("ingest", images, "--index", folder)
        yield Row(f"ingest of {size:,} files", duration(taken), result=f"{size / taken:,.0f} images a second")
        each, limit = folder_bytes(folder) / size, INDEX_BYTES_AN_IMAGE
        target = f"at most {limit // 1000} KB"
        yield Row(f"disk an image, {size:,} images", f"{each / 1000:.2f} KB", target=target, met=each <= limit)
        if size == sizes[-1]:
            yield memory_row(f"`ingest`, {size:,} images", peak, MEMORY_LIMIT)


def small_jpegs(work: Path, sizes: list[int]) -> Iterator[Row]:
    folder = collection(work, 100_000)
    paths = sorted(folder.rglob("*.jpg"))
    with closing(baselines.Pool()) as pool:
        pool.run(baselines.all_features, paths[:32])
        pool.run(baselines.decode, paths)
        ours = [ingest_seconds(work, folder) / len(paths)]
        name = "ingest of 100,000 JPEGs of 384x256, an image, against"
        everything = _each(pool, baselines.all_features, paths[::100])
        yield faster(f"{name} scikit-image computing every family", ours, [everything], 20)
        srob = _each(pool, baselines.srob_features, paths[::100])
        yield faster(f"{name} scikit-image computing the SROB features", ours, [srob], 10)
        yield at_most(f"{name} decoding alone", ours, [_each(pool, baselines.decode, paths[::5])], 5.5)


def _distinct_copies(originals: Sequence[Path], count: int, folder: Path) -> list[Path]:
    """Bytes after the end make each copy new content, which has to be decoded."""
    folder.mkdir()
    for number in range(count):
        original, padding = originals[number % len(originals)], 8 + number
        free_box = padding.to_bytes(4) + b"free" + bytes(number)
        (folder / f"{number}{original.suffix}").write_bytes(original.read_bytes() + free_box)
    os.sync()
    return sorted(folder.iterdir())


def _scan(path: Path) -> Path:
    photo = cv2.imread(str(DATA / "camera" / "Nikon_D90.jpg"), cv2.IMREAD_COLOR_RGB).astype(np.uint16) * 257
    tifffile.imwrite(path, cv2.resize(photo, (8660, 5774)), compression="zlib", predictor=True)
    return path


def large_files(work: Path, sizes: list[int]) -> Iterator[Row]:
    with closing(baselines.Pool()) as pool, scratch(work) as place:
        cases = [
            ("camera JPEGs", sorted(DATA.glob("camera/*")), 1200, baselines.decode_and_resize),
            ("12-megapixel HEICs", [DATA / "formats/pillow_heif/arrow.heic"], 160, baselines.decode),
            ("50-megapixel 16-bit TIFFs", [_scan(Path(place, "scan.tif"))], 24, baselines.decode),
        ]
        for name, originals, count, function in cases:
            paths = _distinct_copies(originals, count, folder := Path(place, "files"))
            pool.run(function, paths[:4])
            ours, baseline = [ingest_seconds(work, folder) / count], [_each(pool, function, paths[:240])]
            what = f"ingest of {count:,} {name}, an image, against Pillow's"
            if function is baselines.decode:
                yield at_most(f"{what} decoding alone", ours, baseline, 1.2)
            else:
                yield faster(f"{what} full-size decode and default resize", ours, baseline, 4)
                cheapest = _each(pool, partial(function, resample=Image.Resampling.BOX), paths[:240])
                yield faster(f"{what} full-size decode and `BOX` resize", ours, [cheapest], 4)
                reduced = _each(pool, baselines.decode_reduced, paths[:240])
                yield at_most(f"{what} decoding alone at an eighth of the size", ours, [reduced], None)
            shutil.rmtree(folder)


def _start_up(work: Path) -> float:
    with scratch(work) as empty:
        return ingest_seconds(work, Path(empty))


def refresh(work: Path, sizes: list[int]) -> Iterator[Row]:
    for size in sizes:
        folder, images = built_index(work, size).path, os.fsencode(collection(work, size))
        baselines.walk(images)
        turns = [
            (run("ingest", "--index", folder), seconds(partial(baselines.walk, images)), _start_up(work))
            for _ in range(3)
        ]
        ours, walk, start = np.median(turns, axis=0)
        baseline, allowed = f"walk {duration(walk)}, start-up {duration(start)}", 2 * walk + start
        target = (f"at most {duration(allowed)}", bool(ours <= allowed)) if size > 1000 else ()
        yield Row(f"ingest with nothing changed, {size:,} files", duration(ours), baseline, "", *target)

    added = Path(os.fsdecode(images), "added")
    try:
        _distinct_copies(photos()[:100], 100, added)
        turns = [(*_grow_a_copy(work, folder), seconds(partial(baselines.walk, images))) for _ in range(3)]
    finally:
        shutil.rmtree(added)
    taken, written, walk = np.median(turns, axis=0)
    what, result = f"adding 100 images to {size:,}", f"{written / 1e6:.1f} MB written"
    yield Row(what, duration(taken), f"walk {duration(walk)}", result, "the walk plus 2 s", bool(taken <= walk + 2))


def _grow_a_copy(work: Path, index: Path) -> tuple[float, int]:
    """Seconds, and bytes written."""
    with scratch(work) as place:
        copy = linked_copy(index, Path(place, "index"))
        before = set(copy.glob("*/*"))
        taken = run("ingest", "--index", copy)
        return taken, sum(path.stat().st_size for path in set(copy.glob("*/*")) - before)


def upkeep(work: Path, sizes: list[int]) -> Iterator[Row]:
    size = sizes[-1]
    folder = built_index(work, size).path
    with scratch(work) as place:
        copy = linked_copy(folder, Path(place, "index"))
        # A file gone from every segment, so that compact has to rewrite them all.
        run(
            "remove",
            *(batch / min(os.listdir(batch)) for batch in collection(work, size).glob("**/c00")),
            "--index",
            copy,
        )
        for command in (["export", Path(place, "all.parquet")], ["compact"], ["rebuild", "--all"]):
            taken, peak = run_watched(*command, "--index", copy)
            yield memory_row(f"`{command[0]}`, {size:,} images", peak, MEMORY_LIMIT)._replace(result=duration(taken))
            Path(place, "all.parquet").unlink(missing_ok=True)
