"""Does --anywhere trace a crop to its source?"""

import io
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.collection import DATA
from quality_report.markdown import compose, table
from quality_report.photo_sets import NEURAL, SEED, SETS, full_index, indexed, photos_of, public_index
from regionseek import Index
from regionseek.content import content_id

CROPS = 300
SIDES = (0.25, 0.4)
SCALES = (0.75, 1.5)
JPEG_QUALITY = 80


class Crop(NamedTuple):
    source_id: str
    centre: np.ndarray
    jpeg: bytes


def random_crops(photos: list[Path]) -> list[Crop]:
    random, crops = np.random.default_rng(SEED), []
    for number in random.choice(len(photos), CROPS, replace=False):
        image = Image.open(photos[number]).convert("RGB")
        size = (random.uniform(*SIDES, 2) * image.size).astype(int)
        corner = random.integers(image.size - size + 1)
        scaled = (size * random.uniform(*SCALES)).astype(int).tolist()
        jpeg = io.BytesIO()
        image.crop(np.r_[corner, corner + size].tolist()).resize(scaled).save(jpeg, "JPEG", quality=JPEG_QUALITY)
        crops.append(Crop(content_id(photos[number].read_bytes()).hex(), corner + size / 2, jpeg.getvalue()))
    return crops


def traced(index: Index, crops: list[Crop], method: str) -> tuple[float, float, float]:
    """The shares whose source is first and in the top 10, and of the latter those whose box holds the centre."""
    answers = index.search([crop.jpeg for crop in crops], 10, method=method, anywhere=True).answers
    ranks, located = [], []
    for crop, answer in zip(crops, answers, strict=True):
        hit = next((hit for hit in answer.hits if hit.content_id == crop.source_id), None)
        if hit is not None:
            corner, size = np.reshape(np.array(hit.box or (0, 0, 0, 0)), (2, 2))
            ranks.append(hit.rank)
            located.append(np.all((corner <= crop.centre) & (crop.centre <= corner + size)))
    return ranks.count(1) / len(crops), len(ranks) / len(crops), float(np.mean(located))


def section(work: Path) -> str:
    rows = []
    for title, name in SETS.items():
        crops = random_crops(photos_of(name))
        runs = [(f"`{method}`", public_index(work, name), method) for method in ("regions", *NEURAL)]
        runs.append(("`combined`, with `--points`", indexed(work, DATA / name, False, f"{name}-points"), "combined"))
        if NEURAL:
            runs.append(("`combined`, with `--neural --points`", public_index(work, name), "combined"))
        if NEURAL and name == "wang":  # the text family takes minutes for the larger set
            runs.append(("`combined`, with `--full`", full_index(work, DATA / name, name), "combined"))
        for label, index, method in runs:
            rows.append([title, label, *(f"{share:.1%}" for share in traced(index, crops, method))])
    return compose(
        "## Tracing a crop to its source",
        f"""{CROPS} random crops of each set, {SIDES[0]:.0%} to {SIDES[1]:.0%} of each side, rescaled by {SCALES[0]} to
        {SCALES[1]}, saved at JPEG quality {JPEG_QUALITY} and searched with `--anywhere`. The last column is of the
        sources in the top 10.""",
        table(["set", "method", "source first", "in the top 10", "box holds the crop's centre"], rows),
    )
