"""The FAISS index of a segment's points: an inverted file of the signs of their descriptors.

A point's list is named by the nearest word to each half of its descriptor (Babenko and Lempitsky's multi-index). The
words are constants, so nothing is trained. A point's id holds its image, place and frame, so that its vote can say
where the query would lie.
"""

from collections.abc import Iterable
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from regionseek.features.points import coding
from regionseek.threads import one_faiss_thread

# Below this many images, the table of 16,384 lists would be a noticeable part of the file, so one word names a list.
IMAGES_FOR_TWO_WORDS = 1024
PROBES = 8
_ID = np.dtype([("x", "u1"), ("y", "u1"), ("scale", "u1"), ("angle", "u1"), ("image", "<i4")])
_BLOCK = 8192  # points at a time, which keeps their scores in the cache

Batches = Iterable[tuple[np.ndarray, np.ndarray]]


class Neighbours(NamedTuple):
    """For each query descriptor, (descriptors, count), nearest first. Where there are too few, the image is -1."""

    differing_bits: np.ndarray
    ids: np.ndarray  # with the fields image, x, y, scale and angle


def write(batches: Batches, images: int, file: BinaryIO) -> None:
    """The index of a segment, from its images in order: batches of their rows, and how many rows each image has."""
    import faiss

    words = coding.constants().words
    halves = 2 if images >= IMAGES_FOR_TWO_WORDS else 1
    index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(coding.DIMENSIONS), coding.DIMENSIONS, words.shape[1] ** halves)
    index.is_trained = True
    first_image = 0
    for rows, counts in batches:
        ids = np.empty(len(rows), _ID)
        ids["image"] = first_image + np.repeat(np.arange(len(counts)), counts)
        ids["x"], ids["y"], ids["scale"], ids["angle"] = rows["x"] >> 8, rows["y"] >> 8, rows["scale"], rows["angle"]
        first_image += len(counts)
        for start in range(0, len(rows), _BLOCK):
            descriptors = coding.decode(rows["code"][start : start + _BLOCK])
            lists = np.zeros(len(descriptors), np.int64)
            for half, centroids in zip(np.split(descriptors, 2, axis=1), words[:halves], strict=False):
                lists = lists * len(centroids) + (half @ centroids.T).argmax(axis=1)
            arrays = _signatures(descriptors), ids[start : start + _BLOCK].view(np.int64), lists
            with one_faiss_thread():
                index.add_core(len(lists), *(faiss.swig_ptr(array) for array in arrays))
    faiss.write_index_binary(index, faiss.PyCallbackIOWriter(file.write))


def read(buffer: Any) -> Any:
    """The index that a buffer holds, whose lists stay where they are: the buffer must outlive it."""
    import faiss

    data = np.frombuffer(buffer, np.uint8)
    return faiss.read_index_binary(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size))


def _signatures(descriptors: np.ndarray) -> np.ndarray:
    return np.packbits(descriptors > 0, axis=1)


class Probes:
    """Query descriptors, with the lists that are nearest to each. They serve every segment."""

    def __init__(self, descriptors: np.ndarray) -> None:
        words = coding.constants().words
        scores = [half @ centroids.T for half, centroids in zip(np.split(descriptors, 2, axis=1), words, strict=True)]
        best = [np.argsort(-half, axis=1)[:, :PROBES] for half in scores]
        first, second = (np.take_along_axis(half, chosen, axis=1) for half, chosen in zip(scores, best, strict=True))
        sums = (first[:, :, None] + second[:, None, :]).reshape(-1, PROBES**2)
        names = (best[0][:, :, None] * words.shape[1] + best[1][:, None, :]).reshape(-1, PROBES**2)
        self.signatures = _signatures(descriptors)
        self.lists = {  # by how many lists an index has
            words.shape[1]: best[0],
            words.shape[1] ** 2: np.take_along_axis(names, np.argsort(-sums, axis=1)[:, :PROBES], axis=1),
        }


def nearest(index: Any, probes: Probes, count: int, scanned: int) -> Neighbours:
    """For each descriptor, its lists are scanned in order until `scanned` points have been seen."""
    import faiss

    lists = np.ascontiguousarray(probes.lists[index.nlist], np.int64)
    bits, ids = np.empty((len(lists), count), np.int32), np.empty((len(lists), count), np.int64)
    unused_distances = np.zeros(lists.shape, np.int32)
    arrays = (faiss.swig_ptr(array) for array in (lists, unused_distances, bits, ids))
    parameters = faiss.SearchParametersIVF(nprobe=PROBES, max_codes=max(scanned, 1))
    with one_faiss_thread():
        index.search_preassigned_c(len(lists), faiss.swig_ptr(probes.signatures), count, *arrays, False, parameters)
    return Neighbours(np.minimum(bits, coding.DIMENSIONS), ids.view(_ID))
