"""The strict list: every member of a group can be deleted, as long as the first stays."""

import logging

from regionseek.duplicates.contents import Contents
from regionseek.duplicates.crowds import crowds
from regionseek.duplicates.groups import Duplicates
from regionseek.duplicates.sorting import Sorter
from regionseek.duplicates.working import Work

log = logging.getLogger(__name__)


def find_copies(contents: Contents, work: Work) -> Duplicates:
    # The largest first, so that no core is left to work through one at the end.
    nominated = sorted(crowds(contents), key=len, reverse=True)
    described = contents.described(rank for crowd in nominated for rank in crowd)
    log.info("confirming %d images in %d crowds of look-alikes", len(described), len(nominated))
    work.expect(len(described))

    def sort(crowd: list[int]) -> Duplicates:
        sorter = Sorter(described, crowd)
        return Duplicates(sorter.groups(work.advance), sorter.left_out)

    parts = work.map(sort, nominated, pixels=lambda crowd: max(described[rank].area for rank in crowd))
    return Duplicates(
        [group for part in parts for group in part.groups], [error for part in parts for error in part.left_out]
    )
