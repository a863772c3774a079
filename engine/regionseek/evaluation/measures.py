"""How one method fared: on each query, on each class and overall."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from regionseek.evaluation.metrics import CUTOFFS


@dataclass(frozen=True)
class Measures:
    """Means over some queries."""

    queries: int
    precision: dict[int, float]  # by k
    weighted_precision: float
    map: float
    curve: list[float]  # interpolated precision at recall 0, 0.1, ... 1

    @classmethod
    def mean_of(cls, records: np.ndarray) -> "Measures":
        return cls(
            len(records),
            dict(zip(CUTOFFS, records["precision"].mean(axis=0).tolist(), strict=True)),
            float(records["weighted_precision"].mean()),
            float(records["average_precision"].mean()),
            records["curve"].mean(axis=0).tolist(),
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"precision": {str(k): value for k, value in self.precision.items()}}


@dataclass(frozen=True, eq=False, repr=False)
class MethodResult:
    weights: dict[str, float]
    paths: list[str]  # of the queries
    labels: list[str]
    records: np.ndarray  # of metrics.QUERY_MEASURES, one for each query

    @cached_property
    def overall(self) -> Measures:
        return Measures.mean_of(self.records)

    @cached_property
    def per_class(self) -> dict[str, Measures]:
        members = defaultdict(list)
        for position, label in enumerate(self.labels):
            members[label].append(position)
        return {label: Measures.mean_of(self.records[members[label]]) for label in sorted(members)}

    def to_dict(self) -> dict[str, Any]:
        per_class = {label: measures.to_dict() for label, measures in self.per_class.items()}
        return {"weights": self.weights, **self.overall.to_dict(), "per_class": per_class}
