"""What an ingest is asked to do, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import NamedTuple, TypedDict

import numpy as np

from regionseek.errors import InvalidOption
from regionseek.paths import PathLike

# The facts of a file that must hold for its content to count as unchanged.
CHECKS: dict[str, tuple[str, ...]] = {
    "mtime": ("size", "mtime_ns"),
    "ctime": ("size", "mtime_ns", "ctime_ns"),
    "hash": (),
}


class IngestKeywords(TypedDict, total=False):
    """The fields of `IngestOptions`, for editors and type checkers."""

    exclude: str | Sequence[str]
    clear_excludes: bool
    hidden: bool | None
    dry_run: bool
    retry_failed: bool
    check: str
    max_pixels: int | None
    timeout: float
    workers: int | None
    family: str | Sequence[str]
    points: bool
    neural: bool
    text: bool
    full: bool
    neural_size: int | None
    model: PathLike | None
    cluster: str | None
    progress: Callable[[int, int], None] | None
    download_progress: Callable[[str, int, int], None] | None
    watch: bool
    on_report: "Callable[[IngestReport], None] | None"
    stop: Event | None


@dataclass(frozen=True, kw_only=True)
class IngestOptions:
    """The keywords of `Index.ingest`. Each matches the command's option of the same name."""

    exclude: str | Sequence[str] = ()
    clear_excludes: bool = False
    hidden: bool | None = None
    dry_run: bool = False
    retry_failed: bool = False
    check: str = "ctime"
    max_pixels: int | None = None
    timeout: float = 60
    workers: int | None = None
    family: str | Sequence[str] = ()  # optional families to add, by name
    points: bool = False
    neural: bool = False
    text: bool = False
    full: bool = False  # points, neural and text
    neural_size: int | None = None
    model: PathLike | None = None
    cluster: str | None = None
    progress: Callable[[int, int], None] | None = None  # called with the files done and the files to do
    download_progress: Callable[[str, int, int], None] | None = None  # a model's file, its bytes here, and its size
    watch: bool = False  # go on taking in changes, until Ctrl-C or `stop`
    on_report: "Callable[[IngestReport], None] | None" = None  # with `watch`: called after each ingest
    stop: Event | None = None  # with `watch`: set it from another thread to end the call

    def __post_init__(self) -> None:
        if isinstance(self.exclude, str):
            object.__setattr__(self, "exclude", (self.exclude,))
        if isinstance(self.family, str):
            object.__setattr__(self, "family", (self.family,))
        for name, value in vars(self).items():
            if isinstance(value, np.generic):  # some go into the manifest, which is JSON
                object.__setattr__(self, name, value.item())
        if self.check not in CHECKS:
            raise InvalidOption(f"check must be one of {', '.join(CHECKS)}, not {self.check}")
        for name in ("max_pixels", "timeout", "workers"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise InvalidOption(f"{name.replace('_', '-')} must be more than 0, not {value}")
        if self.watch and self.dry_run:
            raise InvalidOption("--watch takes changes in, and --dry-run writes nothing; leave one out")
        if self.cluster and self.workers:
            raise InvalidOption("a cluster has its own workers; leave out --workers or --cluster")

    @property
    def switches(self) -> set[str]:
        """The flags that are set, among those that add families."""
        model_alone = self.model and not (self.family or self.text)
        flags = {"points": self.points, "neural": self.neural or self.neural_size or model_alone, "text": self.text}
        return {name for name, given in flags.items() if given or self.full}

    def changes_limit(self, remembered: int | None) -> bool:
        return self.max_pixels not in (None, remembered)


class Failure(NamedTuple):
    path: str
    reason: str


class Relocation(NamedTuple):
    """The arguments of a `relocate` that seems due."""

    old: str
    new: str


@dataclass
class IngestReport:
    """Each file that was seen counts as one of added, updated, moved, recomputed, unchanged and failed."""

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
    recomputed: int = 0  # unchanged files whose images got new features
    computed: dict[str, int] = field(default_factory=dict)  # by family, how many indexed images got it
    rechecked: int = 0  # images from an older decoder that needed at most a new date
    passed_over: dict[str, int] = field(default_factory=dict)  # files not taken for images, by extension ("" for none)
    relocations: list[Relocation] = field(default_factory=list)  # roots that seem to have moved to what was added
    offline_reasons: dict[str, str] = field(default_factory=dict)  # for the archives and buckets among `offline`
