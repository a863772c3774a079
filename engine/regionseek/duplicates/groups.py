"""What `duplicates` finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from regionseek.boxes import Outline
from regionseek.duplicates.contents import Content
from regionseek.duplicates.files import PresentFile
from regionseek.errors import RegionseekError

FIRST = "first"
IDENTICAL = "identical"


@dataclass(frozen=True)
class Member:
    """One file of a group."""

    path: str
    relation: str  # to the group's first
    score: float  # from 0 to 1: how closely its pixels follow the first's, where both show the same
    content_id: str
    width: int
    height: int
    bytes: int
    taken: datetime | None
    modified: datetime | None
    outline: Outline | None = None  # of what it shares with the first; None if that is all of it
    outline_in_first: Outline | None = None
    key: str | None = None  # of an added image
    columns: dict[str, Any] = field(default_factory=dict, hash=False)  # the user's

    @property
    def dated(self) -> str:
        """When it was taken, or else when its file was written."""
        if self.taken:
            return f"taken {self.taken:%Y-%m-%d %H:%M}"
        return f"saved {self.modified:%Y-%m-%d %H:%M}" if self.modified else ""


@dataclass(frozen=True)
class Duplicates:
    groups: list[list[Member]]
    left_out: list[RegionseekError]  # why each file that could not be compared is in no group
    similar: bool = False  # the groups are to review; their members are not safe to delete

    def paths(self) -> list[list[str]]:
        return [[member.path for member in group] for group in self.groups]


def members(content: Content, files: list[PresentFile], relation: str, score: float) -> Iterator[Member]:
    image = content.image
    for position, file in enumerate(files):
        yield Member(
            path=file.path,
            relation=IDENTICAL if position and relation == FIRST else relation,
            score=score,
            content_id=image.content_id,
            width=image.width,
            height=image.height,
            bytes=content.bytes,
            taken=content.taken,
            modified=file.modified,
        )
