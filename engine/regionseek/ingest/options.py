"""What an ingest is asked to do, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from regionseek.errors import InvalidOption
from regionseek.paths import PathLike

# How many of a file's facts (size, mtime, ctime, inode) must hold for its content to count as unchanged.
CHECKS = {"mtime": 2, "ctime": 3, "hash": 0}


@dataclass(frozen=True, kw_only=True)
class IngestOptions:
    """The keywords of `Index.ingest`. Each matches the command's option of the same name."""

    exclude: Sequence[str] = ()
    clear_excludes: bool = False
    hidden: bool | None = None
    dry_run: bool = False
    retry_failed: bool = False
    check: str = "ctime"
    max_pixels: int | None = None
    timeout: float = 60
    workers: int | None = None
    family: Sequence[str] = ()  # optional families to add, by name
    points: bool = False
    neural: bool = False
    neural_size: int | None = None
    model: PathLike | None = None
    cluster: str | None = None
    progress: Callable[[int, int], None] | None = None  # called with the files done and the files to do

    def __post_init__(self) -> None:
        if isinstance(self.exclude, str):
            object.__setattr__(self, "exclude", (self.exclude,))
        if isinstance(self.family, str):
            object.__setattr__(self, "family", (self.family,))
        if self.check not in CHECKS:
            raise InvalidOption(f"check must be one of {', '.join(CHECKS)}, not {self.check}")
        for name in ("max_pixels", "timeout", "workers"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise InvalidOption(f"{name.replace('_', '-')} must be more than 0, not {value}")
        if self.cluster and self.workers:
            raise InvalidOption("a cluster has its own workers; leave out --workers or --cluster")

    @property
    def switches(self) -> set[str]:
        """The flags that are set, among those that add families."""
        flags = {"points": self.points, "neural": self.neural or self.neural_size or (self.model and not self.family)}
        return {name for name, given in flags.items() if given}

    def changes_limit(self, remembered: int | None) -> bool:
        return self.max_pixels not in (None, remembered)


class Failure(NamedTuple):
    path: str
    reason: str


@dataclass
class IngestReport:
    """Each file that was seen counts as one of added, updated, moved, unchanged and failed."""

    added: int = 0
    updated: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    failed: int = 0
    decoded: int = 0  # files whose pixels were read
    bytes_read: int = 0
    images: int = 0  # in the whole index afterwards
    seconds: float = 0
    offline: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)  # of this run; `status` has the earlier ones
    missing_extras: dict[str, int] = field(default_factory=dict)  # files skipped for want of each
    repaired: list[str] = field(default_factory=list)  # damaged files that were replaced
    default_method: str = "regions"
