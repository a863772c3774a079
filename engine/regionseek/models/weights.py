"""Finds a model's official files, on disk or by download, and checks them."""

import hashlib
import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.models.base import Weights
from regionseek.models.extra import require

CONNECT_SECONDS = 10

# Called with a file's name on the hub, the bytes that are here, and its size.
DownloadProgress = Callable[[str, int, int], None]

log = logging.getLogger(__name__)


def in_folder(weights: Weights, folder: Path) -> Path:
    """In the folder itself or, so that one can serve several models, in a folder in it that has the model's name."""
    own = Path(folder) / weights.repository.rpartition("/")[2]
    path = (own if own.is_dir() else Path(folder)) / weights.file
    try:
        official = _checksum(path) == weights.sha256
    except OSError as error:
        raise InvalidOption(f"Cannot read {path} ({error.strerror}): {_advice(weights)}") from error
    if not official:
        raise InvalidOption(f"{path} does not match the checksum of {weights.repository}: {_advice(weights)}")
    return path


def is_official(weights: Weights, path: Path) -> bool:
    try:
        return _checksum(path) == weights.sha256
    except OSError:
        return False


def earlier_download(weights: Weights) -> Path | None:
    """An intact file that we, or any program that uses the hub's client, have fetched. This uses no network."""
    hubs = require("huggingface_hub").try_to_load_from_cache(
        weights.repository, weights.file, revision=weights.revision
    )
    paths = [_download_path(weights), *([Path(hubs)] if isinstance(hubs, str) else [])]
    return next((path for path in paths if is_official(weights, path)), None)


def download(weights: Weights, progress: DownloadProgress | None = None) -> Path:
    """The one function of the engine that fetches a model. It goes on from where an earlier call was stopped.

    The hub's `hf_hub_download` throws an interrupted download away, so this keeps the file itself.
    """
    from filelock import FileLock

    hub, path = require("huggingface_hub"), _download_path(weights)
    unfinished = path.with_suffix(".unfinished")
    log.info("downloading %s of %s to %s", weights.file, weights.repository, path.parent)
    try:
        # The download retries for a long time when there is no network; this request fails at once.
        address = hub.hf_hub_url(weights.repository, weights.file, revision=weights.revision)
        size = hub.get_hf_file_metadata(address, timeout=CONNECT_SECONDS).size
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if is_official(weights, path):  # another process had the lock first
                return path
            _fetch(address, size, unfinished, progress and partial(progress, f"{weights.repository}/{weights.file}"))
            if is_official(weights, unfinished):
                return unfinished.replace(path)
            unfinished.unlink()
    except Exception as error:  # the errors of the hub's HTTP library, which varies by version, share no other base
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError | TimeoutError):
            raise RegionseekError(
                f"Cannot store {weights.repository} in {path.parent} ({error.strerror}): set HF_HOME to another folder"
            ) from error
        raise RegionseekError(
            f"Cannot download {weights.repository} ({type(error).__name__}): "
            f"connect to the network and try again, or {_advice(weights)}"
        ) from error
    raise RegionseekError(
        f"The download of {weights.repository} does not match its checksum: try again, or {_advice(weights)}"
    )


class _Appended(io.BufferedWriter):
    """A file that grows, and says how far it is."""

    def __init__(self, path: Path, report: Callable[[int], None]) -> None:
        super().__init__(io.FileIO(path, "ab"))
        self._report = report
        report(self.tell())

    def write(self, chunk: Any) -> int:
        written = super().write(chunk)
        self._report(self.tell())
        return written


def _fetch(address: str, size: int, path: Path, progress: Callable[[int, int], None] | None) -> None:
    """With no `progress`, the hub's client draws its own bar."""
    hub = require("huggingface_hub.utils")
    if path.exists() and path.stat().st_size > size:
        path.unlink()
    with (
        _Appended(path, lambda done: progress(done, size) if progress else None) as file,
        _without_hub_bar() if progress else nullcontext(),
    ):
        require("huggingface_hub.file_download").http_get(
            address, file, resume_size=file.tell(), expected_size=size, headers=hub.build_hf_headers()
        )


@contextmanager
def _without_hub_bar() -> Iterator[None]:
    hub = require("huggingface_hub.utils")
    was_shown = not hub.are_progress_bars_disabled()
    hub.disable_progress_bars()
    try:
        yield
    finally:
        if was_shown:
            hub.enable_progress_bars()


def _download_path(weights: Weights) -> Path:
    """In the folder that the hub's client sets aside for other libraries, which moves with HF_HOME."""
    assets = Path(require("huggingface_hub.constants").HF_ASSETS_CACHE)
    return assets / "regionseek" / weights.repository.replace("/", "--") / weights.revision / weights.file


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _advice(weights: Weights) -> str:
    return (
        f"put {weights.file} from https://huggingface.co/{weights.repository} in a folder "
        f"(with several models, in its subfolder {weights.repository.rpartition('/')[2]}) "
        "and run ingest with --model FOLDER"
    )
