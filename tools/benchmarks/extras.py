"""The optional parts: the neural family, the web server and a Dask cluster."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from unittest import mock

import distributed
import numpy as np

from benchmarks import web
from benchmarks.collection import collection, query_photos
from benchmarks.ingesting import ingest_seconds
from benchmarks.measuring import (
    CORES,
    Row,
    at_most,
    built_index,
    family_bytes,
    faster,
    linked_copy,
    neural_index,
    run,
    scratch,
    seconds,
    spread,
    under,
)
from regionseek import Index, models
from regionseek.content import content_id
from regionseek.ingest.executor import LocalExecutor
from regionseek.ingest.worker import Described, Job, Settings, run_task

# Prints the seconds an image of the quicker of two batch sizes, leaving out the loading of the model.
TRANSFORMERS = """
import sys, time, torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel
name, *paths = sys.argv[1:]
processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name)
tower = getattr(model, "vision_model", model)
def each(batch):
    started = time.perf_counter()
    for first in range(0, len(paths), batch):
        with torch.inference_mode():
            tower(**processor([Image.open(path) for path in paths[first : first + batch]], return_tensors="pt"))
    return (time.perf_counter() - started) / len(paths)
print(min(each(1), each(16)))
"""


def ingest_against_transformers(work: Path, model: models.Model, switch: str, least: float) -> Row:
    models.prepare(model.spec())
    folder, what = collection(work, 1000), f"`ingest {switch}` of 1,000 JPEGs, an image, against transformers"
    ours = [ingest_seconds(work, folder, switch) / 1000]
    python = os.environ.get("REGIONSEEK_TORCH_PYTHON", sys.executable)
    command = [python, "-c", TRANSFORMERS, model.name, *sorted(folder.iterdir())[:160]]
    baseline = subprocess.run(command, capture_output=True, text=True, check=False)
    if baseline.returncode:
        return Row(what, spread(ours), "not run: set REGIONSEEK_TORCH_PYTHON")
    return faster(what, ours, [float(baseline.stdout)], least)


def neural_ingest(work: Path, sizes: list[int]) -> Iterator[Row]:
    yield ingest_against_transformers(work, models.DINOV2, "--neural", 4)


def neural_search(work: Path, sizes: list[int]) -> Iterator[Row]:
    index = neural_index(work)
    added, images = family_bytes(index, "neural"), f"100,000 images at `--neural-size` {index.status().neural.size}"
    yield Row(
        "disk an image that the neural family adds", f"{added / 1000:.2f} KB", "", "", "at most 10 KB", added <= 1e4
    )
    photos = query_photos()[100:130]
    times = [run("search", photo, "--index", index.path) for photo in photos][10:]
    yield under(f"`regionseek search`, neural, {images}", times, 1)
    for name, options in (("neural", {}), ("neural `--anywhere`", {"anywhere": True, "method": "neural"})):
        index.search(query_photos()[:30], **options)
        times = [seconds(lambda: index.search(photo, **options)) for photo in photos]  # noqa: B023
        wrong = list(index.search(photos, **options)) != list(index.search(photos, exhaustive=True, **options))
        result = f"{'not all' if wrong else 'all'} of {len(photos)} equal `--exhaustive`"
        yield Row(f"{name}, warm, from the file, {images}", spread(times), "", result, "equal", not wrong)


def server(work: Path, sizes: list[int]) -> Iterator[Row]:
    folder, photos = built_index(work, 100_000).path, query_photos()[:200]
    through_http, direct = web.request_overhead(folder, photos)
    extra = float(np.median(np.subtract(through_http, direct)))
    what, result = "a search request, 100,000 images, against the Python call", f"{extra * 1000:.1f} ms more"
    yield Row(what, spread(through_http), spread(direct), result, "at most 15 ms more", extra <= 0.015)
    if sizes[-1] < 1_000_000:  # the soak ingests the next 100,000 of the largest collection
        return
    with scratch(work) as place:
        copy = linked_copy(folder, Path(place, "index"))
        soak = web.soak(copy, photos[:40], collection(work, 1_000_000) / "a1")
    what = f"16 clients for a minute, while an ingest adds {soak.images_at_end - soak.images_at_start:,} images"
    yield Row(what, f"{soak.requests:,} requests", "", f"{soak.errors} errors", "none", not soak.errors)
    early, late = (
        f"{memory / 1e6:.0f} MB {when}" for memory, when in ((soak.early_memory, "early"), (soak.late_memory, "late"))
    )
    flat = soak.late_memory <= 1.05 * soak.early_memory
    yield Row("the server's memory during that minute", late, early, "", "no growth (within 5%)", flat)


def cluster(work: Path, sizes: list[int]) -> Iterator[Row]:
    folder = collection(work, 20_000)
    ingest_seconds(work, folder)
    local = [ingest_seconds(work, folder)]
    settings = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with distributed.LocalCluster(n_workers=CORES, threads_per_worker=1, **settings) as running:
        remote = [ingest_seconds(work, folder, "--cluster", running.scheduler_address)]
    yield at_most("ingest of 20,000 files on a Dask cluster, against local workers", remote, local, 1.3)

    folder = collection(work, 100_000)
    with scratch(work) as place, mock.patch("regionseek.ingest.pipeline.LocalExecutor", _InstantExecutor):
        taken = seconds(lambda: Index(place).ingest(folder))
    yield Row(
        "the writer's ceiling: 100,000 files with workers that answer at once", f"{1e5 / taken:,.0f} images a second"
    )


class _InstantExecutor(LocalExecutor):
    """Describes a few files, then hands their vectors out again under new content ids."""

    def __init__(self, workers: int | None) -> None:
        super().__init__(workers)
        self._described: list[Described] = []
        self._turn = 0

    def submit(self, jobs: list[Job], settings: Settings) -> Future:
        outcomes = []
        for job in jobs:
            if job.families and len(self._described) < 256:
                self._described += run_task([job], settings)
            self._turn += bool(job.families)
            outcome = self._described[self._turn % len(self._described)] if job.families else Described(b"")
            outcomes.append(outcome._replace(content_id=content_id(job.path)))
        future: Future = Future()
        future.set_result(outcomes)
        return future
