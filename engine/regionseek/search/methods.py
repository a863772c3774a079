"""The table of methods. A method is a list of terms, and a distance is their weighted sum.

The command line takes the names from here, so this imports nothing heavy.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from operator import add
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

    from regionseek.features.family import Scope


class Metric(IntEnum):
    EUCLIDEAN = 0  # of the stored values
    FREQUENCY_EUCLIDEAN = 1  # of their squares, which are a histogram's frequencies
    FREQUENCY_MANHATTAN = 2


@dataclass(frozen=True)
class Term:
    label: str
    family: str
    scope: Scope
    weight: float
    metric: Metric = Metric.EUCLIDEAN


@dataclass(frozen=True)
class Method:
    summary: str
    in_place: tuple[Term, ...] = ()  # compared by the matcher "blocks"; a method with none always matches anywhere
    anywhere: tuple[Term, ...] = ()
    anywhere_matcher: str = "windows"


_HISTOGRAM_WINDOWS = (Term("color", "color", "blocks", 0.65), Term("texture", "texture", "blocks", 0.35))
POINTS_BESIDE_WINDOWS = Term("points", "points", "whole", 3)

METHODS = {
    "regions": Method(
        "Colour, texture and shape of the subject's blocks.",
        (
            Term("color", "color", "blocks", 0.25),
            Term("texture", "texture", "blocks", 0.4),
            Term("shape", "shape", "whole", 0.35),
        ),
        _HISTOGRAM_WINDOWS,
    ),
    "scene": Method(
        "Also the whole frame; for landscapes and pictures with no one subject.",
        (
            Term("color", "color", "blocks", 0.125),
            Term("texture", "texture", "blocks", 0.25),
            Term("shape", "shape", "whole", 0.25),
            Term("scene_color", "color", "whole", 0.125),
            Term("scene_texture", "texture", "whole", 0.25),
        ),
        _HISTOGRAM_WINDOWS,
    ),
    "srob": Method(
        "The SROB paper's histograms and moments, as published.",
        (
            Term("color", "channels", "blocks", 0.1, Metric.FREQUENCY_EUCLIDEAN),
            Term("texture", "texture", "blocks", 0.4, Metric.FREQUENCY_EUCLIDEAN),
            Term("shape", "moments", "whole", 0.5),
        ),
    ),
    "3rcs": Method(
        "The 3RCS paper's colours of the top, middle and bottom.",
        (Term("color", "bands", "whole", 1, Metric.FREQUENCY_EUCLIDEAN),),
    ),
    "3rcs-l1": Method(
        "The same, by the L1 distance, which ranks better.",
        (Term("color", "bands", "whole", 1, Metric.FREQUENCY_MANHATTAN),),
    ),
    "neural": Method(
        "What the photo shows, as a vision transformer sees it.",
        (Term("neural", "neural", "blocks", 0.35), Term("scene_neural", "neural", "whole", 0.65)),
        # The model finds the same kind of thing; the histograms tell the very same thing from its lookalikes.
        (
            Term("neural", "neural", "blocks", 0.7),
            Term("color", "color", "blocks", 0.2),
            Term("texture", "texture", "blocks", 0.1),
        ),
    ),
    "objects": Method(
        "Things of the same kind, anywhere in a scene, with a box on them.",
        anywhere=(Term("objects", "objects", "whole", 1),),
        anywhere_matcher="objects",
    ),
    "points": Method(
        "The very same thing, at any place, size and turn.",
        anywhere=(Term("points", "points", "whole", 1),),
        anywhere_matcher="points",
    ),
    "text": Method(
        "What words describe; for an image, the same brand, lettering or named thing.",
        anywhere=(Term("text", "text", "whole", 1),),
        anywhere_matcher="text",
    ),
    # An index leaves out the terms whose families it lacks. With neither objects nor text, it has its windows' terms.
    "combined": Method(
        "The very same thing first, then things like it.",
        anywhere=(
            Term("objects", "objects", "whole", 1),
            Term("text", "text", "whole", 3),
            Term("histograms", "color", "blocks", 3),
            Term("points", "points", "whole", 4),
        ),
        anywhere_matcher="combined",
    ),
}


def weighted_sum(terms: Iterable[Term], distances: Iterable[np.ndarray]) -> np.ndarray:
    """Eq. 17 of Arifin et al."""
    return reduce(add, (term.weight * distance for term, distance in zip(terms, distances, strict=True)))
