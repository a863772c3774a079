"""The hits of one query, or of many."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, overload

import pyarrow as pa

from regionseek.errors import InvalidOption, MissingExtra, UnreadableImage
from regionseek.output import replacing
from regionseek.paths import PathLike
from regionseek.results.rows import result_row, result_schema
from regionseek.search.hits import Answer, Hit, Stats
from regionseek.search.inputs import QueryInput, name_of
from regionseek.search.searcher import Searcher
from regionseek.tables import TABLE_WRITERS
from regionseek.threads import even_groups, map_in_order

SUFFIXES = (*TABLE_WRITERS, ".html")


@dataclass(repr=False)
class Results(Sequence[Hit]):
    """A sequence of hits, nearest first and query by query."""

    answers: list[Answer]
    method: str
    weights: dict[str, float]
    stats: Stats
    notes: list[str]
    failures: list[str]  # a message for each query of a batch that could not be read
    column_types: dict[str, pa.DataType] = field(default_factory=dict)  # the user's
    _hits: list[Hit] = field(init=False)

    def __post_init__(self) -> None:
        self._hits = [hit for answer in self.answers for hit in answer.hits]

    def __len__(self) -> int:
        return len(self._hits)

    @overload
    def __getitem__(self, position: int) -> Hit: ...
    @overload
    def __getitem__(self, position: slice) -> list[Hit]: ...
    def __getitem__(self, position: int | slice) -> Hit | list[Hit]:
        return self._hits[position]

    def __repr__(self) -> str:
        return f"<Results: {len(self)} hits by {self.method}>"

    def _repr_html_(self) -> str:
        from regionseek.render.contact_sheet import notebook_fragment

        return notebook_fragment(self.answers, self.method, self.weights)

    @property
    def schema(self) -> pa.Schema:
        """Of the result rows."""
        return result_schema(self.method, self.weights, self.column_types)

    def to_arrow(self) -> pa.Table:
        """The result rows as a table, with the method and weights in its metadata."""
        return pa.Table.from_pylist(list(map(result_row, self)), self.schema)

    def to_pandas(self) -> Any:
        """The result rows as a DataFrame. Whole numbers and booleans stay so where some are missing."""
        try:
            pandas = import_module("pandas")
        except ModuleNotFoundError as error:
            raise MissingExtra("pandas", "Results.to_pandas") from error
        nullable = {pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}
        return self.to_arrow().to_pandas(types_mapper=nullable.get)

    def to_parquet(self, path: PathLike) -> None:
        """Write the result rows to a .parquet file."""
        _write(path, (".parquet",), self.answers, self.method, self.weights, self.column_types)

    def write(self, path: PathLike) -> None:
        """Write .parquet, .csv, .json or a contact sheet in .html, by the name's ending."""
        _write(path, SUFFIXES, self.answers, self.method, self.weights, self.column_types)


class Batch:
    """Answers queries as it is iterated, on all cores and in order, holding only a few at a time."""

    def __init__(
        self, searcher: Searcher, queries: Sequence[QueryInput], skip_errors: bool, unlisted: Sequence[str] = ()
    ) -> None:
        """`unlisted` has a message for each folder of queries that could not be read."""
        self.method = searcher.method
        self.weights = searcher.weights
        self.notes = searcher.notes
        self.column_types = searcher.corpus.column_types
        self.stats = Stats()
        self.failures = list(unlisted)
        self.answered = 0
        self._searcher = searcher
        self._queries = queries
        self._skip_errors = skip_errors
        self._unlisted = unlisted

    def __len__(self) -> int:
        return len(self._queries)

    def __iter__(self) -> Iterator[Answer]:
        self.stats, self.failures, self.answered = Stats(), list(self._unlisted), 0
        groups = even_groups(self._queries, self._searcher.most_together)
        for answers, failures, stats in (map if len(self) == 1 else map_in_order)(self._answer, groups):
            self.failures += failures
            self.stats.add(stats)
            for answer in answers:
                self.answered += 1
                yield answer
        if not self.answered:
            raise UnreadableImage(f"no query could be used; the first: {self.failures[0]}")

    def _answer(self, queries: Sequence[QueryInput]) -> tuple[list[Answer], list[str], Stats]:
        """The answers to some queries, and a message for each that could not be used."""
        stats, examples, failures = Stats(), [], []
        for snapshot in self._searcher.corpus.snapshots if len(self) > 1 else ():
            snapshot.require_intact()
        for query in queries:
            try:
                with stats.timing("describe"):
                    examples.append(self._searcher.example(query, self._searcher.box))
            except (UnreadableImage, MissingExtra, InvalidOption) as error:
                if not self._skip_errors:
                    raise
                name = name_of(query)
                failures.append(str(error) if name in str(error) else f"{name}: {error}")
        answers = self._searcher.answers(examples, stats, parallel=len(self) == 1) if examples else []
        return answers, failures, stats

    def collect(self) -> Results:
        """Answer every query and keep the hits."""
        answers = list(self)
        return Results(answers, self.method, self.weights, self.stats, self.notes, self.failures, self.column_types)

    def write(self, path: PathLike, progress: Callable[[int, int], None] | None = None) -> None:
        """Answer every query straight into a file, as `Results.write` would."""

        def answers() -> Iterator[Answer]:
            for done, answer in enumerate(self, 1):
                if progress:
                    progress(done + len(self.failures) - len(self._unlisted), len(self))
                yield answer

        _write(path, SUFFIXES, answers(), self.method, self.weights, self.column_types)


def _write(
    path: PathLike,
    suffixes: Sequence[str],
    answers: Iterable[Answer],
    method: str,
    weights: dict[str, float],
    column_types: dict[str, pa.DataType],
) -> None:
    suffix = Path(path).suffix.lower()
    with replacing(path, suffixes) as file:
        if suffix == ".html":
            from regionseek.render.contact_sheet import write_page

            write_page(answers, method, weights, file)
        else:
            rows = (result_row(hit) for answer in answers for hit in answer.hits)
            TABLE_WRITERS[suffix](rows, result_schema(method, weights, column_types), file)
