"""Finds a model's official weights, on disk or by download, and checks them."""

import hashlib
import logging
from pathlib import Path

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.models.base import Weights
from regionseek.models.extra import require

CONNECT_SECONDS = 10

log = logging.getLogger(__name__)


def in_folder(weights: Weights, folder: Path) -> Path:
    path = Path(folder) / weights.file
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
    """Where the hub's client keeps the file, if it has one, intact or not. This uses no network."""
    path = require("huggingface_hub").try_to_load_from_cache(
        weights.repository, weights.file, revision=weights.revision
    )
    return Path(path) if isinstance(path, str) else None


def download(weights: Weights) -> Path:
    """The one function of the engine that fetches a model."""
    hub = require("huggingface_hub")
    log.info("downloading %s", weights.repository)
    try:
        # The download retries for a long time when there is no network; this request fails at once.
        address = hub.hf_hub_url(weights.repository, weights.file, revision=weights.revision)
        hub.get_hf_file_metadata(address, timeout=CONNECT_SECONDS)
        damaged = earlier_download(weights) is not None
        path = hub.hf_hub_download(weights.repository, weights.file, revision=weights.revision, force_download=damaged)
    except Exception as error:  # the errors of the hub's HTTP library, which varies by version, share no other base
        raise RegionseekError(
            f"Cannot download {weights.repository} ({type(error).__name__}): "
            f"connect to the network, or {_advice(weights)}"
        ) from error
    if not is_official(weights, Path(path)):
        raise RegionseekError(
            f"The download of {weights.repository} does not match its checksum: try again, or {_advice(weights)}"
        )
    return Path(path)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _advice(weights: Weights) -> str:
    return (
        f"put {weights.file} from https://huggingface.co/{weights.repository} in a folder "
        "and run ingest with --model FOLDER"
    )
