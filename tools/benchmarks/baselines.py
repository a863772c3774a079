"""What one would write without regionseek. Nothing here uses its code."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import faiss
import numpy as np
import pillow_heif
from PIL import Image
from scipy import ndimage
from skimage import color, feature, filters, io, measure, morphology, transform
from threadpoolctl import threadpool_limits

CORES = len(os.sched_getaffinity(0))
LINES = [np.ones((1, 5)), np.eye(5)[::-1], np.ones((5, 1)), np.eye(5)]


def _regions(image: np.ndarray) -> list[np.ndarray]:
    return [block for band in np.array_split(image, 3) for block in np.array_split(band, 3, axis=1)]


def _counts(blocks: list[np.ndarray], bins: int) -> list[np.ndarray]:
    counts = [np.bincount(block.ravel(), minlength=bins) for block in blocks]
    return [np.sqrt(count / count.sum()) for count in (sum(counts), *counts)]


def _hsv_levels(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    levels = np.minimum((color.rgb2hsv(rgb) * 16).astype(int), 15)
    return levels, levels[..., 0] * 16 + levels[..., 1] // 4 * 4 + levels[..., 2] // 4


def srob_features(path: Path) -> tuple:
    """Colour, texture, Hu moments and the selected blocks, with scikit-image."""
    rgb = io.imread(path)
    grey, (levels, joint) = color.rgb2gray(rgb), _hsv_levels(rgb)
    patterns = feature.local_binary_pattern((grey * 255).astype(np.uint8), 8, 1).astype(int)
    gradient = filters.sobel(filters.gaussian(grey, 1.1))
    mask = gradient > 2 * np.sqrt(np.mean(gradient**2))
    for line in LINES:
        mask = ndimage.binary_dilation(mask, line)
    mask = ndimage.binary_erosion(ndimage.binary_fill_holes(mask), morphology.disk(3))
    labels, selected = measure.label(mask), np.zeros(9, bool)
    for region in measure.regionprops(labels):
        if region.area > mask.sum() / 5 and np.hypot(*(region.coords / mask.shape - 0.5).T).min() < 0.4:
            selected |= np.array([block.sum() for block in _regions(labels == region.label)]) > region.area / 10
    with np.errstate(all="ignore"):
        moments = measure.moments_hu(measure.moments_normalized(measure.moments_central(grey * mask)))
    return rgb, grey, levels, _counts(_regions(joint), 256), _counts(_regions(patterns), 256), moments, selected


def all_features(path: Path) -> tuple:
    """Every stored family, with scikit-image."""
    rgb, grey, levels, *features = srob_features(path)
    channels = [_counts(_regions(levels[..., channel]), 16) for channel in range(3)]
    bands = _counts(np.array_split(_hsv_levels(filters.median(rgb, np.ones((3, 3, 1))))[1], 3), 256)
    half = transform.downscale_local_mean(grey, 2)
    dx, dy = filters.sobel_v(half), filters.sobel_h(half)
    level = np.digitize(np.hypot(dx, dy) * 4 * 255, (16, 56, 160))
    codes = np.where(level, level * 4 - 3 + np.rint(np.arctan2(dy, dx) * 4 / np.pi) % 4, 0).astype(np.uint8)
    pairs = feature.graycomatrix(codes, [2], [0, np.pi / 2], 13, symmetric=True)
    square = transform.resize(rgb, (48, 48))
    layout = feature.hog(color.rgb2gray(square), 8, (16, 16), (3, 3))
    miniature = color.rgb2ycbcr(transform.downscale_local_mean(square, (4, 4, 1)))
    return *features, channels, bands, pairs, layout, miniature


@cache
def _open_heif_too() -> None:
    pillow_heif.register_heif_opener()


def decode(path: Path) -> None:
    _open_heif_too()
    Image.open(path).load()


def decode_and_resize(path: Path, resample: Image.Resampling | None = None) -> None:
    image = Image.open(path)
    image.resize([round(side * 384 / max(image.size)) for side in image.size], resample)


def decode_reduced(path: Path) -> None:
    image = Image.open(path)
    image.draft("RGB", (image.width // 8, image.height // 8))
    image.load()


def _discarding(function: Callable[[Path], object], paths: Sequence[Path]) -> None:
    for path in paths:
        function(path)


class Pool:
    """All cores, started and warmed before any clock runs."""

    def __init__(self) -> None:
        self._pool = ProcessPoolExecutor(CORES, get_context("spawn"), threadpool_limits, (1,))

    def run(self, function: Callable[[Path], object], paths: Sequence[Path]) -> None:
        shares = min(len(paths), CORES * 8)
        list(self._pool.map(_discarding, [function] * shares, [paths[first::shares] for first in range(shares)]))

    def close(self) -> None:
        self._pool.shutdown()


def walk(folder: bytes) -> None:
    for entry in os.scandir(folder):
        if entry.is_dir():
            walk(entry.path)
        else:
            entry.stat()


def flat_index(chunks: list[np.ndarray], as_bytes: bool) -> faiss.Index:
    vectors = np.concatenate(chunks)
    if as_bytes:
        index = faiss.IndexScalarQuantizer(vectors.shape[1], faiss.ScalarQuantizer.QT_8bit_direct)
        index.add_sa_codes(vectors)
    else:
        index = faiss.IndexFlatL2(vectors.shape[1])
        index.add(vectors.astype(np.float32))
    return index


class FlatScans:
    """One FAISS flat index for each family and block. A query scans each that it needs for its top 20.

    That is less than an exact answer takes, since the lists are never combined.
    """

    def __init__(self, as_bytes: bool) -> None:
        self._as_bytes = as_bytes
        self._indexes: dict[object, faiss.Index] = {}
        # FAISS gives one query one thread, so the scans are spread over the cores instead.
        self._threads = ThreadPoolExecutor(CORES, initializer=faiss.omp_set_num_threads, initargs=(1,))

    def add(self, key: object, chunks: list[np.ndarray]) -> None:
        self._indexes[key] = flat_index(chunks, self._as_bytes)

    def search(self, vectors: dict[object, np.ndarray]) -> None:
        list(self._threads.map(lambda key: self._indexes[key].search(vectors[key][None].astype("f4"), 20), vectors))
