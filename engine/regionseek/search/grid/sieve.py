"""One in-place query, laid out for `sifting.sift` on one segment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regionseek.search.methods import Metric
from regionseek.sketch.bounds import Sketch
from regionseek.sketch.layouts import Probe

MOST_TERMS = 5  # the compiled loop takes tuples of one length; any further terms are bounded by 0
# One query vector against one slot of a term.
PAIR = np.dtype(
    [
        ("term", np.int32),
        ("slot", np.int32),
        ("metric", np.int32),
        ("axes", np.int32),  # of the sketch, to be read; 0 where there is none
        ("unit", np.float32),  # of the whole-numbered offsets and steps
        ("slack", np.float32),
        ("bound_factor", np.float32),
        ("exact_factor", np.float32),
    ]
)
_NO_SKETCHES = np.zeros((1, 1, 1, 1), np.uint8)
_NO_SKETCHES.flags.writeable = False


class SiftedTerm(NamedTuple):
    probe: Probe
    metric: Metric
    scale: float
    stored: np.ndarray  # the segment's vectors, as bytes
    sketch: Sketch | None


class Sieve:
    def __init__(self, terms: Sequence[SiftedTerm]) -> None:
        terms = terms[:MOST_TERMS]
        count = sum(len(term.probe.slots) for term in terms)
        axes = max(term.sketch.swept_axes if term.sketch else 0 for term in terms)
        offsets, steps = np.empty((2, count, axes), np.int16)
        vectors = np.empty((count, max(term.stored.shape[2] for term in terms)), np.uint8)
        pairs: list[tuple] = []
        for number, (probe, metric, scale, stored, sketch) in enumerate(terms):
            places = slice(len(pairs), len(pairs) + len(probe.slots))
            vectors[places, : stored.shape[2]] = probe.vectors
            swept, unit, slack = 0, 0.0, 0.0
            if sketch:
                # Rounding the query moves it by up to half a unit on each axis.
                swept, unit, slack = (
                    sketch.swept_axes,
                    sketch.unit,
                    sketch.slack + sketch.unit * sketch.swept_axes**0.5 / 2,
                )
                offsets[places, :swept] = np.rint(sketch.places(probe.vectors) * sketch.whole_steps)
                steps[places, :swept] = sketch.whole_steps
            factor = probe.weight / (len(probe.slots) * scale)
            exact_factor = factor if metric == Metric.EUCLIDEAN else factor / scale
            pairs += [(number, slot, metric, swept, unit, slack, factor, exact_factor) for slot in probe.slots.tolist()]
        padded = [*terms, *[terms[0]] * (MOST_TERMS - len(terms))]
        codes = tuple(term.sketch.codes if term.sketch else _NO_SKETCHES for term in padded)
        self._arguments = codes, tuple(term.stored for term in padded), np.array(pairs, PAIR), offsets, steps, vectors

    def __call__(self, allowed: np.ndarray, start: int, stop: int, limit: float) -> tuple[np.ndarray, np.ndarray]:
        from regionseek.search.grid.sifting import sift

        return sift(*self._arguments, allowed, start, stop, min(limit, np.finfo(np.float32).max))
