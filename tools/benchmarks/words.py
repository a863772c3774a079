"""The text family: ingest against transformers, and search by words on 100,000 images."""

from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.collection import collection, query_photos
from benchmarks.extras import ingest_against_transformers
from benchmarks.measuring import Row, family_bytes, linked_copy, neural_index, run, seconds, under
from benchmarks.objects import default_for_a_box
from regionseek import Index, models
from regionseek.content import content_id
from regionseek.features.text.regions import SCALE
from regionseek.ingest.executor import LocalExecutor
from regionseek.ingest.worker import Described, Job, Settings
from regionseek.models.base import unit
from regionseek.store.snapshot import Reader

IMAGES = 100_000
DESCRIBED = 1000
THINGS = ("bus", "horse", "flower", "elephant", "piano", "watch", "temple", "lobster", "giraffe", "umbrella")
# Each is searched once, since a process remembers the vectors of its latest texts.
TEXTS = [form.format(thing) for form in ("{}", "a red {}", "a small {} at the beach", "two {}s") for thing in THINGS]


def text_ingest(work: Path, sizes: list[int]) -> Iterator[Row]:
    yield ingest_against_transformers(work, models.SIGLIP2, "--text", 2.5)


class _MixingExecutor(LocalExecutor):
    """Gives each file a mixture of two really described photos' rows, without running the model."""

    def __init__(self, described: np.ndarray, workers: int | None) -> None:
        super().__init__(workers)
        self._described = described
        self._random = np.random.default_rng(0)

    def submit(self, jobs: list[Job], settings: Settings) -> Future:
        future: Future = Future()
        future.set_result(list(map(self._mixed, jobs)))
        return future

    def _mixed(self, job: Job) -> Described:
        rows, other = self._described[self._random.integers(len(self._described), size=2)]
        mixture = rows["vector"] + self._random.random(dtype=np.float32) * other["vector"]
        rows["vector"] = np.rint(SCALE * unit(mixture)).clip(-127, 127)
        with open(job.path, "rb") as file:
            identity = content_id(file.read())
            return Described(identity, *Image.open(file).size, "JPEG", vectors={"text": rows.tobytes()})


def full_index(work: Path) -> Index:
    """The model would take an hour for 100,000 photos. A search measures every row, so its time is the same for any."""
    index = Index(work / "full.index")
    if not index.path.exists():
        linked_copy(neural_index(work).path, index.path)
    real = Index(work / "text-described.index")
    real.ingest(collection(work, DESCRIBED), text=True)
    snapshot = Reader(real.path).snapshot()
    chunks = [chunk for segment in snapshot.segments for chunk in segment.ragged_chunks(snapshot.families["text"])]
    described = np.concatenate([chunk.rows.reshape(chunk.images, -1) for chunk in chunks])
    with mock.patch("regionseek.ingest.pipeline.LocalExecutor", partial(_MixingExecutor, described)):
        index.ingest(text=True)
    return index


def text_search(work: Path, sizes: list[int]) -> Iterator[Row]:
    index = full_index(work)
    added = family_bytes(index, "text")
    yield Row(
        "disk an image that the text family adds", f"{added / 1000:.1f} KB", "", "", "at most 24 KB", added <= 24e3
    )

    images = f"{IMAGES:,} images whose vectors are mixtures of {DESCRIBED:,} photos' own"
    times = [seconds(partial(index.search, text=text)) for text in TEXTS][10:]
    yield under(f"by words, warm, from the text, {images}", times, 0.25)
    times = [run("search", "--text", text, "--index", index.path) for text in TEXTS[:13]][3:]
    yield under("`regionseek search --text`, the same images", times, 1)
    times = [seconds(partial(index.search, photo, method="text")) for photo in query_photos()[:13]][3:]
    yield under("`--method text`, warm, from a photo, the same images", times, None)
    yield from default_for_a_box(index, "the same images, with every family")

    checked = TEXTS[::8]
    same = sum(list(index.search(text=text)) == list(index.search(text=text, exhaustive=True)) for text in checked)
    yield Row("words equal `--exhaustive`", f"{same} of {len(checked)}", "", "", "all", same == len(checked))
