"""Fit the constants of the family `points` on the Wang and caltech101 photos.

The projection keeps the directions in which different points differ most, relative to how much one point differs from
itself in a slanted, blurred and compressed copy. It is fitted apart on the terms that a mirror keeps and negates.
"""

from pathlib import Path

import cv2
import faiss
import numpy as np

from benchmarks.collection import photos
from regionseek.features.points import coding, extraction, patches

PHOTOS = 400
WORDS = 128
SHRINKAGE = 0.1
FLATTENING = 0.25  # the power of its variance that each axis is divided by, so that a few do not decide alone


def edited(photo: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Another view of the photo, and the 2x3 matrix that leads there."""
    centre = photo.shape[1] / 2, photo.shape[0] / 2
    first, second = (
        np.vstack([cv2.getRotationMatrix2D(centre, random.uniform(0, 360), 1), [0, 0, 1]]) for _ in range(2)
    )
    scale, tilt = random.uniform(0.6, 1.2), np.sqrt(random.uniform(1, 1.7))
    matrix = (second @ np.diag([scale * tilt, scale / tilt, 1]) @ first)[:2]
    matrix[:, 2] = centre - matrix[:, :2] @ centre
    view = cv2.warpAffine(photo, matrix, photo.shape[1::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    view = cv2.GaussianBlur(view, (0, 0), random.uniform(0.2, 1.2)) / 255
    view = view ** random.uniform(0.6, 1.6) * random.uniform(140, 270) + random.normal(0, 2, (*view.shape[:2], 1))
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(40, 90))]
    return cv2.imdecode(cv2.imencode(".jpg", view.clip(0, 255).astype(np.uint8), quality)[1], cv2.IMREAD_COLOR), matrix


def corresponding_terms(photo: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The terms of points that were found in both the photo and a view of it, row for row."""
    view, matrix = edited(photo, random)
    here, there = (extraction.find_undescribed(pixels, extraction.STORED_POINTS) for pixels in (photo, view))
    if not len(here) or not len(there):
        return np.empty((2, 0, len(patches.ODD)), np.float32)
    side = max(photo.shape[:2])

    def moved(vectors: np.ndarray, linear: np.ndarray) -> np.ndarray:
        return [1, 1j] @ linear @ np.stack([vectors.real, vectors.imag])

    linear = matrix[:, :2]
    place = moved(here.place * side - (0.5 + 0.5j), linear) + [1, 1j] @ matrix[:, 2] + (0.5 + 0.5j)
    frame = moved(here.frame, np.linalg.inv(linear).T) * np.linalg.det(linear)  # gradients turn as normals do
    gaps = np.abs(place[:, None] / side - there.place) / np.abs(there.frame)
    nearest = gaps.argmin(axis=1)
    change = there.frame[nearest] / frame
    same = (gaps.min(axis=1) < 1.2) & (np.abs(np.log(change)) < 0.5) & (here.light == there.light[nearest])
    return here.descriptors[same], there.descriptors[nearest[same]]


def discriminant_axes(terms: np.ndarray, differences: np.ndarray, random: np.random.Generator) -> np.ndarray:
    noise = differences.T @ differences / len(differences)
    values, vectors = np.linalg.eigh(noise + SHRINKAGE * np.trace(noise) / len(noise) * np.eye(len(noise)))
    whitening = vectors / np.sqrt(values)
    variances, axes = np.linalg.eigh(whitening.T @ (terms.T @ terms / len(terms)) @ whitening)
    leading = (whitening @ axes / variances**FLATTENING)[:, -coding.EVEN :]
    # A random rotation gives each value the same spread, and so the same use of its two bits.
    return leading @ np.linalg.qr(random.normal(size=(coding.EVEN, coding.EVEN)))[0]


def fit(first: np.ndarray, second: np.ndarray, random: np.random.Generator) -> coding.Constants:
    odd = patches.ODD
    mean = np.where(odd, 0, first.mean(axis=0)).astype(np.float32)
    projection = np.zeros((len(odd), coding.DIMENSIONS), np.float32)
    for terms, half in ((~odd, slice(coding.EVEN)), (odd, slice(coding.EVEN, None))):
        projection[terms, half] = discriminant_axes((first - mean)[:, terms], (first - second)[:, terms], random)
    projection /= np.abs(projection).max()
    descriptors = coding.decode(coding.encode(coding.unit_length((first - mean) @ projection)))
    words = []
    for half in np.split(descriptors, 2, axis=1):
        clustering = faiss.Kmeans(coding.EVEN, WORDS, niter=15, seed=0, spherical=True, max_points_per_centroid=400)
        clustering.train(np.ascontiguousarray(half))
        words.append(clustering.centroids)
    return coding.Constants(mean, projection, np.stack(words))


def main() -> None:
    random = np.random.default_rng(0)
    chosen = random.choice(len(photos()), PHOTOS, replace=False)
    pixels = (extraction.enlarged(cv2.imread(str(photos()[number]), cv2.IMREAD_COLOR_RGB)) for number in chosen)
    pairs = [corresponding_terms(photo, random) for photo in pixels]
    first, second = (np.concatenate(side) for side in zip(*pairs, strict=True))
    constants = fit(first, second, random)
    target = Path(coding.__file__).with_name("constants.npz")
    np.savez(target, **{name: values.astype(np.float16) for name, values in constants._asdict().items()})
    print(f"Fitted {target} on {len(first):,} pairs of points")
