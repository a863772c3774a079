"""The public photo sets and their indexes, which stay in the work folder and are refreshed on each run."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchmarks.collection import DATA
from benchmarks.measuring import linked_copy
from regionseek import Index
from regionseek.evaluation import MethodResult

SETS = {"Wang": "wang", "caltech101": "caltech101"}
NEURAL = ("neural",) if find_spec("onnxruntime") else ()
SEED = 0


def photos_of(name: str) -> list[Path]:
    return sorted((DATA / name).glob("*/*.jpg"))


@cache
def indexed(work: Path, folder: Path, neural: bool = bool(NEURAL), name: str = "") -> Index:
    index = Index(work / f"{name or folder.name}.index")
    index.ingest(folder, neural=neural, points=True)
    return index


@cache
def full_index(work: Path, folder: Path, name: str) -> Index:
    """With every family. It starts as a copy of the one without text, which other rows still need."""
    index = Index(work / f"{name}-full.index")
    if not index.path.exists():
        linked_copy(indexed(work, folder, True, name if name in SETS.values() else f"{name}-neural").path, index.path)
    index.ingest(folder, full=True)
    return index


def public_index(work: Path, name: str) -> Index:
    return indexed(work, DATA / name)


@cache
def evaluated(work: Path, name: str, method: str, exclude_self: bool = False) -> MethodResult:
    """Every image of a public set as a query."""
    return public_index(work, name).evaluate(method=method, exclude_self=exclude_self).methods[method]
