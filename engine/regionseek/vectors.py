"""A family's whole-image vectors as one array, for clustering, plotting or training."""

import os
from typing import NamedTuple

import numpy as np

from regionseek.catalog.corpus import Corpus
from regionseek.errors import InvalidOption
from regionseek.features.families import OPTIONAL_FAMILIES
from regionseek.features.family import FixedFeature


class Vectors(NamedTuple):
    paths: list[str]  # in order
    vectors: np.ndarray  # float32 (paths, dimensions)


def vectors(corpus: Corpus, name: str) -> Vectors:
    for snapshot in corpus.snapshots:
        snapshot.require_no_gaps()
    stored = corpus.snapshots[0].families
    usable = [name for name, family in stored.items() if isinstance(family, FixedFeature)]
    family = corpus.family(name) if name in stored or name in OPTIONAL_FAMILIES else None
    if not isinstance(family, FixedFeature):
        cause = f"{name} has many vectors an image, which export gives" if family else f"there is no family {name}"
        raise InvalidOption(f"{cause}; choose from {', '.join(usable)}")
    places: dict[bytes, tuple[int, int]] = {}
    rows_by_view = [np.flatnonzero(view.allowed) for view in corpus.views]
    for number, (view, rows) in enumerate(zip(corpus.views, rows_by_view, strict=True)):
        for position, file in view.files.files_of(view.segment.column("content_number")[rows]):
            places.setdefault(file.path, (number, position))
    paths = sorted(places)
    views, positions = np.array([places[path] for path in paths], np.int64).reshape(-1, 2).T
    values = np.empty((len(paths), family.dimensions), np.float32)
    for number, (view, rows) in enumerate(zip(corpus.views, rows_by_view, strict=True)):
        values[views == number] = view.segment.stored(family, rows, "whole")[positions[views == number], 0]
    values -= family.zero
    values /= family.scale
    return Vectors(list(map(os.fsdecode, paths)), values)
