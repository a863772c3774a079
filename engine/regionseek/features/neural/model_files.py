"""Finds and checks the official weights, and keeps the graph made from them in the user's cache."""

import hashlib
import os
import uuid
from pathlib import Path

import platformdirs
import xxhash

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.features.neural.extra import require
from regionseek.features.neural.graph import GRAPH_VERSION, build_graph

MODEL = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS_FILE = "model.safetensors"
WEIGHTS_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
CONNECT_SECONDS = 10
_ADVICE = f"put {WEIGHTS_FILE} from https://huggingface.co/{MODEL} in a folder and run ingest with --model FOLDER"
# The graph's checksum is appended as ONNX's doc_string (field 6, 32 bytes): one file to replace, and still valid.
_SEAL_HEADER = b"\x32\x20"
_SEAL_SIZE = len(_SEAL_HEADER) + 32


def prepare(folder: Path | None = None) -> Path:
    """The path of the cached graph, built if need be from the weights in `folder` or else from a download.

    A named folder is always checked, so that a mistake in it does not depend on the cache to show.
    """
    require("onnxruntime")
    weights = None if folder is None else find_weights(folder)
    path = graph_path()
    if _read_intact(path) is None:
        _build(weights or download_weights(), path)
    return path


def load_graph() -> bytes:
    """The cached graph, checked, and built first if it is absent or damaged."""
    path = graph_path()
    return _read_intact(path) or _build(download_weights(), path)


def graph_path() -> Path:
    cache = os.environ.get("REGIONSEEK_CACHE") or platformdirs.user_cache_dir("regionseek", appauthor=False)
    return Path(cache).expanduser() / f"dinov2-small-{WEIGHTS_SHA256[:12]}-v{GRAPH_VERSION}.onnx"


def find_weights(folder: Path) -> Path:
    weights = Path(folder) / WEIGHTS_FILE
    try:
        official = _is_official(weights)
    except OSError as error:
        raise InvalidOption(f"Cannot read {weights} ({error.strerror}): {_ADVICE}") from error
    if not official:
        raise InvalidOption(f"{weights} does not match the checksum of {MODEL}: {_ADVICE}")
    return weights


def download_weights() -> Path:
    hub = require("huggingface_hub")
    try:
        earlier = hub.try_to_load_from_cache(MODEL, WEIGHTS_FILE, revision=REVISION)
        if isinstance(earlier, str) and _is_official(Path(earlier)):
            return Path(earlier)
        # The download retries for a long time when there is no network; this request fails at once.
        hub.get_hf_file_metadata(hub.hf_hub_url(MODEL, WEIGHTS_FILE, revision=REVISION), timeout=CONNECT_SECONDS)
        weights = Path(hub.hf_hub_download(MODEL, WEIGHTS_FILE, revision=REVISION, force_download=bool(earlier)))
    except Exception as error:  # the errors of the hub's HTTP library, which varies by version, share no other base
        raise RegionseekError(
            f"Cannot download {MODEL} ({type(error).__name__}): connect to the network, or {_ADVICE}"
        ) from error
    if not _is_official(weights):
        raise RegionseekError(f"The download of {MODEL} does not match its checksum: try again, or {_ADVICE}")
    return weights


def _is_official(weights: Path) -> bool:
    with weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == WEIGHTS_SHA256


def _seal(graph: bytes | memoryview) -> bytes:
    return _SEAL_HEADER + xxhash.xxh3_128_hexdigest(graph).encode()


def _read_intact(path: Path) -> bytes | None:
    try:
        sealed = path.read_bytes()
    except OSError:
        return None
    return sealed if sealed[-_SEAL_SIZE:] == _seal(memoryview(sealed)[:-_SEAL_SIZE]) else None


def _build(weights: Path, path: Path) -> bytes:
    graph = build_graph(require("safetensors.numpy").load_file(weights))
    sealed = graph + _seal(graph)
    try:
        _replace(path, sealed)
    except OSError as error:
        # Windows refuses to replace a file that another process has just built and is reading.
        if _read_intact(path) is None:
            raise RegionseekError(
                f"Cannot store the model in {path.parent} ({error.strerror}): set REGIONSEEK_CACHE to a writable folder"
            ) from error
    return sealed


def _replace(path: Path, content: bytes) -> None:
    """Atomic among processes. It needs no fsync, since a file torn by a power cut fails its checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
