"""Exact region-based image search. Start with `Index`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regionseek.errors import (
    ImageUnavailable,
    IndexBusy,
    IndexDamaged,
    IndexUnavailable,
    InvalidOption,
    MissingExtra,
    RegionseekError,
    UnreadableImage,
)

if TYPE_CHECKING:
    from regionseek.index import Index
    from regionseek.results import Results
    from regionseek.search.hits import Hit
    from regionseek.search.inputs import Indexed

__version__ = "0.2.0"
__all__ = [
    "Hit",
    "ImageUnavailable",
    "Index",
    "IndexBusy",
    "IndexDamaged",
    "IndexUnavailable",
    "Indexed",
    "InvalidOption",
    "MissingExtra",
    "RegionseekError",
    "Results",
    "UnreadableImage",
]

# Loaded on first use, so that --help and ingest workers start without the search code.
_LAZY = {"Index": "index", "Results": "results", "Hit": "search.hits", "Indexed": "search.inputs"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'regionseek' has no attribute {name!r}")
    return getattr(import_module(f"regionseek.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
