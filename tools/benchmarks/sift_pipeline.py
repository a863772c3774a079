"""The baseline for points: OpenCV's SIFT at its defaults, a FLANN forest for votes, and RANSAC on the best images."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.measuring import CORES
from regionseek.boxes import Box

KD_FOREST = {"algorithm": 1, "trees": 5}  # this and the next three are those of OpenCV's tutorial
CHECKS = {"checks": 50}
RATIO = 0.7
RANSAC_PIXELS = 5.0
NEIGHBOURS = 10
CHECKED_IMAGES = 100  # about as many as regionseek checks


class Features(NamedTuple):
    places: np.ndarray
    descriptors: np.ndarray


def describe(path: Path, box: Box | None = None) -> Features:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if box:
        x, y, width, height = box
        grey = grey[y : y + height, x : x + width]
    points, descriptors = cv2.SIFT_create().detectAndCompute(grey, None)
    if not points:
        return Features(np.empty((0, 2), np.float32), np.empty((0, 128), np.float32))
    return Features(cv2.KeyPoint_convert(points), descriptors)


def inliers(query: Features, image: Features) -> int:
    if len(image.places) < 2:
        return 0
    nearest = cv2.BFMatcher().knnMatch(query.descriptors, image.descriptors, k=2)
    pairs = np.array(
        [(best.queryIdx, best.trainIdx) for best, second in nearest if best.distance < RATIO * second.distance]
    )
    if len(pairs) < 4:
        return 0
    _, agreeing = cv2.findHomography(query.places[pairs[:, 0]], image.places[pairs[:, 1]], cv2.RANSAC, RANSAC_PIXELS)
    return 0 if agreeing is None else int(agreeing.sum())


class SiftPipeline:
    """All of it is in memory."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = [str(path) for path in paths]
        with ThreadPoolExecutor(CORES) as pool:
            self.images = list(pool.map(describe, paths))
        self.owners = np.repeat(np.arange(len(paths)), [len(image.places) for image in self.images])
        self.forest = cv2.flann_Index(np.concatenate([image.descriptors for image in self.images]), KD_FOREST)

    def search(self, path: Path, box: Box | None = None) -> list[str]:
        """Every path: by inliers, then by votes."""
        query = describe(path, box)
        if not len(query.places):
            return []
        neighbours, _ = self.forest.knnSearch(query.descriptors, NEIGHBOURS, params=CHECKS)
        votes = np.bincount(self.owners[neighbours].ravel(), minlength=len(self.paths))
        agreeing = np.zeros_like(votes)
        for image in np.argsort(-votes)[:CHECKED_IMAGES]:
            agreeing[image] = inliers(query, self.images[image])
        return [self.paths[image] for image in np.lexsort((-votes, -agreeing))]
