"""Roots other than a folder that is walked: archives, and a folder that is watched."""

import os
import signal
import subprocess
import tarfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.collection import collection, query_photos
from benchmarks.measuring import COMMAND, Row, at_most, built_index, linked_copy, run, scratch, under
from regionseek import Index

ARCHIVED_IMAGES = 100_000
WATCHED_IMAGES = 100_000
NEW_FILES = 10
GROUP_ROWS = 100  # as Hugging Face writes images


def _write_zip(path: Path, images: Sequence[Path]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for image in images:
            archive.write(image, image.name)


def _write_tar(path: Path, images: Sequence[Path]) -> None:
    with tarfile.open(path, "w", format=tarfile.GNU_FORMAT) as archive:
        for image in images:
            archive.add(image, image.name)


def _write_parquet(path: Path, images: Sequence[Path]) -> None:
    rows = (
        {"image": {"bytes": image.read_bytes(), "path": image.name}, "label": image.parent.name} for image in images
    )
    groups = list(map(pa.Table.from_pylist, iter(lambda: list(islice(rows, GROUP_ROWS)), [])))
    pq.write_table(pa.concat_tables(groups), path, GROUP_ROWS)


def archives(work: Path, sizes: list[int]) -> Iterator[Row]:
    folder = collection(work, ARCHIVED_IMAGES)
    images = sorted(folder.rglob("*.jpg"))
    with scratch(work) as place, mock.patch.dict(os.environ, REGIONSEEK_CACHE=place):
        roots = {"files": folder}
        for kind, write in {"zip": _write_zip, "tar": _write_tar, "parquet": _write_parquet}.items():
            roots[kind] = Path(place, f"images.{kind}")
            write(roots[kind], images)
        os.sync()
        first, searches = {}, {}
        for kind, root in roots.items():
            index = Path(place, f"{kind}.index")
            first[kind] = run("ingest", root, "--index", index)
            query = images[-1] if root == folder else root / images[-1].name
            searches[kind] = [run("search", query, "--index", index) for _ in range(3)]
            if root != folder:
                what = (
                    f"{len(images):,} images in one .{kind} file of {root.stat().st_size / 1e6:,.0f} MB, against files"
                )
                yield at_most(f"ingest of {what}", [first[kind]], [first["files"]], 1.3)
                yield at_most(f"`search` by the last of {what}", searches[kind], searches["files"], None)


def watching(work: Path, sizes: list[int]) -> Iterator[Row]:
    """The collection is watched, and beside it the folder that gets the new files."""
    with scratch(work) as place:
        index = Index(linked_copy(built_index(work, WATCHED_IMAGES).path, Path(place, "index")))
        (inbox := Path(place, "inbox")).mkdir()
        photos = query_photos()[:NEW_FILES]
        index.search(photos)  # loads the compiled loops, which is not the watcher's time
        command = [COMMAND, "ingest", collection(work, WATCHED_IMAGES), inbox, "--watch", "--index", index.path]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watcher:
            try:
                watcher.stdout.readline()
                times = [_until_found(index, photo, inbox / f"{n}.jpg") for n, photo in enumerate(photos)]
            finally:
                watcher.send_signal(signal.SIGTERM)
    what = f"with `--watch` on {WATCHED_IMAGES:,} images, from writing a file to finding it"
    yield under(what, times, 3)
    yield under(f"{what}, at worst", [max(times)], 3)


def _until_found(index: Index, photo: Path, new: Path) -> float:
    started = time.perf_counter()
    new.write_bytes(photo.read_bytes())
    while index.search(photo, k=1)[0].path != str(new):
        if time.perf_counter() > started + 60:
            raise SystemExit(f"the watcher has not taken in {new}")
        time.sleep(0.05)
    return time.perf_counter() - started
