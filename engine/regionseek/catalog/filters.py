"""What narrows a search or a listing to some of the images."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa

from regionseek.errors import InvalidOption
from regionseek.parsing import parse_period, parse_size
from regionseek.paths import PathLike
from regionseek.store.segment import Segment
from regionseek.store.snapshot import EntryFilter


@dataclass(frozen=True, kw_only=True)
class Filters:
    under: PathLike | Sequence[PathLike] | None = None  # None is everywhere, and an empty list nowhere
    since: str | date | None = None
    until: str | date | None = None
    min_size: str | None = None
    max_size: str | None = None
    where: str | Sequence[str] | None = None  # conditions on the user's columns, which must all hold

    def __post_init__(self) -> None:
        if self.since and self.until and parse_period(self.since)[0] >= parse_period(self.until)[1]:
            raise InvalidOption(f"--since {self.since} is later than --until {self.until}; swap them")

    def entry_filter(self, types: Mapping[str, pa.DataType]) -> EntryFilter | None:
        texts = [self.where] if isinstance(self.where, str) else self.where
        if not texts:
            return None
        from regionseek.catalog.comparing import AllOf
        from regionseek.catalog.conditions import parse_condition, require_column

        if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
            raise InvalidOption(f"where is a condition such as 'split=train', or a list of them, not {texts!r:.60}")
        conditions = tuple(map(parse_condition, texts))
        for condition in conditions:
            require_column(condition, types)
        return AllOf(conditions)

    def date_masks(self, segment: Segment) -> Iterator[np.ndarray]:
        """For each date filter, the rows that pass it. A row with no date passes none."""
        if self.since is not None:
            yield segment.column("taken") >= parse_period(self.since)[0]
        if self.until is not None:
            yield segment.column("taken") < parse_period(self.until)[1]

    def size_masks(self, segment: Segment) -> Iterator[np.ndarray]:
        for text, passes in ((self.min_size, np.greater_equal), (self.max_size, np.less_equal)):
            if text is None:
                continue
            size, width, height = parse_size(text), segment.column("width"), segment.column("height")
            if size.measure == "sides":
                measured = [np.maximum(width, height), np.minimum(width, height)]
            else:
                measured = [segment.column("bytes") if size.measure == "bytes" else width.astype(np.int64) * height]
            yield from map(passes, measured, size.values)
