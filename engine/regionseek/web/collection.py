"""What the indexes hold, and which of their folders a request may name."""

import os

from regionseek.errors import InvalidOption
from regionseek.index import Index
from regionseek.paths import as_text, contains
from regionseek.search.methods import METHODS
from regionseek.web import limits, schemas


class Collection:
    def __init__(self, index: Index) -> None:
        self._index = index
        # A status is of one index.
        self._members = [index] if len(index.paths) == 1 else [Index(path) for path in index.paths]
        self._roots: list[str] = []

    def describe(self) -> schemas.Collection:
        statuses = [member.status() for member in self._members]
        self._roots = sorted({root.path for status in statuses for root in status.roots})
        neural = all(status.default_method == "neural" for status in statuses)
        methods = {
            name: schemas.Method(
                in_place={term.label: term.weight for term in method.in_place},
                anywhere={term.label: term.weight for term in method.anywhere},
                uses_blocks=any(term.scope == "blocks" for term in method.in_place),
            )
            for name, method in METHODS.items()
            if neural or name != "neural"
        }
        return schemas.Collection(
            images=sum(status.images for status in statuses),
            roots=list(map(as_text, self._roots)),
            default_method="neural" if neural else "regions",
            methods=methods,
            limits=schemas.Limits(
                hits=limits.MAX_HITS, examples=limits.MAX_EXAMPLES, upload_bytes=limits.MAX_UPLOAD_BYTES
            ),
        )

    def folder(self, text: str | None) -> str | None:
        """The indexed folder that a request names. The refusal is the same whether or not such a folder exists."""
        if not text:
            return None
        if not (folders := self._folders_named(text)):
            self.describe()  # an ingest may have added a root
            folders = self._folders_named(text)
        if not folders:
            raise InvalidOption("no indexed image is in that folder; check its name")
        if len(folders) > 1:
            raise InvalidOption("several roots have a folder of that name; give its whole path")
        return folders.pop()

    def _folders_named(self, text: str) -> set[str]:
        # Judged as text first, so that no path outside the roots is looked up on disk.
        places = ((root, os.path.normpath(os.path.join(root, text))) for root in self._roots)
        return {folder for root, folder in places if contains(root, folder) and self._holds_images(folder)}

    def _holds_images(self, folder: str) -> bool:
        try:
            return bool(self._index.sample(1, folder))
        except ValueError:  # an InvalidOption, whose message would tell what is on disk, or a NUL in the name
            return False
