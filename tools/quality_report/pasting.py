"""Collections of Wang scenes, each with one caltech101 photo pasted in and filed under that photo's class."""

from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from quality_report.photo_sets import SEED, photos_of

CLASSES = 50
SCENES_A_CLASS = 20


class Pasted(NamedTuple):
    folder: Path
    unused: list[Path]  # the other photos of the pasted classes


def paste_objects(folder: Path, sides: tuple[float, float], places: tuple[float, float]) -> Pasted:
    """An object keeps its proportions, and has the area of a box whose sides are a share in `sides` of the scene's.

    `places` bounds how much of the free space lies to its left, and above it. No scene or object is used twice.
    """
    random = np.random.default_rng(SEED)
    classes = [list(photos) for _, photos in groupby(photos_of("caltech101"), lambda path: path.parent)]
    backgrounds = photos_of("wang")
    scenes = (backgrounds[number] for number in random.permutation(len(backgrounds)))
    unused = []
    for number in random.choice(len(classes), CLASSES, replace=False):
        unused += classes[number][SCENES_A_CLASS:]
        for photo in classes[number][:SCENES_A_CLASS]:
            target = folder / photo.parent.name / photo.name
            target.parent.mkdir(parents=True, exist_ok=True)
            _pasted(next(scenes), photo, random.uniform(*sides), random.uniform(*places, 2)).save(target, quality=90)
    return Pasted(folder, unused)


def _pasted(background: Path, photo: Path, side: float, place: np.ndarray) -> Image.Image:
    scene, thing = (Image.open(path).convert("RGB") for path in (background, photo))
    scene_size, thing_size = np.array(scene.size), np.array(thing.size)
    scale = min(side * np.sqrt(scene_size.prod() / thing_size.prod()), *(scene_size / thing_size))
    size = (thing_size * scale).astype(int)
    left, top = (place * (scene_size - size)).astype(int).tolist()
    scene.paste(thing.resize(size.tolist(), Image.Resampling.LANCZOS), (left, top))
    return scene
