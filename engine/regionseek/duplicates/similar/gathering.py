"""Groups of versions. Every member is checked against its group's first, so no chain joins unlike pictures."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from regionseek.boxes import Outline
from regionseek.duplicates.contents import Content, Contents
from regionseek.duplicates.crowds import connected
from regionseek.duplicates.files import holding
from regionseek.duplicates.groups import FIRST, Duplicates, Member, members
from regionseek.duplicates.legibility import is_page
from regionseek.duplicates.similar.layouts import Layouts
from regionseek.duplicates.similar.nominating import StoredPoints
from regionseek.duplicates.similar.polygons import WHOLE, area, common_part
from regionseek.duplicates.similar.relating import Relation, Shown, relate
from regionseek.duplicates.working import Work
from regionseek.errors import MissingExtra, RegionseekError, UnreadableImage
from regionseek.features.miniature import LUMA_SIDE
from regionseek.threads import run_all

log = logging.getLogger(__name__)

STEPS_AN_IMAGE = 2  # of progress: nominating, and checking
BATCH = 128
# Pictures of one layout are linked already, and their points crowd the same lists. So only some of them ask.
ASKERS_OF_A_LAYOUT = 32
MOST_REFUSALS = 6  # after so many failed checks, a picture is not offered to further groups
PART = 0.6  # a member that shows less than this share of its first
LAYOUT_WEIGHT = 1000
SHARED_CROWD = 1000  # a crowd of so many pictures is worked on by all cores
WAVE = 16


def find_similar(contents: Contents, copies: Duplicates, work: Work) -> Duplicates:
    """Takes in the groups of copies: the first of each stands for the rest."""
    count = len(contents.miniatures)
    stored, layouts = StoredPoints(contents), Layouts(contents.miniatures)
    rank_of = contents.ranks_by_id()
    copies_of = {rank_of[group[0].content_id]: group for group in copies.groups}
    stand_in = np.arange(count)
    for rank, group in copies_of.items():
        stand_in[[rank_of[member.content_id] for member in group]] = rank

    alike = layouts.pairs()
    asks = stand_in == np.arange(count)
    for crowd in connected(alike, np.empty(0, int)):
        asks[crowd[ASKERS_OF_A_LAYOUT:]] = False
    work.advance(count - int(np.count_nonzero(asks)))

    def nominate(ranks: np.ndarray) -> np.ndarray:
        nominations = stored.nominate(ranks)
        work.advance(len(ranks))
        return nominations

    voted = work.map(nominate, np.array_split(np.flatnonzero(asks), 1 + count // BATCH))
    links = np.concatenate([np.column_stack([alike, np.full(len(alike), LAYOUT_WEIGHT)]), *voted])
    pairs = stand_in[links[np.argsort(-links[:, 2], kind="stable"), :2]]
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    crowds = sorted(connected(pairs, np.array(list(copies_of), int)), key=len, reverse=True)
    described = contents.described(rank for crowd in crowds for rank in crowd)
    log.info("checking %d nominations among %d images", len(pairs), len(described))
    work.advance(count - len(described))

    gatherer = _Gatherer(described, pairs, stored, layouts, copies_of, _merits(contents), work)
    groups = [group for found in work.map(gatherer.groups, crowds) for group in found]
    return Duplicates(groups, list({str(error): error for error in copies.left_out + gatherer.left_out}.values()), True)


def _merits(contents: Contents) -> np.ndarray:
    """For each rank, its turn to be a first: the largest, then the dated, then those in colour."""
    in_colour = np.ptp(contents.miniatures[:, LUMA_SIDE**2 :], axis=1) > 1
    return np.argsort(np.lexsort([~in_colour, np.isnat(contents.taken), -contents.width * contents.height]))


class _Gatherer:
    """Crowds share no picture, so threads can gather several at once."""

    def __init__(
        self,
        contents: Mapping[int, Content],
        pairs: np.ndarray,
        stored: StoredPoints,
        layouts: Layouts,
        copies_of: Mapping[int, list[Member]],
        turns: np.ndarray,
        work: Work,
    ) -> None:
        self.left_out: list[RegionseekError] = []
        self._contents = contents
        self._stored = stored
        self._layouts = layouts
        self._copies_of = copies_of
        self._turns = turns
        self._work = work
        self._linked: dict[int, dict[int, None]] = defaultdict(dict)  # the likeliest first
        for one, other in pairs.tolist():
            self._linked[one][other] = self._linked[other][one] = None
        self._taken: set[int] = set()
        self._refusals: Counter[int] = Counter()

    def groups(self, crowd: list[int]) -> list[list[Member]]:
        waiting = deque((rank, True) for rank in sorted(crowd, key=self._turns.__getitem__))
        groups = []
        while waiting:
            rank, may_wait = waiting.popleft()
            if rank in self._taken:
                continue
            first = self._shown(rank)
            try:
                found = self._versions(first, may_wait, parallel=len(crowd) >= SHARED_CROWD)
            except (UnreadableImage, MissingExtra) as error:
                self.left_out.append(error)
                found = {}
            if found is None:
                waiting.append((rank, False))
                continue
            self._taken.add(rank)
            self._work.advance(1 + len(found))
            if found or rank in self._copies_of:
                groups.append(self._members(rank, found))
        return [group for group in groups if len(group) > 1]

    def _shown(self, rank: int) -> Shown:
        return Shown(rank, self._contents[rank], self._stored)

    def _versions(self, first: Shown, may_wait: bool, parallel: bool) -> dict[int, Relation] | None:
        """None if it is a screenshot of a photo, which then has its turn first."""
        found: dict[int, Relation] = {}
        part = None
        for member, relation in self._checked(first, parallel, found):
            if relation and area(relation.in_first) < PART:
                if may_wait and is_page(first.pixels()) and not is_page(member.pixels()):
                    return None
                # Two parts that have nothing in common may be two photos of a collage.
                part = relation.in_first if part is None else part
                if area(common_part(part, relation.in_first)) < 0.1 * min(area(part), area(relation.in_first)):
                    relation = None
            if relation is None:
                self._refusals[member.rank] += 1
            else:
                found[member.rank] = relation
        self._taken.update(found)
        return found

    def _checked(self, first: Shown, parallel: bool, found: Container[int]) -> Iterator[tuple[Shown, Relation | None]]:
        """The pictures that are linked to the first, and in turn to each that the caller has put in `found`."""
        seen, waiting = {first.rank}, deque(self._linked[first.rank])
        while waiting:
            wave: list[Shown] = []
            while waiting and len(wave) < WAVE:
                rank = waiting.popleft()
                if rank not in seen and rank not in self._taken and self._refusals[rank] < MOST_REFUSALS:
                    seen.add(rank)
                    wave.append(self._shown(rank))
            relations = run_all([partial(self._relation, first, member) for member in wave], parallel)
            for member, relation in zip(wave, relations, strict=True):
                yield member, relation
                if member.rank in found:
                    waiting.extend(self._linked[member.rank])
            self._work.advance(0)  # stops here after Ctrl-C

    def _relation(self, first: Shown, member: Shown) -> Relation | None:
        try:
            return relate(first, member, self._layouts)
        except (UnreadableImage, MissingExtra) as error:
            first.pixels()  # raises if the first is the one to blame
            self.left_out.append(error)
            return None

    def _members(self, first: int, found: dict[int, Relation]) -> list[Member]:
        group = self._files(first)
        if not group:  # it has gone since it was compared
            return []
        size = self._contents[first].size
        for rank, relation in sorted(found.items(), key=lambda item: -item[1].score):
            group += (
                replace(
                    file,
                    relation=relation.words,
                    score=relation.score,
                    outline=_outline(relation.in_member, (file.width, file.height)),
                    outline_in_first=_outline(relation.in_first, size),
                )
                for file in self._files(rank)
            )
        return group

    def _files(self, rank: int) -> list[Member]:
        if rank in self._copies_of:
            return list(self._copies_of[rank])
        held = holding(self._contents[rank].image)
        self.left_out += held.unavailable
        return list(members(self._contents[rank], held.files, FIRST, 1.0))


def _outline(corners: np.ndarray, size: tuple[int, int]) -> Outline | None:
    if area(corners) >= WHOLE:
        return None
    return tuple((round(x * size[0]), round(y * size[1])) for x, y in corners.tolist())
