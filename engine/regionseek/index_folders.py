"""Where an `Index` is kept, and its latest state there. What can be done with it is in index.py."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regionseek.catalog.corpus import Corpus
from regionseek.catalog.filters import Filters
from regionseek.errors import InvalidOption
from regionseek.paths import PathLike, is_url, resolve_all
from regionseek.store.snapshot import Reader, Snapshot


def default_folder() -> str:
    import platformdirs

    return os.environ.get("REGIONSEEK_INDEX") or os.path.join(platformdirs.user_data_dir("regionseek"), "index")


class IndexFolders:
    def __init__(self, path: PathLike | Sequence[PathLike] | None = None) -> None:
        folders = resolve_all(default_folder() if path is None or path == [] else path)
        if address := next(filter(is_url, folders), None):
            raise InvalidOption(f"an index is kept in a local folder, not at {address}")
        self.paths = [Path(folder) for folder in folders]
        self._readers = [Reader(folder) for folder in self.paths]

    def __repr__(self) -> str:
        return f"Index({[str(path) for path in self.paths] if len(self.paths) > 1 else str(self.path)!r})"

    def __len__(self) -> int:
        """How many images it holds; 0 before it is made."""
        return sum(reader.snapshot().file_counts.images for reader in self._readers if reader.finds_index())

    def __bool__(self) -> bool:
        """True even when it is empty, so that `index or Index()` never turns to another index."""
        return True

    @property
    def path(self) -> Path:
        if len(self.paths) > 1:
            raise InvalidOption("only searching works on several indexes at once; name one")
        return self.paths[0]

    def _snapshots(self) -> list[Snapshot]:
        return [reader.snapshot() for reader in self._readers]

    @property
    def _reader(self) -> Reader:
        return self._readers[self.paths.index(self.path)]

    def _snapshot(self) -> Snapshot:
        return self._reader.snapshot()

    def _corpus(self, **filters: Any) -> Corpus:
        return Corpus(self._snapshots(), Filters(**filters)).require_images()
