"""What runs in a worker, on this machine or on a cluster: read, hash, decode and describe some files.

A job is one file, and a task is the list of jobs that a worker is given at once.
"""

import errno
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2

from regionseek import allocator, models, sources
from regionseek.content import check_file_size, content_id, streamed_content_id
from regionseek.errors import MissingExtra, RegionseekError, UnreadableImage
from regionseek.features.families import describe, detail_side, features, models_run_by
from regionseek.features.family import Feature
from regionseek.features.recipe import Recipe
from regionseek.imaging import DECODER_VERSION, TooLargeForNow, decode
from regionseek.imaging.revisions import recheck
from regionseek.sources.source import SourceOffline

TASK_SECONDS = 1.0  # a worker hands back the rest of its task after this, so that little is lost to a kill
RETRY_ALWAYS = "always"
STREAMED_BYTES = 2**20  # a larger file is hashed without being held


class Settings(NamedTuple):
    versions: dict[str, str]
    recipe: Recipe
    max_pixels: int
    max_memory: int | None = None
    model_folders: Mapping[models.ModelSpec, Path] = {}  # if the user named one, no worker downloads either
    decoder: int = DECODER_VERSION
    compiled: bool = False  # whether there is enough work to pay for loading the compiled loops


class Job(NamedTuple):
    path: bytes
    size: int
    families: tuple[str, ...]  # none: only hash the file, or only check an old decoder's work
    old_decoder: int = 0  # the version that decoded this stored content, if it may have misread it
    unless: tuple[bytes, ...] = ()  # if it proves to be one of these contents, it is only hashed
    data: bytes | None = None  # of an image that has no path yet

    @property
    def may_decode(self) -> bool:
        return bool(self.families or self.old_decoder)


class Described(NamedTuple):
    content_id: bytes
    width: int = 0
    height: int = 0
    format: str = ""
    taken: datetime | None = None
    vectors: dict[str, bytes] | None = None  # bytes cross between processes faster than arrays


class Redated(NamedTuple):
    """An outdated content whose headers show that its stored features stand."""

    taken: datetime | None


class Failed(NamedTuple):
    reason: str
    retry: str | None = None  # RETRY_ALWAYS, or the extra whose absence is the cause
    content_id: bytes | None = None  # of the bytes at fault, so that their copies need not be tried
    unseen: bool = False  # the file could not be opened, or was not as listed
    offline: bool = False  # nor can any other of its root


class RunAlone(NamedTuple):
    """The file needs more memory than one of several workers may take."""


Result = Described | Redated | Failed
Outcome = Result | RunAlone


@cache
def _tune_worker() -> None:
    cv2.setNumThreads(0)
    allocator.keep_freed_memory()


@cache
def _prepare_model(spec: models.ModelSpec, folder: Path | None) -> None:
    """A cluster's worker has a cache of its own to fill."""
    try:
        models.prepare(spec, folder, images_only=True)
    except RegionseekError as error:
        raise RegionseekError(
            f"a worker lacks the model {spec.name}; give all workers this machine's REGIONSEEK_CACHE, "
            f"or a --model FOLDER that they can read ({error})"
        ) from error


def run_task(jobs: Sequence[Job], settings: Settings) -> list[Outcome]:
    """Outcomes of the first jobs, at least one. With no job, it shows that the worker is fit for any."""
    table = features(settings.recipe)
    versions = {name: feature.version for name, feature in table.items()}
    if versions != settings.versions or settings.decoder != DECODER_VERSION:
        raise RegionseekError("a worker computes another version of the features; install the same regionseek on all")
    _tune_worker()
    may_need_all = not jobs or any(job.old_decoder for job in jobs)
    for spec in models_run_by(
        settings.recipe, table if may_need_all else {name for job in jobs for name in job.families}
    ):
        _prepare_model(spec, settings.model_folders.get(spec))
    deadline = time.monotonic() + TASK_SECONDS
    outcomes = []
    for job in jobs:
        outcomes.append(_run(job, table, settings))
        if time.monotonic() > deadline:
            break
    return outcomes


def _run(job: Job, table: dict[str, Feature], settings: Settings) -> Outcome:
    if job.data is not None:
        return describe_bytes(job.data, [table[name] for name in job.families], settings)
    try:
        check_file_size(job.size)
        file, size = sources.open_image(job.path)
        with file:
            if size != job.size:
                return Failed("the file changed while it was being indexed", RETRY_ALWAYS, unseen=True)
            if not job.may_decode:
                return Described(streamed_content_id(file) if size > STREAMED_BYTES else content_id(file.read()))
            wanted = _features_to_compute(job, file, table)
            if isinstance(wanted, Redated):
                return wanted
            if settings.max_memory and size > settings.max_memory:
                return RunAlone()
            data = file.read()
    except MemoryError:
        return _short_of_memory(settings)
    except MissingExtra as error:
        return Failed(str(error), error.extra)
    except UnreadableImage as error:
        return Failed(str(error))
    except SourceOffline as error:
        return Failed(str(error.strerror), RETRY_ALWAYS, unseen=True, offline=True)
    except OSError as error:
        unseen = isinstance(error, FileNotFoundError | NotADirectoryError | PermissionError)
        return Failed(f"cannot read the file: {error.strerror or error}", RETRY_ALWAYS, unseen=unseen)
    if job.unless and content_id(data) in job.unless:
        return Described(content_id(data))
    return describe_bytes(data, wanted, settings)


def _features_to_compute(job: Job, file: BinaryIO, table: dict[str, Feature]) -> list[Feature] | Redated:
    if job.old_decoder:
        verdict = recheck(file, job.old_decoder)
        file.seek(0)
        if verdict.decode_again:
            return list(table.values())
        if not job.families:
            return Redated(verdict.taken)
    return [table[name] for name in job.families]


def describe_bytes(data: bytes, wanted: list[Feature], settings: Settings) -> Outcome:
    try:
        picture = decode(
            data, max_pixels=settings.max_pixels, max_memory=settings.max_memory, detail_side=detail_side(wanted)
        )
        values = describe(picture.pixels, wanted, picture.detail, compiled=settings.compiled)
        vectors = {name: array.tobytes() for name, array in values.items()}
    except TooLargeForNow:
        return RunAlone()
    except MissingExtra as error:
        return Failed(str(error), error.extra, content_id(data))
    except UnreadableImage as error:
        return Failed(str(error), None, content_id(data))
    except MemoryError:
        return _short_of_memory(settings)
    except cv2.error as error:
        # The pixels are sound by now, and OpenCV reports a failed allocation in several ways.
        return RunAlone() if settings.max_memory else Failed(f"cannot describe it: {str(error).strip()}", RETRY_ALWAYS)
    except OSError as error:
        if error.errno != errno.ENOMEM:  # not the file's fault, then: a library could not be mapped, say
            raise cannot_load(error) from error
        return _short_of_memory(settings)
    return Described(content_id(data), picture.width, picture.height, picture.format, picture.taken, vectors)


def cannot_load(error: BaseException) -> RegionseekError:
    return RegionseekError(
        f"a worker cannot load what it needs ({error!r}); what was done is saved, so free some memory and ingest again"
    )


def _short_of_memory(settings: Settings) -> RunAlone | Failed:
    return RunAlone() if settings.max_memory else Failed("there is not enough memory to decode it", RETRY_ALWAYS)
