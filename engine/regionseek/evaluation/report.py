"""What an evaluation returns."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.evaluation.figure import draw
from regionseek.evaluation.measures import Measures, MethodResult
from regionseek.evaluation.metrics import CUTOFFS, RECALL_LEVELS
from regionseek.output import replacing
from regionseek.paths import PathLike, as_text


@dataclass(frozen=True)
class Tuning:
    """Weights fitted to half of the queries, and how the other half fares before and after."""

    weights: dict[str, float]
    fitted_queries: int
    before: Measures
    after: Measures

    @property
    def gain(self) -> float:
        """In weighted precision, which is what the fit raises."""
        return self.after.weighted_precision - self.before.weighted_precision

    @property
    def option(self) -> str:
        """The value for --weights."""
        return ",".join(f"{label}={weight:g}" for label, weight in self.weights.items())

    def to_dict(self) -> dict[str, Any]:
        measures = {"before": self.before.to_dict(), "after": self.after.to_dict()}
        return asdict(self) | measures | {"gain": self.gain, "option": self.option}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`precision`, `weighted_precision`, `map`, `curve` and `per_class` are those of the first method."""

    methods: dict[str, MethodResult]
    images: int
    exclude_self: bool
    tuning: Tuning | None = None
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # a message for each query that could not be used

    def __repr__(self) -> str:
        figures = (f"{name} {result.overall.precision[CUTOFFS[-1]]:.3f}" for name, result in self.methods.items())
        return f"<Evaluation of {self.queries} queries, P@{CUTOFFS[-1]}: {', '.join(figures)}>"

    @property
    def method(self) -> str:
        return next(iter(self.methods))

    @property
    def queries(self) -> int:
        return self.methods[self.method].overall.queries

    @property
    def precision(self) -> dict[int, float]:
        return self.methods[self.method].overall.precision

    @property
    def weighted_precision(self) -> float:
        return self.methods[self.method].overall.weighted_precision

    @property
    def map(self) -> float:
        return self.methods[self.method].overall.map

    @property
    def curve(self) -> list[float]:
        return self.methods[self.method].overall.curve

    @property
    def per_class(self) -> dict[str, Measures]:
        return self.methods[self.method].per_class

    def to_dict(self) -> dict[str, Any]:
        """What --json prints."""
        methods = {name: result.to_dict() for name, result in self.methods.items()}
        return {
            "method": self.method,
            "images": self.images,
            "exclude_self": self.exclude_self,
            "recall": list(RECALL_LEVELS),
            **methods[self.method],
            "methods": methods,
            "tuning": self.tuning.to_dict() if self.tuning else None,
            "notes": self.notes,
            "failures": self.failures,
        }

    def to_arrow(self) -> pa.Table:
        """One row for each method and query. The metadata holds each method's weights."""
        weights = {name: result.weights for name, result in self.methods.items()}
        table = pa.concat_tables(_query_rows(name, result) for name, result in self.methods.items())
        return table.replace_schema_metadata(
            {"weights": json.dumps(weights), "exclude_self": json.dumps(self.exclude_self)}
        )

    def to_parquet(self, path: PathLike) -> None:
        """Write the rows of `to_arrow` to a .parquet file."""
        with replacing(path, (".parquet",)) as file:
            pq.write_table(self.to_arrow(), file)

    def plot(self, path: PathLike) -> None:
        """Draw the precision-recall curves and the precision of each class to a .png file."""
        counted = "left out" if self.exclude_self else "counted"
        draw(self.methods, f"{self.queries:,} queries among {self.images:,} images, the query {counted}", path)


def _query_rows(method: str, result: MethodResult) -> pa.Table:
    records = result.records
    return pa.table(
        {
            "method": [method] * len(records),
            "query": list(map(as_text, result.paths)),
            "label": result.labels,
            **{f"precision_at_{k}": records["precision"][:, column].copy() for column, k in enumerate(CUTOFFS)},
            **{name: records[name].tolist() for name in ("weighted_precision", "average_precision", "curve")},
        }
    )
