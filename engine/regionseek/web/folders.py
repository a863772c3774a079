"""The folders that a request may name. Nothing here tells whether a folder exists that holds no indexed image."""

import difflib
import os
import unicodedata
from collections.abc import Sequence

from regionseek.index import Index
from regionseek.overview import Overview
from regionseek.paths import contains, joined
from regionseek.web.refusals import Refused

NEAR_MISSES = 5
LEAST_LIKENESS = 0.75


def resolve_folders(index: Index, names: Sequence[str]) -> list[str] | None:
    """Absolute paths for names that are absolute or relative to a root; None, which is everywhere, for no name."""
    return [_resolve(index, name) for name in names if name] or None


def _resolve(index: Index, name: str) -> str:
    overview = index.overview()
    # Judged as text first, so that no path outside the roots is looked up on disk.
    places = ((root, joined(root, name)) for root in overview.roots)
    folders = sorted({folder for root, folder in places if contains(root, folder) and _holds_images(index, folder)})
    if not folders:
        near_misses = suggest_folders(overview, name, NEAR_MISSES)
        raise Refused(400, "no indexed image is in that folder; check its name", "unknown_folder", near_misses)
    if len(folders) > 1:
        raise Refused(400, "several roots have a folder of that name; give its whole path", "unknown_folder", folders)
    return folders[0]


def _holds_images(index: Index, folder: str) -> bool:
    try:
        return bool(index.sample(1, folder))
    except ValueError:  # an InvalidOption, whose message would tell what is on disk, or a NUL in the name
        return False


def suggest_folders(overview: Overview, text: str, count: int) -> list[str]:
    """Folders whose names hold the text, the shallowest first; or else those with a name that is nearly the text."""
    names = overview.folders
    if len(overview.roots) == 1:
        prefix = os.path.join(overview.roots[0], "")
        names, text = (
            [name.removeprefix(prefix) for name in names if name.startswith(prefix)],
            text.removeprefix(prefix),
        )
    wanted = _folded(text)
    if holding := [name for name in names if wanted in _folded(name)]:
        return sorted(holding, key=lambda name: name.count(os.sep))[:count]
    by_last_part: dict[str, list[str]] = {}
    for name in names:
        by_last_part.setdefault(_folded(os.path.basename(name)), []).append(name)
    close = difflib.get_close_matches(os.path.basename(wanted), by_last_part, count, LEAST_LIKENESS)
    return [name for part in close for name in by_last_part[part]][:count]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().rstrip(os.sep)).casefold()
