"""Find the indexed image that a row of a user's table names."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from regionseek.errors import RegionseekError
from regionseek.paths import as_text, resolve


def _comparable(path: str) -> str:
    # macOS stores accents apart from their letters, and spreadsheets join them.
    return unicodedata.normalize("NFC", as_text(os.path.normpath(path)))


class PathFinder:
    """A name is absolute, relative to one of the bases, or the end of a path."""

    def __init__(self, paths: Iterable[str], bases: Sequence[str]) -> None:
        self._bases = bases
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[int, dict[str, list[str]]] = {}  # by how many names an ending has
        for path in dict.fromkeys(paths):
            self._by_path[_comparable(path)].append(path)

    def find_one(self, name: str, place: str) -> str | None:
        """Raises if the name could be several images. `place` says where it was written."""
        matches = self._find(name) or self._find(name.replace("\\", "/"))
        if len(matches) > 1:
            raise RegionseekError(f"{place}: {name} could be {matches[0]} or {matches[1]}; give more of its path")
        return matches[0] if matches else None

    def _find(self, name: str) -> list[str]:
        name = os.path.expanduser(name)
        joined = [os.path.join(base, name) for base in self._bases]
        return (
            self._known(map(_comparable, joined))
            or self._known(self._ending_in(_comparable(name)))
            or self._known(_comparable(resolve(path)) for path in (*joined, name))
        )

    def _known(self, keys: Iterable[str]) -> list[str]:
        return sorted({path for key in keys for path in self._by_path.get(key, ())})

    def _ending_in(self, tail: str) -> list[str]:
        depth = tail.count(os.sep) + 1
        if depth not in self._by_ending:
            self._by_ending[depth] = defaultdict(list)
            for key in self._by_path:
                self._by_ending[depth][os.sep.join(key.split(os.sep)[-depth:])].append(key)
        return self._by_ending[depth].get(tail, [])
