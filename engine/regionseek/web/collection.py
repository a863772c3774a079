"""What the indexes hold, and why an image of theirs cannot be had."""

import os

from regionseek import sources
from regionseek.catalog.columns import ColumnSummary
from regionseek.catalog.images import IndexedImage
from regionseek.errors import ImageUnavailable, InvalidOption
from regionseek.index import Index
from regionseek.overview import Overview
from regionseek.paths import as_text, contains
from regionseek.search.methods import METHODS
from regionseek.store.manifest import ADDED
from regionseek.web import limits, schemas
from regionseek.web.refusals import Refused


def describe(overview: Overview, writable: bool) -> schemas.Collection:
    unavailable = overview.unavailable_methods()
    usable = {name: overview.method(name) for name in METHODS if name not in unavailable}
    methods = {
        name: schemas.Method(
            summary=method.summary,
            in_place={term.label: term.weight for term in method.in_place},
            anywhere={term.label: term.weight for term in method.anywhere},
            uses_blocks=any(term.scope == "blocks" for term in method.in_place),
        )
        for name, method in usable.items()
    }
    return schemas.Collection(
        images=overview.images,
        roots=list(map(as_text, overview.roots)),
        default_method=overview.default_method(),
        default_method_anywhere=overview.default_method(anywhere=True),
        methods=methods,
        unavailable={name: as_text(reason) for name, reason in unavailable.items()},
        limits=schemas.Limits(hits=limits.MAX_HITS, examples=limits.MAX_EXAMPLES, upload_bytes=limits.MAX_UPLOAD_BYTES),
        columns=list(map(_column, overview.columns)),
        writable=writable,
    )


def _column(summary: ColumnSummary) -> schemas.Column:
    values = [{"value": value, "count": count} for value, count in summary.values]
    return schemas.Column.model_validate(vars(summary) | {"values": values})


def look_up(index: Index, content_id: str, status: int = 404) -> IndexedImage:
    try:
        return index.image(content_id)
    except InvalidOption as error:
        raise Refused(status, "no indexed image has that content id", "not_indexed", [content_id]) from error


def explain_unavailable(overview: Overview, error: ImageUnavailable) -> Refused:
    if error.changed:
        return Refused(404, str(error), "file_changed", [error.path])
    if sources.kind_of(error.path) == ADDED:
        return Refused(404, f"the index cannot read {error.path}; run regionseek verify", "file_missing", [error.path])
    if folder := _offline_folder(error.path, overview.root_of(error.path) or error.path):
        advice = "connect it, or run regionseek relocate if it has moved"
        return Refused(404, f"the folder {folder} is offline; {advice}", "folder_offline", [folder])
    reason = f"{error.path} is missing or cannot be read; run regionseek ingest if it is gone"
    return Refused(404, reason, "file_missing", [error.path])


def _offline_folder(path: str, root: str) -> str | None:
    """The highest folder of the root that is gone, or empty as a mount point is without its drive."""
    found, folder = None, os.path.dirname(path)
    while contains(root, folder) and folder != found and _is_gone_or_empty(folder):
        found, folder = folder, os.path.dirname(folder)
    return found


def _is_gone_or_empty(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return not any(entries)
    except NotADirectoryError:  # the image is in an archive
        return False
    except OSError:
        return True
