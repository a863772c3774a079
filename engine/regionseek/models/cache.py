"""Keeps the graph that is built from a model's weights in the user's cache folder.

STEM-CHECKSUM.onnx is the graph, named by the checksum of its bytes. STEM.weights holds the path of weights that came
from a folder, so that a damaged graph can be built again from them.
"""

import logging
import os
import uuid
from pathlib import Path

import platformdirs
import xxhash

from regionseek.errors import RegionseekError
from regionseek.models import weights
from regionseek.models.base import Model, ModelSpec
from regionseek.models.extra import require
from regionseek.models.table import model_of

log = logging.getLogger(__name__)


def prepare(spec: ModelSpec, folder: Path | None = None) -> None:
    """Puts the graph in the cache, from the weights in `folder`, on disk or downloaded. Only ingest calls this.

    A named folder is always checked, so that a mistake in it does not depend on the cache to show.
    """
    model = model_of(spec)
    require("onnxruntime")  # before any download
    named = None if folder is None else weights.in_folder(model.weights, folder)
    if _cached_graph(model) is not None:
        return
    graph = _build(model, named or _weights_on_disk(model) or weights.download(model.weights))
    try:
        if named:
            _write(_weights_note(model), os.fsencode(named.resolve()))
        _write(_graph_path(model, graph), graph)
    except OSError as error:
        # Windows refuses to replace a file that another process has just built and is reading.
        if _cached_graph(model) is None:
            raise RegionseekError(
                f"Cannot store the model in {cache_folder()} ({error.strerror}): "
                "set REGIONSEEK_CACHE to a writable folder"
            ) from error


def load_graph(model: Model) -> bytes:
    """The cached graph, or one built again from weights that are on disk. This never uses the network."""
    graph = _cached_graph(model)
    if graph is not None:
        return graph
    path = _weights_on_disk(model)
    if path is None:
        raise RegionseekError(
            f"The model {model.name} is missing from {cache_folder()}, or damaged: "
            "fetch it with regionseek ingest --neural, or search with --method regions"
        )
    graph = _build(model, path)
    try:
        _write(_graph_path(model, graph), graph)
    except OSError as error:
        log.info("the model is not kept in %s: %s", cache_folder(), error.strerror)
    return graph


def cache_folder() -> Path:
    folder = os.environ.get("REGIONSEEK_CACHE") or platformdirs.user_cache_dir("regionseek", appauthor=False)
    return Path(folder).expanduser()


def _stem(model: Model) -> str:
    return f"{model.name.rpartition('/')[2]}-{model.weights.sha256[:12]}-v{model.graph_version}"


def _graph_path(model: Model, graph: bytes) -> Path:
    return cache_folder() / f"{_stem(model)}-{xxhash.xxh3_64_hexdigest(graph)}.onnx"


def _weights_note(model: Model) -> Path:
    return cache_folder() / f"{_stem(model)}.weights"


def _cached_graph(model: Model) -> bytes | None:
    for path in sorted(cache_folder().glob(f"{_stem(model)}-*.onnx")):
        graph = _read(path)
        if graph and path == _graph_path(model, graph):
            return graph
    return None


def _weights_on_disk(model: Model) -> Path | None:
    noted = _read(_weights_note(model))
    if noted and b"\0" not in noted and weights.is_official(model.weights, path := Path(os.fsdecode(noted))):
        return path
    downloaded = weights.earlier_download(model.weights)
    return downloaded if downloaded and weights.is_official(model.weights, downloaded) else None


def _build(model: Model, path: Path) -> bytes:
    log.info("building the graph of %s from %s", model.name, path)
    return model.build_graph(require("safetensors.numpy").load_file(path))


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _write(path: Path, content: bytes) -> None:
    """Atomic among processes. It needs no fsync, since a file torn by a power cut fails its checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
