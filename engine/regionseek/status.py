"""What an index holds."""

import os
from collections import Counter
from dataclasses import dataclass

import numpy as np

from regionseek import sources
from regionseek.catalog.corpus import Corpus
from regionseek.catalog.filters import Filters
from regionseek.ingest.options import Failure
from regionseek.ingest.outdated import count_outdated
from regionseek.models import DINOV2
from regionseek.search.choosing import default_method
from regionseek.store.column_types import TYPE_NAMES
from regionseek.store.file_table import NO_CONTENT
from regionseek.store.manifest import Root
from regionseek.store.snapshot import Snapshot


@dataclass(frozen=True)
class RootStatus:
    path: str
    images: int
    walked: bool  # else it holds only files that were named one by one
    hidden: bool
    excludes: list[str]
    removed: list[str]
    offline: list[str]
    kind: str  # of source


@dataclass(frozen=True)
class NeuralModel:
    model: str
    sha256: str
    size: int


@dataclass(frozen=True)
class Status:
    index: str
    format_version: int
    images: int
    failed: int
    bytes: int
    parquet_bytes: int
    segments: int
    vanished: int  # contents that no file holds now; `compact` drops them
    default_method: str
    neural: NeuralModel | None
    incomplete: dict[str, int]  # by family, the contents that await it
    damaged: list[str]  # as far as sizes and times show; `verify` reads every file
    gaps: list[str]  # how damage has left images out
    roots: list[RootStatus]
    failures: list[Failure] | None
    outdated: int  # contents from an older decoder, which the next ingest checks against their files
    removed: list[str]  # forgotten roots, which links do not lead back into
    columns: dict[str, str]  # the user's, each with its type
    families: list[str]  # the optional ones that are switched on


def status(snapshot: Snapshot, list_failed: bool) -> Status:
    manifest, (images, failed, lost) = snapshot.manifest, snapshot.file_counts
    by_root: Counter[int] = Counter()
    for delta, live in zip(snapshot.files.deltas, snapshot.files.live, strict=True):
        roots = delta.file.read(["root"])["root"].filter(live & (delta.keys["content_number"] != NO_CONTENT))
        by_root.update(dict(enumerate(np.bincount(roots.to_numpy()).tolist())))
    pairs = zip(snapshot.current_rows, snapshot.view().held_rows, strict=True)
    model = manifest.recipe.find_model(DINOV2.name)
    types = snapshot.columns.types
    return Status(
        index=os.fspath(snapshot.folder),
        format_version=manifest.format_version,
        images=images,
        failed=failed,
        bytes=sum(file.size for file in manifest.files()),
        parquet_bytes=sum(file.size for file in manifest.parquet_files()),
        segments=len(manifest.segments),
        vanished=sum(int(np.count_nonzero(current & ~live)) for current, live in pairs),
        default_method=default_method(Corpus([snapshot], Filters()))[0],
        neural=NeuralModel(model.name, model.sha256, model.size) if model else None,
        incomplete={name: count for name, f in snapshot.features.items() if (count := snapshot.lacking(f) + lost)},
        damaged=[str(file.path) for file in snapshot.mapped_files() if not file.trusted],
        gaps=snapshot.gaps(),
        roots=[_root_status(root, by_root[root.number]) for root in manifest.roots],
        failures=_failures(snapshot) if list_failed else None,
        outdated=count_outdated(snapshot),
        removed=list(manifest.removed),
        columns={name: TYPE_NAMES[type_] for name, type_ in types.items()},
        families=list(manifest.recipe.families),
    )


def _root_status(root: Root, images: int) -> RootStatus:
    def absolute(places: tuple[str, ...]) -> list[str]:
        return list(map(root.place, places))

    offline = ("",) if images and sources.source_of(root).is_away(root) else root.offline
    settings = root.walked, root.hidden, list(root.excludes)
    return RootStatus(root.path, images, *settings, absolute(root.removed), absolute(offline), root.kind)


def _failures(snapshot: Snapshot) -> list[Failure]:
    rows = snapshot.files.load(["root", "path", "error"]).drop_null().to_pylist()
    return sorted(Failure(os.fsdecode(row["absolute"]), row["error"]) for row in rows)
