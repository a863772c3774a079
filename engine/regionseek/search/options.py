"""What a search is asked to do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from regionseek.catalog.filters import Filters
from regionseek.errors import InvalidOption
from regionseek.features.selection import PAPER_THRESHOLDS, Thresholds
from regionseek.parsing import positive_integer
from regionseek.search.inputs import ImageInput


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Filters):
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
    like: ImageInput | Sequence[ImageInput] = ()
    unlike: ImageInput | Sequence[ImageInput] = ()
    max_distance: float | None = None
    exclude_self: bool = False
    exhaustive: bool = False
    candidates: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        positive_integer("k", self.k)
        if self.candidates is not None:
            positive_integer("candidates", self.candidates)
            if self.exhaustive:
                raise InvalidOption("--exhaustive scores every image and --candidates only some; choose one")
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
