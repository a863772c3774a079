"""Tell by its path that an image is in an archive."""

import os
import re
from typing import NamedTuple

# Compressed tars are recognised so that they can be refused for what they are.
KINDS = {".zip": "zip", ".cbz": "zip", ".parquet": "parquet"} | dict.fromkeys(
    (".tar", ".tgz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst"), "tar"
)
_ENDING = re.compile(f"({'|'.join(map(re.escape, KINDS))})(?={re.escape(os.sep)}|\\Z)", re.IGNORECASE | re.ASCII)


class Inside(NamedTuple):
    kind: str
    archive: str
    name: str  # empty for the archive itself


def has_archive_name(path: str) -> bool:
    return path.lower().endswith(tuple(KINDS))


def split(path: str) -> Inside | None:
    """None unless the archive is there now: a folder may be called photos.zip too."""
    for ending in _ENDING.finditer(path):
        if os.path.isfile(archive := path[: ending.end()]):
            return Inside(KINDS[ending[0].lower()], archive, path[ending.end() + 1 :].replace(os.sep, "/"))
    return None
