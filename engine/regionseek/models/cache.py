"""Keeps the parts that are built from a model's weights, such as its graph, in the user's cache folder.

STEM-CHECKSUM.PART is a part, named by the checksum of its bytes. STEM.weights holds the path of weights that came
from a folder, so that a damaged part can be built again from them.
"""

import errno
import logging
import mmap
import os
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import platformdirs
import xxhash

from regionseek.errors import RegionseekError
from regionseek.models import weights
from regionseek.models.base import GRAPH, Model, ModelSpec, Weights
from regionseek.models.extra import require
from regionseek.models.table import model_of

VOCABULARY = "vocabulary"  # the part that is a copy of the model's file of that name

log = logging.getLogger(__name__)


def prepare(
    spec: ModelSpec,
    folder: Path | None = None,
    progress: weights.DownloadProgress | None = None,
    *,
    images_only: bool = False,
) -> None:
    """Puts the parts in the cache, from the files in `folder`, on disk or downloaded. Only ingest calls this.

    A named folder is always checked, so that a mistake in it does not depend on the cache to show.
    """
    model = model_of(spec)
    require("onnxruntime")  # before any download
    sources = {GRAPH: model.weights} if images_only else _sources(model)
    if VOCABULARY in sources:
        require("sentencepiece")
    named = (
        {} if folder is None else {file: weights.in_folder(file, folder) for file in dict.fromkeys(sources.values())}
    )
    paths = dict(named)
    for part, file in sources.items():
        if _intact(model, part) is not None:
            continue
        paths[file] = paths.get(file) or _on_disk(model, file) or weights.download(file, progress)
        content = _build(model, part, paths[file])
        try:
            if named:
                _write(_weights_note(model), os.fsencode(named[model.weights].absolute()))
            _write(_part_path(model, part, content), content)
        except OSError as error:
            # Windows refuses to replace a file that another process has just built and is reading.
            if _intact(model, part) is None:
                raise RegionseekError(
                    f"Cannot store the model in {cache_folder()} ({error.strerror}): "
                    "set REGIONSEEK_CACHE to a writable folder"
                ) from error


def is_prepared(model: Model) -> bool:
    return all(_intact(model, part) is not None for part in _sources(model))


def load_part(model: Model, part: str = GRAPH) -> bytes:
    found = find_part(model, part)
    return found.read_bytes() if isinstance(found, Path) else found


def find_part(model: Model, part: str) -> Path | bytes:
    """The cached part's file, or the part built again from files that are on disk. This never uses the network."""
    cached = _intact(model, part)
    if cached is not None:
        return cached
    path = _on_disk(model, _sources(model)[part])
    if path is None:
        raise RegionseekError(
            f"The model {model.name} is missing from {cache_folder()}, or damaged: "
            f"fetch it with regionseek ingest --{model.switch}, or search with --method regions"
        )
    content = _build(model, part, path)
    try:
        _write(_part_path(model, part, content), content)
    except OSError as error:
        log.info("the model is not kept in %s: %s", cache_folder(), error.strerror)
    return content


def map_unchecked(model: Model, part: str) -> mmap.mmap | None:
    """For a part too large to be read whole. The caller checks what it takes, and turns to `load_part` if it must."""
    return next((mapped for _, mapped in _mapped(model, part)), None)


def cache_folder() -> Path:
    folder = os.environ.get("REGIONSEEK_CACHE") or platformdirs.user_cache_dir("regionseek", appauthor=False)
    return Path(folder).expanduser()


def _sources(model: Model) -> dict[str, Weights]:
    """By part, the file that it is made from."""
    return dict.fromkeys(model.parts, model.weights) | ({VOCABULARY: model.vocabulary} if model.vocabulary else {})


def _stem(model: Model) -> str:
    return f"{model.name.rpartition('/')[2]}-{model.weights.sha256[:12]}-v{model.graph_version}"


def _part_path(model: Model, part: str, content: bytes | mmap.mmap) -> Path:
    return cache_folder() / f"{_stem(model)}-{xxhash.xxh3_64_hexdigest(content)}.{part}"


def _weights_note(model: Model) -> Path:
    return cache_folder() / f"{_stem(model)}.weights"


def _mapped(model: Model, part: str) -> Iterator[tuple[Path, mmap.mmap]]:
    for path in sorted(cache_folder().glob(f"{_stem(model)}-{'?' * 16}.{part}")):
        try:
            with path.open("rb") as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except (OSError, ValueError) as error:  # the latter for an empty file
            if isinstance(error, OSError) and error.errno == errno.ENOMEM:
                raise MemoryError("there is not enough memory to run the model") from error
            continue
        yield path, mapped


def _intact(model: Model, part: str) -> Path | None:
    return next((path for path, mapped in _mapped(model, part) if path == _part_path(model, part, mapped)), None)


def _on_disk(model: Model, file: Weights) -> Path | None:
    try:
        noted = _weights_note(model).read_bytes()
    except OSError:
        noted = b""
    if noted and b"\0" not in noted:
        path = Path(os.fsdecode(noted))
        if weights.is_official(file, path := path if file == model.weights else path.parent / file.file):
            return path
    return weights.earlier_download(file)


class _TensorFile(Mapping[str, np.ndarray]):
    """Reads a tensor when it is asked for, since a part needs only some of a file that may be very large."""

    def __init__(self, path: Path) -> None:
        self._file = require("safetensors").safe_open(path, "numpy")

    def __getitem__(self, name: str) -> np.ndarray:
        return self._file.get_tensor(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._file.keys())

    def __len__(self) -> int:
        return len(self._file.keys())


def _build(model: Model, part: str, path: Path) -> bytes:
    log.info("building the %s of %s from %s", part, model.name, path)
    return path.read_bytes() if part == VOCABULARY else model.build_part(part, _TensorFile(path))


def _write(path: Path, content: bytes) -> None:
    """Atomic among processes. It needs no fsync, since a file torn by a power cut fails its checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
