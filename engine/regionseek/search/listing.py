"""From matched contents to the files that are listed, and their one order."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regionseek.catalog.corpus import SegmentView
from regionseek.search.matchers.base import Match
from regionseek.store.file_table import File


class ListedFile(NamedTuple):
    file: File
    content_id: str
    match: Match


def hit_order(distances: np.ndarray, is_query: np.ndarray) -> np.ndarray:
    """For files sorted by path: nearest first; among equal distances the query's own path, then the rest by path."""
    return np.lexsort((~is_query, distances))


def list_files(
    matches: Sequence[Match], views: Sequence[SegmentView], query_path: bytes, count: int | None
) -> list[ListedFile]:
    """The first files that hold the matched contents. A file in several indexes is listed once, at its nearest."""
    by_view: dict[SegmentView, list[Match]] = defaultdict(list)
    for match in matches:
        by_view[match.view].append(match)
    found: dict[tuple[bytes, str], ListedFile] = {}
    for view in sorted(by_view, key=views.index):
        group = by_view[view]
        rows = np.array([match.row for match in group])
        content_ids = view.segment.hex_ids(rows)
        for position, file in view.files.files_of(view.segment.column("content_number")[rows]):
            key, match = (file.path, content_ids[position]), group[position]
            if key not in found or match.distance < found[key].match.distance:
                found[key] = ListedFile(file, content_ids[position], match)
    by_path = [found[key] for key in sorted(found)]
    distances = np.array([listed.match.distance for listed in by_path])
    is_query = np.array([listed.file.path == query_path for listed in by_path], bool)
    return [by_path[position] for position in hit_order(distances, is_query)[:count].tolist()]
