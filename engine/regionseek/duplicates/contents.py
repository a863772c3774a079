"""What the index knows about each distinct content, in order from the one that can hold most to the one with least."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from regionseek.catalog.corpus import Corpus, SegmentView
from regionseek.catalog.images import IndexedImage, images_at
from regionseek.features.attributes import MINIATURE
from regionseek.imaging.provenance import LOSSLESS_FORMATS


@dataclass(frozen=True, eq=False)
class Content:
    image: IndexedImage  # with its paths in all of the indexes
    bytes: int
    format: str
    taken: datetime | None

    @property
    def size(self) -> tuple[int, int]:
        return self.image.width, self.image.height

    @property
    def area(self) -> int:
        return self.image.width * self.image.height


@dataclass(frozen=True, eq=False)
class Contents:
    """Arrays by rank: RAW first, then most pixels, then lossless formats, then most bytes."""

    miniatures: np.ndarray
    width: np.ndarray
    height: np.ndarray
    bytes: np.ndarray
    format: np.ndarray
    taken: np.ndarray
    file_counts: np.ndarray
    views: list[SegmentView]
    ranks: list[np.ndarray]  # for each view, of its allowed rows; a content may be in several indexes

    def ranks_by_id(self) -> dict[str, int]:
        return {
            content_id: rank
            for view, ranks in zip(self.views, self.ranks, strict=True)
            for content_id, rank in zip(view.segment.hex_ids(np.flatnonzero(view.allowed)), ranks.tolist(), strict=True)
        }

    def described(self, wanted_ranks: Iterable[int]) -> dict[int, Content]:
        wanted = np.zeros(len(self.miniatures), bool)
        wanted[list(wanted_ranks)] = True
        found: dict[int, Content] = {}
        for view, ranks in zip(self.views, self.ranks, strict=True):
            images = images_at(view, np.flatnonzero(view.allowed)[wanted[ranks]])
            for rank, image in zip(ranks[wanted[ranks]].tolist(), images, strict=True):
                if rank in found:
                    image = replace(image, paths=sorted({*image.paths, *found[rank].image.paths}))
                found[rank] = Content(image, int(self.bytes[rank]), self.format[rank], self.taken[rank].item())
        return found


def load_contents(corpus: Corpus) -> Contents:
    def gathered(values: Callable[[SegmentView], np.ndarray]) -> np.ndarray:
        return np.concatenate([values(view)[view.allowed] for view in corpus.views])

    def column(name: str) -> np.ndarray:
        return gathered(lambda view: view.segment.column(name))

    ids = column("content_id").view("V16").ravel()
    _, firsts, content_of_row = np.unique(ids, return_index=True, return_inverse=True)
    width, height = column("width").astype(np.int64), column("height").astype(np.int64)
    sizes, formats = column("bytes"), column("format")
    least_merit_first = sizes, np.isin(formats, LOSSLESS_FORMATS), width * height, formats == "RAW"
    order = np.lexsort([-merit[firsts].astype(np.int64) for merit in least_merit_first])
    rank_of_row, rows = np.argsort(order)[content_of_row], firsts[order]

    ranks = np.split(rank_of_row, np.cumsum([np.count_nonzero(view.allowed) for view in corpus.views])[:-1])
    miniatures = np.empty((len(rows), MINIATURE.dimensions), np.uint8)
    for view, places in zip(corpus.views, ranks, strict=True):
        miniatures[places] = view.segment.attribute(MINIATURE, np.flatnonzero(view.allowed))

    held = {files: np.sort(files.content_numbers()) for files in {view.files for view in corpus.views}}

    def files_per_row(view: SegmentView) -> np.ndarray:
        numbers = view.segment.column("content_number")
        return held[view.files].searchsorted(numbers, "right") - held[view.files].searchsorted(numbers, "left")

    return Contents(
        miniatures=miniatures,
        width=width[rows],
        height=height[rows],
        bytes=sizes[rows],
        format=formats[rows],
        taken=column("taken")[rows],
        file_counts=np.bincount(rank_of_row, gathered(files_per_row)),
        views=corpus.views,
        ranks=ranks,
    )
