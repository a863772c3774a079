"""Large collections made from real photos by seeded crops, flips and colour shifts."""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import cv2
import numpy as np

REPOSITORY = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("REGIONSEEK_DATA", REPOSITORY.parent / "shared" / "data")).resolve()
BATCH = 1000
BYTES_AN_IMAGE = 24_000
# Folders nest so that each of these sizes is one folder of the largest collection.
DEPTH_OF_SIZE = {1_000: 3, 20_000: 2, 100_000: 1, 1_000_000: 0}


@cache
def photos() -> list[Path]:
    return sorted(DATA.glob("wang/*/*.jpg")) + sorted(DATA.glob("caltech101/*/*.jpg"))


def query_photos() -> list[Path]:
    """A quarter of the photos, shuffled. No image of a collection is made from them."""
    held_out = photos()[::4]
    return [held_out[position] for position in np.random.default_rng(0).permutation(len(held_out))]


@cache
def _source(number: int) -> np.ndarray:
    return cv2.imread(str(photos()[number]))


def _batch_parts(batch: int) -> tuple[str, str, str]:
    return f"a{batch // 100}", f"b{batch // 20 % 5}", f"c{batch % 20:02}"


def _draw_sources(random: np.random.Generator) -> np.ndarray:
    return random.choice([number for number in range(len(photos())) if number % 4], BATCH)


def source_numbers(batch: int) -> np.ndarray:
    """Which of `photos()` each image of a batch is made from."""
    return _draw_sources(np.random.default_rng(batch))


def _write_batch(root: Path, batch: int) -> None:
    folder = root.joinpath(*_batch_parts(batch))
    if folder.is_dir() and len(os.listdir(folder)) == BATCH:
        return
    folder.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(0)
    random = np.random.default_rng(batch)
    for position, number in enumerate(_draw_sources(random)):
        photo = _source(number)
        height, width = (random.uniform(0.6, 1, 2) * photo.shape[:2]).astype(int)
        top, left = random.integers(photo.shape[0] - height + 1), random.integers(photo.shape[1] - width + 1)
        crop = cv2.resize(photo[top : top + height, left : left + width], (384, 256) if width > height else (256, 384))
        if random.random() < 0.5:
            crop = cv2.flip(crop, 1)
        gains = random.uniform(0.8, 1.2) * random.uniform(0.92, 1.08, 3)
        shifted = cv2.LUT(crop, np.clip(np.arange(256)[None, :, None] * gains, 0, 255).astype(np.uint8))
        cv2.imwrite(str(folder / f"{batch * BATCH + position:07}.jpg"), shifted, [cv2.IMWRITE_JPEG_QUALITY, 80])


def collection(work: Path, size: int) -> Path:
    """The folder that holds `size` images, made if it is not there yet."""
    root = work / "images"
    root.mkdir(parents=True, exist_ok=True)
    missing = [batch for batch in range(size // BATCH) if not root.joinpath(*_batch_parts(batch)).is_dir()]
    needed = len(missing) * BATCH * BYTES_AN_IMAGE
    if shutil.disk_usage(work).free < needed:
        raise SystemExit(f"{size:,} images need {needed / 1e9:.0f} GB more in {work}; choose another --work folder")
    with ProcessPoolExecutor() as pool:
        list(pool.map(_write_batch, [root] * (size // BATCH), range(size // BATCH)))
    return root.joinpath(*_batch_parts(0)[: DEPTH_OF_SIZE[size]])
