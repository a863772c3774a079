"""The steps of `duplicates`: check the options, find the groups, keep those that are asked for, and write them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict

from regionseek.catalog.corpus import Corpus
from regionseek.duplicates.contents import load_contents
from regionseek.duplicates.copies import find_copies
from regionseek.duplicates.groups import Duplicates, Member
from regionseek.duplicates.working import Progress, Work
from regionseek.duplicates.writing import SUFFIXES, write_groups
from regionseek.errors import InvalidOption
from regionseek.output import checked_output
from regionseek.paths import PathLike, contains, path_list
from regionseek.threads import one_blas_thread


class DuplicatesKeywords(TypedDict, total=False):
    """The keywords of `Index.duplicates` and `Index.find_duplicates`."""

    similar: bool  # also edited versions and bursts, which are not safe to delete; needs an index with points
    between: Sequence[PathLike] | None  # two folders; only groups with a member in each are kept
    output: PathLike | None  # also write the groups to this .parquet, .csv, .json or .html file
    progress: Progress | None  # is called, from any thread, with the work done and the work in all


def find_duplicates(
    corpus: Corpus,
    *,
    similar: bool = False,
    between: Sequence[PathLike] | None = None,
    output: PathLike | None = None,
    progress: Progress | None = None,
) -> Duplicates:
    """The groups come in the order of their first paths."""
    for snapshot in corpus.snapshots:
        snapshot.require_no_gaps()
    sides = None if between is None else _sides(corpus, between)
    if output is not None:
        checked_output(output, SUFFIXES)
    if similar:
        corpus.family("points")
    found = _groups(corpus, similar, Work(progress)) if corpus.views else Duplicates([], [], similar)
    groups = [group for group in found.groups if sides is None or _spans(group, sides)]
    if corpus.column_types or any(snapshot.manifest.items for snapshot in corpus.snapshots):
        groups = _with_keys_and_columns(corpus, groups)
    found = replace(found, groups=sorted(groups, key=lambda group: group[0].path))
    if output is not None:
        write_groups(found, output, corpus.column_types)
    return found


@one_blas_thread
def _groups(corpus: Corpus, similar: bool, work: Work) -> Duplicates:
    contents = load_contents(corpus)
    if not similar:
        return find_copies(contents, work)
    from regionseek.duplicates.similar.gathering import STEPS_AN_IMAGE, find_similar

    work.expect(STEPS_AN_IMAGE * len(contents.miniatures))
    return find_similar(contents, find_copies(contents, work), work)


def _with_keys_and_columns(corpus: Corpus, groups: list[list[Member]]) -> list[list[Member]]:
    about: dict[str, dict[str, Any]] = {}
    wanted = [bytes.fromhex(member.content_id) for group in groups for member in group]
    for view in corpus.views:
        for _, file in view.files.files_of(view.segment.column("content_number")[view.segment.rows_among(wanted)]):
            about[os.fsdecode(file.path)] = {"key": file.key, "columns": corpus.columns_of(view, file)}
    return [[replace(member, **about[member.path]) for member in group] for group in groups]


def _sides(corpus: Corpus, between: Sequence[PathLike]) -> list[list[str]]:
    """For each of the two folders, the ways in which an index may spell it."""
    sides = [corpus.places(folder) for folder in path_list(between)]
    if len(sides) != 2:
        raise InvalidOption(f"--between takes two folders, not {len(sides)}")
    if set(sides[0]) & set(sides[1]):
        raise InvalidOption(f"--between names {sides[0][0]} twice; use --under for the groups within one folder")
    return sides


def _spans(group: list[Member], sides: list[list[str]]) -> bool:
    """Where one folder lies in the other, a file counts for the inner one alone."""
    reached = set()
    for member in group:
        depths = [max((len(place) for place in side if contains(place, member.path)), default=0) for side in sides]
        if any(depths):
            reached.add(depths.index(max(depths)))
    return len(reached) == 2
