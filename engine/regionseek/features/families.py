"""The tables of feature families: those of every index, and those that a recipe switches on."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from regionseek.errors import InvalidOption
from regionseek.features import color, moments, neural, points, shape, texture
from regionseek.features.attributes import ATTRIBUTES
from regionseek.features.family import Family, Feature, GridFamily, RaggedFamily
from regionseek.features.frame import Frame
from regionseek.features.recipe import Recipe
from regionseek.models import DINOV2, Model, ModelSpec

STANDARD_FAMILIES = (
    GridFamily("color", "1", 256, lambda frame: color.joint_histograms(frame.hsv_counts), local=True, sketch_size=32),
    GridFamily(
        "texture",
        "1",
        256,
        lambda frame: texture.pattern_histograms(frame.grey),
        local=True,
        sketch_size=32,
        extract_part=lambda frame: texture.part_histograms(frame.grey),
    ),
    GridFamily("shape", "1", shape.DIMENSIONS, shape.edge_shape, sketch_size=32),
    GridFamily("channels", "1", 48, lambda frame: color.channel_histograms(frame.hsv_counts), local=True),
    GridFamily("moments", "1", 7, lambda frame: moments.hu_moments(frame.grey, frame.mask), dtype="float32", scale=1),
    GridFamily("bands", "1", 768, lambda frame: color.band_histograms(frame.pixels)),
)


def _neural_family(recipe: Recipe) -> GridFamily:
    spec = recipe.model(DINOV2.name)
    return GridFamily(
        "neural",
        spec.version,
        neural.DIMENSIONS,
        lambda frame: neural.embed(frame, spec),
        local=True,
        zero=neural.ZERO,
        scale=neural.SCALE,
        sketch_size=96,
        extract_part=lambda frame: neural.embed_part(frame, spec),
    )


class OptionalFamily(NamedTuple):
    make: Callable[[Recipe], Family]
    model: Model | None = None  # the one that it runs; the recipe has its spec
    switch: str | None = None  # the flag of `ingest` that adds it; `--family NAME` adds any


OPTIONAL_FAMILIES: dict[str, OptionalFamily] = {
    "neural": OptionalFamily(_neural_family, DINOV2, switch="neural"),
    "points": OptionalFamily(lambda recipe: points.FAMILY, switch="points"),
}


def optional_family(name: str) -> OptionalFamily:
    if name not in OPTIONAL_FAMILIES:
        raise InvalidOption(f"there is no optional family {name}; choose from {', '.join(OPTIONAL_FAMILIES)}")
    return OPTIONAL_FAMILIES[name]


def families(recipe: Recipe) -> dict[str, Family]:
    """The families of an index, by name."""
    optional = [optional_family(name).make(recipe) for name in recipe.families]
    return {family.name: family for family in (*STANDARD_FAMILIES, *optional)}


def features(recipe: Recipe) -> dict[str, Feature]:
    """All that an index stores for each image, by name: its families and the attributes."""
    return {**families(recipe), **{attribute.name: attribute for attribute in ATTRIBUTES}}


def models_run_by(recipe: Recipe, names: Iterable[str]) -> set[ModelSpec]:
    """Of the named features."""
    needed = (OPTIONAL_FAMILIES[name].model for name in names if name in OPTIONAL_FAMILIES)
    return {recipe.model(model.name) for model in needed if model}


def detail_side(wanted: Iterable[Feature]) -> int | None:
    """The longest side of `Frame.detail` that any of these asks for."""
    sides = [feature.detail_side for feature in wanted if isinstance(feature, RaggedFamily) and feature.detail_side]
    return max(sides, default=None)


def describe(pixels: np.ndarray, wanted: Iterable[Feature], detail: np.ndarray | None = None) -> dict[str, np.ndarray]:
    frame = Frame(pixels, detail)
    return {feature.name: _checked(feature, feature.extract(frame)) for feature in wanted}


def _checked(feature: Feature, values: np.ndarray) -> np.ndarray:
    """Values are stored as plain bytes, so any other type would be read back as nonsense."""
    declared = feature.row if isinstance(feature, RaggedFamily) else np.dtype(feature.dtype)
    if values.dtype != declared:
        raise TypeError(f"{feature.name} extracts {values.dtype}, but declares {declared}")
    return values
