"""Look indexed images up without searching."""

import os
from dataclasses import dataclass

import numpy as np

from regionseek.catalog.corpus import Corpus, SegmentView


@dataclass(frozen=True)
class IndexedImage:
    content_id: str
    paths: list[str]  # every file that holds this content, in order
    width: int
    height: int


def look_up(corpus: Corpus, content_id: bytes) -> IndexedImage:
    width, height = corpus.require(content_id).size
    paths = [os.fsdecode(file.path) for file in corpus.files_of(content_id)]
    return IndexedImage(content_id.hex(), paths, width, height)


def images_at(view: SegmentView, rows: np.ndarray) -> list[IndexedImage]:
    """With the files that pass the view's filters."""
    segment = view.segment
    paths: list[list[str]] = [[] for _ in rows]
    for position, file in view.files.files_of(segment.column("content_number")[rows]):
        paths[position].append(os.fsdecode(file.path))
    widths, heights = (segment.column(name)[rows] for name in ("width", "height"))
    return [
        IndexedImage(content_id, sorted(names), int(width), int(height))
        for content_id, names, width, height in zip(segment.hex_ids(rows), paths, widths, heights, strict=True)
    ]


def sample(corpus: Corpus, count: int, seed: int | None) -> list[IndexedImage]:
    random = np.random.default_rng(seed)
    rows = [np.flatnonzero(view.allowed) for view in corpus.views]
    sizes = np.array(list(map(len, rows)), np.int64)
    counts = random.multivariate_hypergeometric(sizes, min(count, sizes.sum()))
    images = [
        image
        for view, allowed, wanted in zip(corpus.views, rows, counts, strict=True)
        for image in images_at(view, random.choice(allowed, wanted, replace=False))
    ]
    return [images[position] for position in random.permutation(len(images))]
