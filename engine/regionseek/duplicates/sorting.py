"""Sort one crowd of look-alikes into groups, each member confirmed against its group's first."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from regionseek.catalog.loading import load_bytes
from regionseek.duplicates.confirming import SAME_PIXELS, Verdict, confirm
from regionseek.duplicates.contents import Content
from regionseek.duplicates.files import PresentFile, holding
from regionseek.duplicates.groups import FIRST, Member, members
from regionseek.duplicates.opened import Opened
from regionseek.duplicates.originals import is_more_original
from regionseek.duplicates.tree import Tree, split
from regionseek.errors import MissingExtra, RegionseekError, UnreadableImage

# Of the pictures in one leaf, the best and so many of the latest are tried.
TRIED_IN_LEAF = 3
CLEARLY_BETTER = 0.7  # as a share of the next best noise
KEPT_OPEN_PIXELS = 30_000_000


@dataclass
class _Group:
    first: int
    copies: dict[int, Verdict] = field(default_factory=dict)
    challengers: list[int] = field(default_factory=list)  # copies that seem more original than the first


class Sorter:
    def __init__(self, contents: Mapping[int, Content], crowd: list[int]) -> None:
        self.left_out: list[RegionseekError] = []
        self._contents = contents
        self._crowd = crowd
        self._files: dict[int, list[PresentFile]] = {}
        self._groups: dict[int, _Group] = {}
        self._tree = Tree()
        self._seen: dict[bytes, tuple[_Group, Verdict]] = {}  # by the digest of the pixels
        self._latest_at: dict[object, int] = {}  # by the time taken
        self._narrowly_parted: set[int] = set()
        fresh: dict[int, bytes] = {}
        self._fresh = fresh
        kept = max(2, KEPT_OPEN_PIXELS // max(contents[rank].area for rank in crowd))

        # A closure that does not hold the sorter, so that the pixels go when it does.
        @lru_cache(kept)
        def open_rank(rank: int) -> Opened:
            return Opened(contents[rank], fresh.pop(rank, b"") or load_bytes(contents[rank].image))

        self._open = open_rank

    def groups(self, advance: Callable[[], None]) -> list[list[Member]]:
        for rank in self._crowd:
            self._take(rank)
            advance()
        found = (self._members(group) for placed in self._groups.values() for group in self._led_by_original(placed))
        return [group for group in found if len(group) > 1]

    def _take(self, rank: int) -> None:
        held = holding(self._contents[rank].image)
        self.left_out += held.unavailable
        if not held.files:
            return
        self._files[rank], self._groups[rank] = held.files, _Group(rank)
        if len(self._crowd) > 1:
            self._fresh[rank] = held.data
            try:
                self._place(rank, self._open(rank))
            except (UnreadableImage, MissingExtra) as error:  # its identical files are still copies of each other
                self.left_out.append(UnreadableImage(f"{held.files[0].path} was not compared: {error}"))

    def _place(self, rank: int, opened: Opened) -> None:
        if opened.content.format != "RAW" and opened.digest in self._seen:
            self._join(rank, opened, *self._seen[opened.digest])
            return
        self._seen[opened.digest] = self._groups[rank], Verdict(SAME_PIXELS, 1.0)
        leaves = self._tree.leaves(opened.layers.pixels)
        rivals = [first for leaf in leaves for first in (leaf.ranks[0:1] + leaf.ranks[-TRIED_IN_LEAF:])]
        # The frames of a still time-lapse share a leaf, but each has its own time.
        if opened.content.taken and opened.content.taken in self._latest_at:
            rivals.append(self._latest_at[opened.content.taken])
        verdicts = {first: confirm(self._open(first), opened) for first in dict.fromkeys(rivals)}
        if passed := {first: verdict for first, verdict in verdicts.items() if verdict.relation}:
            if (first := self._best_fit(passed)) is not None:
                self._join(rank, opened, self._groups[first], passed[first])
            return
        self._latest_at[opened.content.taken] = rank
        if any(verdict.narrow for verdict in verdicts.values()):
            self._narrowly_parted.add(rank)
        for leaf in leaves[:1]:
            if leaf.ranks and (verdict := verdicts[leaf.ranks[0]]).place and not verdict.narrow:
                split(leaf, self._open(leaf.ranks[0]).layers.pixels, rank, opened.layers.pixels, verdict.place)
            else:
                leaf.ranks.append(rank)

    def _best_fit(self, passed: dict[int, Verdict]) -> int | None:
        """A picture that passes as a copy of two distinct ones belongs to neither, unless one fits clearly better."""
        best, *others = sorted(passed, key=lambda first: passed[first].noise)
        if not others or passed[best].noise < CLEARLY_BETTER * passed[others[0]].noise:
            return best
        # One that narrowly failed to be a copy itself is no rival to the picture that it failed with.
        distinct = [first for first in passed if first not in self._narrowly_parted]
        return distinct[0] if len(distinct) == 1 else None

    def _join(self, rank: int, opened: Opened, group: _Group, verdict: Verdict) -> None:
        first = self._open(group.first)
        del self._groups[rank]
        group.copies[rank] = verdict
        self._seen[opened.digest] = group, verdict
        if is_more_original(opened, first):
            group.challengers.append(rank)

    def _led_by_original(self, group: _Group) -> Iterator[_Group]:
        """A new first must itself stand for each member. Those that it cannot stand for leave the group."""
        try:
            best = None
            for rank in group.challengers:
                if best is None or is_more_original(self._open(rank), self._open(best)):
                    best = rank
            if best is None:
                yield group
                return
            original = self._open(best)
            if not (old_first := confirm(original, self._open(group.first))).relation:
                yield group
                return
            others = [rank for rank in group.copies if rank != best]
            if old_first.relation == SAME_PIXELS:
                verdicts = {rank: group.copies[rank] for rank in others}
            else:
                verdicts = {rank: confirm(original, self._open(rank)) for rank in others}
        except (UnreadableImage, MissingExtra) as error:  # a file has changed in the meantime
            self.left_out.append(error)
            return
        yield _Group(best, {group.first: old_first} | {rank: one for rank, one in verdicts.items() if one.relation})
        yield from (_Group(rank) for rank, verdict in verdicts.items() if not verdict.relation)

    def _members(self, group: _Group) -> list[Member]:
        found = list(members(self._contents[group.first], self._files[group.first], FIRST, 1.0))
        for rank, verdict in sorted(group.copies.items()):
            found += members(self._contents[rank], self._files[rank], verdict.relation or "", verdict.score)
        return found
