"""Failures that a user can act on. Each message is one line that names the cause and the next step."""


class RegionseekError(Exception):
    """Base of every expected failure."""


class InvalidOption(RegionseekError, ValueError):
    """An option has a value that cannot be used, alone or with the other options."""


class UnreadableImage(RegionseekError):
    """A file or query is not an image that can be decoded."""


class ImageUnavailable(UnreadableImage):
    """No file holds an indexed image now: they are offline, or have changed since the ingest."""

    def __init__(self, path: str, changed: bool) -> None:
        super().__init__(path, changed)
        self.path = path
        self.changed = changed

    def __str__(self) -> str:
        if self.changed:
            return f"{self.path} has changed since it was indexed; run regionseek ingest"
        return f"{self.path} is offline; connect its drive, or run regionseek ingest if it is gone"


class MissingExtra(RegionseekError):
    """An optional part of the package is not installed."""

    def __init__(self, extra: str, purpose: str) -> None:
        super().__init__(extra, purpose)
        self.extra = extra
        self.purpose = purpose

    def __str__(self) -> str:
        return f"{self.purpose} needs the extra '{self.extra}': in the checkout, run pip install \".[{self.extra}]\""


class IndexUnavailable(RegionseekError):
    """The index is missing, empty, foreign, too new or being written by someone else."""


class IndexBusy(IndexUnavailable):
    """Another writer did not end in the time allowed. Nothing was changed, and the call can be tried again."""


class IndexDamaged(RegionseekError):
    """A stored file is missing or does not match its checksum."""
