"""What a search is asked to do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from regionseek.errors import InvalidOption
from regionseek.features.selection import PAPER_THRESHOLDS, Thresholds
from regionseek.paths import PathLike
from regionseek.search.parsing import parse_period, positive_integer
from regionseek.search.sources import Source


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The keywords of `Index.search`. Each matches the command's option of the same name."""

    k: int = 20
    method: str | None = None
    weights: str | Mapping[str, float] | None = None
    blocks: str | Iterable[int] | None = None
    alpha: float | None = None
    beta: float | None = None
    tau: float | None = None
    box: str | Iterable[int] | None = None
    anywhere: bool = False
    like: Source | Sequence[Source] = ()
    unlike: Source | Sequence[Source] = ()
    under: PathLike | Sequence[PathLike] | None = None
    max_distance: float | None = None
    exclude_self: bool = False
    since: str | date | None = None
    until: str | date | None = None
    min_size: str | None = None
    max_size: str | None = None
    exhaustive: bool = False
    candidates: int | None = None

    def __post_init__(self) -> None:
        positive_integer("k", self.k)
        if self.candidates is not None:
            positive_integer("candidates", self.candidates)
            if self.exhaustive:
                raise InvalidOption("--exhaustive scores every image and --candidates only some; choose one")
        if self.since and self.until and parse_period(self.since)[0] >= parse_period(self.until)[1]:
            raise InvalidOption(f"--since {self.since} is later than --until {self.until}; swap them")
        choose_blocks = self.blocks is not None, self.thresholds != PAPER_THRESHOLDS
        if self.matches_anywhere and any(choose_blocks):
            raise InvalidOption("blocks are compared in place, and --box and --anywhere use windows; choose one")
        if all(choose_blocks):
            raise InvalidOption("alpha, beta and tau select the blocks that --blocks already names; choose one")

    @property
    def matches_anywhere(self) -> bool:
        return self.anywhere or self.box is not None

    @property
    def thresholds(self) -> Thresholds:
        given = {"alpha": self.alpha, "beta": self.beta, "tau": self.tau}
        return Thresholds(**{name: value for name, value in given.items() if value is not None})
