"""What an evaluation is asked to do."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

from regionseek.errors import InvalidOption
from regionseek.parsing import positive_integer
from regionseek.paths import PathLike
from regionseek.search.options import SearchOptions

_AS_IN_SEARCH = ("weights", "blocks", "alpha", "beta", "tau", "anywhere", "under", "where", "exclude_self")


@dataclass(frozen=True, kw_only=True)
class EvaluationOptions:
    """The keywords of `Index.evaluate`. Each matches the command's option of the same name."""

    method: str | Sequence[str] | None = None  # several as a list, or with commas between
    labels: PathLike | None = None
    queries: PathLike | Sequence[PathLike] | None = None  # a file that lists images, or the images' paths
    sample: int | None = None
    seed: int = 0
    weights: str | Mapping[str, float] | None = None
    blocks: str | Sequence[int] | None = None
    alpha: float | None = None
    beta: float | None = None
    tau: float | None = None
    anywhere: bool = False
    under: PathLike | Sequence[PathLike] | None = None
    where: str | Sequence[str] | None = None
    exclude_self: bool = False
    tune: bool = False
    plot: PathLike | None = None
    output: PathLike | None = None
    progress: Callable[[int, int], None] | None = None  # called with the rankings done and the rankings to do

    def __post_init__(self) -> None:
        if self.sample is not None:
            positive_integer("sample", self.sample)
        if self.seed < 0:
            raise InvalidOption(f"seed must be 0 or more, not {self.seed}")
        if self.tune and len(self.searches()) > 1:
            raise InvalidOption("--tune fits the weights of one method; name only one")

    def searches(self) -> list[SearchOptions]:
        """One for each method."""
        given: Iterable[str] = [self.method] if isinstance(self.method, str) else self.method or ()
        names = dict.fromkeys(name for text in given for name in text.lower().replace(",", " ").split())
        shared = {name: getattr(self, name) for name in _AS_IN_SEARCH}
        return [SearchOptions(method=name, **shared) for name in names] or [SearchOptions(**shared)]


class EvaluationKeywords(TypedDict, total=False):
    """The same fields, for editors and type checkers."""

    method: str | Sequence[str] | None
    labels: PathLike | None
    queries: PathLike | Sequence[PathLike] | None
    sample: int | None
    seed: int
    weights: str | Mapping[str, float] | None
    blocks: str | Sequence[int] | None
    alpha: float | None
    beta: float | None
    tau: float | None
    anywhere: bool
    under: PathLike | Sequence[PathLike] | None
    where: str | Sequence[str] | None
    exclude_self: bool
    tune: bool
    plot: PathLike | None
    output: PathLike | None
    progress: Callable[[int, int], None] | None
