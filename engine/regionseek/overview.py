"""What one or several indexes offer a search: their size, folders and methods."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from weakref import WeakKeyDictionary

from cachetools import cached

from regionseek.catalog.columns import ColumnSummary, column_types, summarise
from regionseek.catalog.corpus import Corpus
from regionseek.catalog.filters import Filters
from regionseek.errors import IndexUnavailable
from regionseek.paths import contains
from regionseek.search.choosing import default_method, method_named
from regionseek.search.methods import METHODS, Method
from regionseek.search.options import SearchOptions
from regionseek.search.searcher import Searcher
from regionseek.store.column_types import TYPE_NAMES
from regionseek.store.snapshot import Snapshot


@dataclass(frozen=True)
class Overview:
    """Of one state of the indexes. What it says of methods it learns by setting a search up, so the two agree."""

    snapshots: Sequence[Snapshot]

    @property
    def images(self) -> int:
        return sum(snapshot.file_counts.images for snapshot in self.snapshots)

    @cached_property
    def roots(self) -> list[str]:
        return sorted({root.path for snapshot in self.snapshots for root in snapshot.manifest.roots})

    @cached_property
    def folders(self) -> list[str]:
        """The roots, and the folders in them that hold an indexed file at any depth."""
        return sorted({folder for snapshot in self.snapshots for folder in _folders(snapshot)})

    @property
    def column_types(self) -> dict[str, str]:
        return {name: TYPE_NAMES[type_] for name, type_ in column_types(self.snapshots).items()}

    @cached_property
    def columns(self) -> list[ColumnSummary]:
        """The user's, each with its commonest values or its range."""
        return summarise(self.snapshots)

    def root_of(self, path: str) -> str | None:
        return next((root for root in self.roots if contains(root, path)), None)

    def default_method(self, anywhere: bool = False) -> str:
        if not self.images:
            return default_method(Corpus(self.snapshots, Filters()))[0]
        return Searcher(self.snapshots, SearchOptions(anywhere=anywhere)).method

    def method(self, name: str) -> Method:
        """With the terms that it has on these indexes."""
        return method_named(Corpus(self.snapshots, Filters()), name)

    def unavailable_methods(self) -> dict[str, str]:
        """By method, what the indexes lack for it and the command that adds that."""
        reasons = {}
        for name, method in METHODS.items():
            try:
                Searcher(self.snapshots, SearchOptions(method=name, anywhere=not method.in_place))
            except IndexUnavailable as error:
                reasons[name] = str(error)
        return reasons


@cached(WeakKeyDictionary(), key=lambda snapshot: snapshot, lock=Lock())
def _folders(snapshot: Snapshot) -> set[str]:
    folders = {root.path for root in snapshot.manifest.roots}
    paths = snapshot.files.load(["root", "path"])["absolute"].to_pylist()
    for folder in map(os.fsdecode, set(map(os.path.dirname, paths))):
        while folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    return folders
