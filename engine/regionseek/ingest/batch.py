"""The work that runs in a worker, on this machine or on a cluster: read, hash, decode and describe some files."""

import os
import time
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import cv2

from regionseek import allocator, models
from regionseek.content import check_file_size, content_id, streamed_content_id
from regionseek.errors import MissingExtra, RegionseekError, UnreadableImage
from regionseek.features.families import describe, detail_side, features, models_run_by
from regionseek.features.family import Feature
from regionseek.features.recipe import Recipe
from regionseek.imaging import TooLargeForNow, decode

BATCH_SECONDS = 1.0  # a worker hands back the rest of its batch after this, so that little is lost to a kill
RETRY_ALWAYS = "always"


class Settings(NamedTuple):
    versions: dict[str, str]
    recipe: Recipe
    max_pixels: int
    max_memory: int | None


class Job(NamedTuple):
    path: bytes
    size: int
    families: tuple[str, ...]  # none: only hash the file


class Described(NamedTuple):
    content_id: bytes
    width: int = 0
    height: int = 0
    format: str = ""
    taken: datetime | None = None
    vectors: dict[str, bytes] | None = None  # bytes cross between processes faster than arrays
    decoder: int = 1


class Failed(NamedTuple):
    reason: str
    retry: str | None = None  # RETRY_ALWAYS, or the extra whose absence is the cause
    content_id: bytes | None = None  # of the bytes at fault, so that their copies need not be tried
    unseen: bool = False  # the file could not be opened, or was not as listed
    decoder: int = 1


class RunAlone(NamedTuple):
    """The file needs more memory than one of several workers may take."""


Outcome = Described | Failed | RunAlone


@cache
def _tune_worker() -> None:
    cv2.setNumThreads(0)
    allocator.keep_freed_memory()


@cache
def _prepare_model(spec: models.ModelSpec) -> None:
    """A cluster's worker has a cache of its own to fill."""
    models.prepare(spec)


def run_batch(jobs: Sequence[Job], settings: Settings) -> list[Outcome]:
    """Outcomes of the first jobs, at least one."""
    table = features(settings.recipe)
    if {name: feature.version for name, feature in table.items()} != settings.versions:
        raise RegionseekError("a worker computes another version of the features; install the same regionseek on all")
    _tune_worker()
    for spec in models_run_by(settings.recipe, {name for job in jobs for name in job.families}):
        _prepare_model(spec)
    deadline = time.monotonic() + BATCH_SECONDS
    outcomes = []
    for job in jobs:
        outcomes.append(_run(job, [table[name] for name in job.families], settings))
        if time.monotonic() > deadline:
            break
    return outcomes


def _run(job: Job, wanted: list[Feature], settings: Settings) -> Outcome:
    if wanted and settings.max_memory and job.size > settings.max_memory:
        return RunAlone()
    data = None
    try:
        check_file_size(job.size)
        with open(job.path, "rb") as file:
            if os.fstat(file.fileno()).st_size != job.size:
                return Failed("the file changed while it was being indexed", RETRY_ALWAYS, unseen=True)
            if not wanted and job.size > 2**20:
                return Described(streamed_content_id(file))
            data = file.read()
        return _described(data, wanted, settings) if wanted else Described(content_id(data))
    except TooLargeForNow:
        return RunAlone()
    except MemoryError:
        return RunAlone() if settings.max_memory else Failed("there is not enough memory to decode it", RETRY_ALWAYS)
    except (UnreadableImage, cv2.error) as error:
        return Failed(str(error), None, None if data is None else content_id(data))
    except OSError as error:
        if data is not None:  # not the file's fault, then
            raise
        unseen = isinstance(error, FileNotFoundError | NotADirectoryError | PermissionError)
        return Failed(f"cannot read the file: {error.strerror}", RETRY_ALWAYS, unseen=unseen)


def _described(data: bytes, wanted: list[Feature], settings: Settings) -> Described | Failed:
    try:
        picture = decode(
            data, max_pixels=settings.max_pixels, max_memory=settings.max_memory, detail_side=detail_side(wanted)
        )
    except MissingExtra as error:
        return Failed(str(error), error.extra, content_id(data))
    vectors = {name: values.tobytes() for name, values in describe(picture.pixels, wanted, picture.detail).items()}
    return Described(content_id(data), picture.width, picture.height, picture.format, picture.taken, vectors)
