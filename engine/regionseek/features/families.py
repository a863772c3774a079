"""The tables of feature families: those of every index, and those that a recipe switches on."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from regionseek.errors import InvalidOption
from regionseek.features import color, moments, neural, objects, points, shape, text, texture
from regionseek.features.attributes import ATTRIBUTES
from regionseek.features.family import Family, Feature, GridFamily, RaggedFamily
from regionseek.features.frame import Frame
from regionseek.features.grid import root_bytes
from regionseek.features.recipe import Recipe
from regionseek.models import DINOV2, MODELS, SIGLIP2, Model, ModelSpec

# A process that describes this many images gains more from the compiled loops than it spends on loading Numba.
COMPILED_FROM_IMAGES = 2000

STANDARD_FAMILIES = (
    GridFamily("color", "1", 256, lambda frame: root_bytes(frame.colour_counts.joint), local=True, sketch_size=32),
    GridFamily(
        "texture",
        "1",
        256,
        lambda frame: root_bytes(frame.pattern_counts()),
        local=True,
        sketch_size=32,
        extract_part=lambda frame: texture.part_histograms(frame.grey),
    ),
    GridFamily(
        "shape",
        "1",
        shape.DIMENSIONS,
        lambda frame: shape.edge_shape(frame.edge_pairs(), frame.edge_layout()),
        sketch_size=32,
    ),
    GridFamily("channels", "1", 48, lambda frame: color.channel_histograms(frame.colour_counts), local=True),
    GridFamily("moments", "1", 7, lambda frame: moments.hu_moments(frame.grey, frame.mask), dtype="float32", scale=1),
    GridFamily("bands", "1", 768, lambda frame: root_bytes(frame.band_counts()).reshape(1, -1), sketch_size=32),
)


def _token_family(name: str, model: Model, recipe: Recipe) -> GridFamily:
    """A model's tokens, pooled over the image and over each block."""
    spec = recipe.model(model.name)
    return GridFamily(
        name,
        spec.version,
        model.dimensions,
        lambda frame: neural.embed(frame, spec),
        local=True,
        zero=neural.ZERO,
        scale=neural.SCALE,
        sketch_size=min(96, model.dimensions),
        extract_part=lambda frame: neural.embed_part(frame, spec),
    )


def _own_name(model: Model) -> str:
    """Without its owner, and fit for a file or a column."""
    return re.sub(r"\W", "_", model.name.rpartition("/")[2].lower())


class OptionalFamily(NamedTuple):
    make: Callable[[Recipe], Family]
    model: Model | None = None  # the one that it runs; the recipe has its spec
    switch: str | None = None  # the flag of `ingest` that adds it; `--family NAME` adds any


OPTIONAL_FAMILIES: dict[str, OptionalFamily] = {
    "neural": OptionalFamily(partial(_token_family, "neural", DINOV2), DINOV2, switch="neural"),
    "objects": OptionalFamily(lambda recipe: objects.family(recipe.model(DINOV2.name)), DINOV2, switch="neural"),
    "points": OptionalFamily(lambda recipe: points.FAMILY, switch="points"),
    "text": OptionalFamily(lambda recipe: text.family(recipe.model(SIGLIP2.name)), SIGLIP2, switch="text"),
}
# A model that no line above runs is a family under its own name, so that adding one takes no line here.
OPTIONAL_FAMILIES |= {
    _own_name(model): OptionalFamily(partial(_token_family, _own_name(model), model), model)
    for model in MODELS.values()
    if all(family.model is not model for family in OPTIONAL_FAMILIES.values())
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


def describe(
    pixels: np.ndarray, wanted: Iterable[Feature], detail: np.ndarray | None = None, *, compiled: bool = False
) -> dict[str, np.ndarray]:
    """`compiled` gives the same values sooner, once Numba is loaded; see `compile_if_it_pays`."""
    frame = (_compiled_frame() if compiled else Frame)(pixels, detail)
    return {feature.name: _checked(feature, feature.extract(frame)) for feature in wanted}


def compile_if_it_pays(images_a_worker: int) -> bool:
    """Whether workers should use the compiled loops. If so, Numba's cache is filled here, once for all of them."""
    return images_a_worker >= COMPILED_FROM_IMAGES and _compiled_frame() is not Frame


def _compiled_frame() -> type[Frame]:
    from regionseek.features import loops

    return loops.CompiledFrame if loops.agree_with_opencv() else Frame


def _checked(feature: Feature, values: np.ndarray) -> np.ndarray:
    """Values are stored as plain bytes, so any other type would be read back as nonsense."""
    declared = feature.row if isinstance(feature, RaggedFamily) else np.dtype(feature.dtype)
    if values.dtype != declared:
        raise TypeError(f"{feature.name} extracts {values.dtype}, but declares {declared}")
    return values
