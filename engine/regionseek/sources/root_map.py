"""Find roots by path, in a time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from regionseek.paths import ancestors
from regionseek.store.manifest import Root


class RootMap:
    """Roots may nest. One path can also have two: a walked one, and one of named files."""

    def __init__(self, roots: Iterable[Root] = ()) -> None:
        self._at: dict[str, list[Root]] = defaultdict(list)
        self._within: dict[str, list[Root]] = defaultdict(list)
        for root in roots:
            self.add(root)

    def add(self, root: Root) -> None:
        self._at[root.path].append(root)
        for folder in ancestors(root.path):
            self._within[folder].append(root)

    def __contains__(self, path: object) -> bool:
        return path in self._at

    def holds(self, path: str) -> bool:
        return any(folder in self._at for folder in ancestors(path))

    def walked_at(self, path: str) -> Root | None:
        return next((root for root in self._at.get(path, ()) if root.walked), None)

    def within(self, folder: str) -> list[Root]:
        """The roots at or below a folder."""
        return self._within.get(folder, [])

    def around(self, path: str, *, walked: bool = True) -> Iterator[Root]:
        """The walked roots that hold a path, or else those of named files; the deepest first."""
        return (root for folder in ancestors(path) for root in self._at.get(folder, ()) if root.walked == walked)

    def owner(self, path: str, *, walked: bool = True) -> Root | None:
        """A file belongs to the deepest root that holds it."""
        return next(self.around(path, walked=walked), None)
