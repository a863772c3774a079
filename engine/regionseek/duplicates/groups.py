"""From pairs of copies to groups of files."""

import os
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from regionseek.catalog.corpus import Corpus
from regionseek.duplicates.contents import Contents, load_contents
from regionseek.duplicates.likeness import RADIUS, are_copies
from regionseek.duplicates.neighbours import near_pairs


def find_duplicates(corpus: Corpus) -> list[list[str]]:
    """Groups of paths, each with its best copy first, in the order of those paths."""
    if not corpus.views:
        return []
    contents = load_contents(corpus)
    pairs = near_pairs(contents.miniatures, RADIUS)
    groups = list(_around_best_copies(contents, pairs[are_copies(contents, pairs)]))
    grouped = np.zeros(len(contents.miniatures), bool)
    grouped[[rank for group in groups for rank in group]] = True
    repeated = contents.file_counts > 1
    groups += [[rank] for rank in np.flatnonzero(repeated & ~grouped).tolist()]
    paths = contents.paths(grouped | repeated)
    files = (_best_first([paths[rank] for rank in group]) for group in groups)
    return sorted(group for group in files if len(group) > 1)


def _around_best_copies(contents: Contents, pairs: np.ndarray) -> Iterator[list[int]]:
    """Every member must be a copy of its group's best, so small steps cannot chain unlike images together."""
    linked: dict[int, set[int]] = defaultdict(set)
    for later, earlier in pairs.tolist():
        linked[later].add(earlier)
        linked[earlier].add(later)
    free = set(linked)
    for best in sorted(linked):
        if best not in free:
            continue
        joined = linked[best] & free
        group = {best} | joined
        while reached := [rank for rank in set().union(*map(linked.__getitem__, joined)) - group if rank in free]:
            verdicts = are_copies(contents, np.array([(rank, best) for rank in reached]))
            joined = {rank for rank, is_copy in zip(reached, verdicts, strict=True) if is_copy}
            group |= joined
        free -= group
        if len(group) > 1:
            yield sorted(group)


def _best_first(paths_by_content: list[set[str]]) -> list[str]:
    """A link is never the copy to keep: it breaks when the others go."""
    paths = dict.fromkeys(path for paths in paths_by_content for path in sorted(paths))
    return sorted(paths, key=os.path.islink)
