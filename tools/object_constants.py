"""Fit the constants of the objects family's whitening.

They are fitted, without labels, on the regions of every second photo of two public sets: everyday photos (Flickr8k)
and rooms and streets (ADE20K). New constants change every stored vector, so raise the family's VERSION with them.
"""

import numpy as np

from benchmarks.collection import DATA
from regionseek import models
from regionseek.features.objects import whitening
from regionseek.features.objects.regions import LEAVES
from regionseek.features.objects.tree import region_masks
from regionseek.imaging import decode
from regionseek.models.base import unit

SETS = ("captions", "scenes")
# Each axis is divided by its variance to this power. At 0.5, which is full whitening, noise counts for too much.
POWER = 0.3


def region_means(spec: models.ModelSpec) -> np.ndarray:
    means = []
    for name in SETS:
        for path in sorted((DATA / name / "images").iterdir())[::2]:
            tokens = models.run(spec, decode(path.read_bytes()).pixels)
            means.append(unit(region_masks(tokens.patches, tokens.side, LEAVES) @ tokens.patches))
    return np.concatenate(means)


def main() -> None:
    spec = models.DINOV2.spec()
    models.prepare(spec)
    means = region_means(spec)
    variances, axes = np.linalg.eigh(np.cov(means, rowvar=False))
    largest = np.argsort(-variances)[: whitening.DIMENSIONS]
    scaled = axes[:, largest] / variances[largest] ** POWER
    np.savez(str(whitening.FILE), centre=means.mean(axis=0).astype(np.float16), axes=scaled.astype(np.float16))
