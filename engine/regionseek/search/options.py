"""What a search is asked to do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TypedDict

from regionseek.catalog.filters import Filters
from regionseek.errors import InvalidOption
from regionseek.features.selection import PAPER_THRESHOLDS, Thresholds
from regionseek.parsing import positive_integer
from regionseek.paths import PathLike
from regionseek.search.inputs import GivenImages
from regionseek.search.words import parse_texts


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Filters):
    """The keywords of `Index.search`. Each matches the command's option of the same name."""

    k: int | None = 20  # None: all within max_distance, or all that `same` finds
    method: str | None = None
    weights: str | Mapping[str, float] | None = None
    blocks: str | Iterable[int] | None = None
    alpha: float | None = None
    beta: float | None = None
    tau: float | None = None
    box: str | Iterable[float] | None = None
    anywhere: bool = False
    same: bool = False
    like: GivenImages = ()
    unlike: GivenImages = ()
    text: str | Sequence[str] = ()  # words for what is sought; it is a tuple once checked
    not_text: str | Sequence[str] = ()
    good_only: bool = False  # only the hits that probably show what `text` says
    max_distance: float | None = None
    exclude_self: bool = False
    exhaustive: bool = False
    candidates: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("text", "not_text"):
            object.__setattr__(self, name, parse_texts(name, getattr(self, name)))
        if self.good_only and not self.text:
            raise InvalidOption("--good-only judges hits by words; give them with --text")
        if self.k is not None:
            object.__setattr__(self, "k", positive_integer("k", self.k))
        elif self.max_distance is None and not self.same:
            raise InvalidOption("k=None gives all hits within max_distance; give that too, or a number for k")
        if self.candidates is not None:
            object.__setattr__(self, "candidates", positive_integer("candidates", self.candidates))
            if self.exhaustive:
                raise InvalidOption("--exhaustive scores every image and --candidates only some; choose one")
        if self.matches_anywhere and self.chooses_blocks:
            raise InvalidOption("blocks are compared in place, and --box and --anywhere match anywhere; choose one")
        if self.blocks is not None and self.thresholds != PAPER_THRESHOLDS:
            raise InvalidOption("alpha, beta and tau select the blocks that --blocks already names; choose one")

    @property
    def has_words(self) -> bool:
        return bool(self.text or self.not_text)

    @property
    def matches_anywhere(self) -> bool:
        return self.anywhere or self.same or self.box is not None

    @property
    def chooses_blocks(self) -> bool:
        return self.blocks is not None or self.thresholds != PAPER_THRESHOLDS

    @property
    def thresholds(self) -> Thresholds:
        given = {"alpha": self.alpha, "beta": self.beta, "tau": self.tau}
        return Thresholds(**{name: value for name, value in given.items() if value is not None})


class SearchKeywords(TypedDict, total=False):
    """The same fields, for editors and type checkers."""

    method: str | None
    weights: str | Mapping[str, float] | None
    blocks: str | Iterable[int] | None
    alpha: float | None
    beta: float | None
    tau: float | None
    box: str | Iterable[float] | None
    anywhere: bool
    same: bool
    like: GivenImages
    unlike: GivenImages
    text: str | Sequence[str]
    not_text: str | Sequence[str]
    good_only: bool
    under: PathLike | Sequence[PathLike] | None
    where: str | Sequence[str] | None
    max_distance: float | None
    exclude_self: bool
    since: str | date | None
    until: str | date | None
    min_size: str | None
    max_size: str | None
    exhaustive: bool
    candidates: int | None
