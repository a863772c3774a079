"""What a search returns."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regionseek.boxes import Box, Outline


@dataclass(frozen=True, slots=True)
class Hit:
    query: str
    query_id: str
    blocks: tuple[int, ...]  # the query's selected blocks; none when matching anywhere
    rank: int
    path: str  # opens the file, whatever bytes its name has
    relative_path: str
    content_id: str
    distance: float
    distances: dict[str, float]  # unweighted, by term
    box: Box | None  # the matching part, in pixels of the upright image
    width: int
    height: int
    outline: Outline | None = None  # the query's four corners in the hit, if it was checked
    matches: int | None = None  # how many points agree, if it was checked
    key: str | None = None  # of an added image
    columns: dict[str, Any] = field(default_factory=dict)  # all of the user's, with None where it has no value
    probability: float | None = None  # that it shows what the query's words say, if it has any


class Answer(NamedTuple):
    """One query and its hits."""

    source: Any  # the query as it was given
    name: str
    content_id: str
    blocks: tuple[int, ...]
    fallback: bool  # no relevant object was found, so all blocks were used
    box: Box | None
    hits: list[Hit]
    remark: str | None = None  # what to know about the query, such as that it has too little detail
    good: int | None = None  # for words: the rank at which the hits that probably show them end


def shares(hit: Hit, weights: Mapping[str, float]) -> dict[str, float]:
    """Each term's share of a hit's distance."""
    parts = {label: weight * hit.distances[label] for label, weight in weights.items()}
    whole = sum(map(abs, parts.values())) or 1
    return {label: part / whole for label, part in parts.items()}


@dataclass
class Stats:
    """Counts are of distinct contents, and add up over the queries of a batch."""

    images: int = 0
    nominated: int = 0
    scored: int = 0
    hits: int = 0  # files
    nominated_hits: int = 0  # those of them that FAISS had nominated
    seconds: dict[str, float] = field(default_factory=dict)  # by stage

    def add(self, other: "Stats") -> None:
        self.images += other.images
        self.nominated += other.nominated
        self.scored += other.scored
        self.hits += other.hits
        self.nominated_hits += other.nominated_hits
        for stage, seconds in other.seconds.items():
            self.seconds[stage] = self.seconds.get(stage, 0) + seconds

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - started
