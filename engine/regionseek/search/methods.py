"""The table of methods. A method is a list of terms, and a distance is their weighted sum."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

from regionseek.errors import InvalidOption
from regionseek.features.family import Scope

WEIGHT_RANGE = (1e-6, 1e6)


class Metric(IntEnum):
    EUCLIDEAN = 0  # of the stored values; the only one that sketches bound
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
    in_place: tuple[Term, ...]
    anywhere: tuple[Term, ...] = ()


_HISTOGRAM_WINDOWS = (Term("color", "color", "blocks", 0.65), Term("texture", "texture", "blocks", 0.35))

METHODS = {
    "regions": Method(
        (
            Term("color", "color", "blocks", 0.25),
            Term("texture", "texture", "blocks", 0.4),
            Term("shape", "shape", "whole", 0.35),
        ),
        _HISTOGRAM_WINDOWS,
    ),
    "scene": Method(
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
        (
            Term("color", "channels", "blocks", 0.1, Metric.FREQUENCY_EUCLIDEAN),
            Term("texture", "texture", "blocks", 0.4, Metric.FREQUENCY_EUCLIDEAN),
            Term("shape", "moments", "whole", 0.5),
        )
    ),
    "3rcs": Method((Term("color", "bands", "whole", 1, Metric.FREQUENCY_EUCLIDEAN),)),
    "3rcs-l1": Method((Term("color", "bands", "whole", 1, Metric.FREQUENCY_MANHATTAN),)),
    "neural": Method(
        (Term("neural", "neural", "blocks", 0.35), Term("scene_neural", "neural", "whole", 0.65)),
        # The model finds the same kind of thing; the histograms tell the very same thing from its lookalikes.
        (
            Term("neural", "neural", "blocks", 0.7),
            Term("color", "color", "blocks", 0.2),
            Term("texture", "texture", "blocks", 0.1),
        ),
    ),
}


def weighted_terms(method: str, anywhere: bool, weights: Mapping[str, float]) -> tuple[Term, ...]:
    if method not in METHODS:
        raise InvalidOption(f"there is no method {method}; choose one of {', '.join(METHODS)}")
    terms = METHODS[method].anywhere if anywhere else METHODS[method].in_place
    if not terms:
        raise InvalidOption(
            f"{method} compares images in place, as its paper does; use regions with --box or --anywhere"
        )
    labels = [term.label for term in terms]
    for label, weight in weights.items():
        if label not in labels:
            mode = " when matching anywhere" if anywhere else ""
            raise InvalidOption(f"{method} has no term {label}{mode}; its weights are {', '.join(labels)}")
        if weight != 0 and not WEIGHT_RANGE[0] <= weight <= WEIGHT_RANGE[1]:
            raise InvalidOption(f"the weight of {label} must be 0, or from 0.000001 to 1000000, not {weight:g}")
    terms = tuple(replace(term, weight=weights.get(term.label, term.weight)) for term in terms)
    if not any(term.weight for term in terms):
        raise InvalidOption("all weights are 0; give at least one that is more")
    return terms
