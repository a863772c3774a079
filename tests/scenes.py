"""Seeded, photo-like pictures for tests that must run without the public photo sets."""

import io
from contextlib import suppress
from functools import cache

import cv2
import numpy as np
from PIL import Image

from regionseek import UnreadableImage, sources


def scene(seed, size=(192, 128)):
    random = np.random.default_rng(seed)
    pixels = cv2.resize(random.integers(0, 256, (3, 4, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for _ in range(random.integers(2, 7)):
        centre = (random.uniform(0.1, 0.9, 2) * size).astype(int).tolist()
        radii = (random.uniform(0.05, 0.25, 2) * size).astype(int).tolist()
        cv2.ellipse(pixels, centre, radii, random.uniform(0, 180), 0, 360, random.integers(0, 256, 3).tolist(), -1)
    return np.clip(pixels + random.normal(0, random.uniform(1, 6), (*size[::-1], 1)), 0, 255).astype(np.uint8)


def save_scene(path, seed, size=(192, 128), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(scene(seed, size)).save(path, **options)
    return path


@cache
def encoded_scene(seed):
    data = io.BytesIO()
    Image.fromarray(scene(seed, (96, 64))).save(data, "JPEG")
    return data.getvalue()


def held(index):
    """By key, what a search shows of each added image: its bytes, or None if they are lost, and its columns."""
    found = {}
    for hit in index.search(encoded_scene(0), k=1000):
        if hit.key is not None:
            assert hit.key not in found
            found[hit.key] = None, {name: value for name, value in hit.columns.items() if value is not None}
            with suppress(UnreadableImage):
                found[hit.key] = sources.read(hit.path), found[hit.key][1]
    return found
