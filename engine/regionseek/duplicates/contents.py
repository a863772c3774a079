"""What the index knows about each distinct content, in order from the best copy to the worst."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.catalog.images import images_at
from regionseek.features.attributes import MINIATURE

LOSSLESS_FORMATS = ("BMP", "PNG", "PPM", "RAW", "TIFF")


@dataclass(frozen=True, eq=False)
class Contents:
    """Arrays by rank: most pixels first, then lossless formats, then most bytes."""

    miniatures: np.ndarray
    width: np.ndarray
    height: np.ndarray
    taken: np.ndarray
    png: np.ndarray
    file_counts: np.ndarray
    parts: list[SegmentView]
    ranks: list[np.ndarray]  # for each part, of its allowed rows; a content may be in several indexes

    def paths(self, wanted: np.ndarray) -> dict[int, set[str]]:
        """The files of the contents that a mask over the ranks picks."""
        paths: dict[int, set[str]] = {}
        for part, ranks in zip(self.parts, self.ranks, strict=True):
            images = images_at(part, np.flatnonzero(part.allowed)[wanted[ranks]])
            for rank, image in zip(ranks[wanted[ranks]].tolist(), images, strict=True):
                paths.setdefault(rank, set()).update(image.paths)
        return paths


def load_contents(corpus: Corpus) -> Contents:
    def gathered(values: Callable[[SegmentView], np.ndarray]) -> np.ndarray:
        return np.concatenate([values(part)[part.allowed] for part in corpus.views])

    def column(name: str) -> np.ndarray:
        return gathered(lambda part: part.segment.column(name))

    ids = column("content_id").view("V16").ravel()
    _, firsts, content_of_row = np.unique(ids, return_index=True, return_inverse=True)
    width, height, formats = column("width").astype(np.int64), column("height").astype(np.int64), column("format")
    merits = column("bytes"), np.isin(formats, LOSSLESS_FORMATS).astype(np.int8), width * height
    order = np.lexsort([-merit[firsts] for merit in merits])
    rank_of_row, rows = np.argsort(order)[content_of_row], firsts[order]

    ranks = np.split(rank_of_row, np.cumsum([np.count_nonzero(part.allowed) for part in corpus.views])[:-1])
    miniatures = np.empty((len(rows), MINIATURE.dimensions), np.uint8)
    for part, places in zip(corpus.views, ranks, strict=True):
        miniatures[places] = part.segment.attribute(MINIATURE, np.flatnonzero(part.allowed))

    held = {files: np.sort(files.content_numbers()) for files in {part.files for part in corpus.views}}

    def files_per_row(part: SegmentView) -> np.ndarray:
        numbers = part.segment.column("content_number")
        return held[part.files].searchsorted(numbers, "right") - held[part.files].searchsorted(numbers, "left")

    file_counts = np.bincount(rank_of_row, gathered(files_per_row))
    facts = width[rows], height[rows], column("taken")[rows], formats[rows] == "PNG"
    return Contents(miniatures, *facts, file_counts, corpus.views, ranks)
