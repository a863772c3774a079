"""Groups as a table with a row a file, or as an HTML sheet that shows each group side by side."""

import operator
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import pyarrow as pa

from regionseek.boxes import Outline
from regionseek.duplicates.groups import Duplicates, Member
from regionseek.output import replacing
from regionseek.paths import PathLike, as_text, raw_if_not_text
from regionseek.render import cards
from regionseek.tables import TABLE_WRITERS, Row, with_users
from regionseek.threads import map_in_order

SUFFIXES = (*TABLE_WRITERS, ".html")
THUMBNAIL_SIDE = 320
# A browser chokes on many thousands of pictures. The further members of a group are named, not shown.
MOST_SHOWN = 48
TYPES = {
    "group": pa.int32(),
    "relation": pa.string(),
    "score": pa.float64(),
    "width": pa.int32(),
    "height": pa.int32(),
    "bytes": pa.int64(),
    "taken": pa.timestamp("ms"),
    "modified": pa.timestamp("ms"),
    "path": pa.string(),
    "path_bytes": pa.binary(),
    "content_id": pa.string(),
    "outline": pa.list_(pa.list_(pa.int32())),
    "key": pa.string(),
}


def write_groups(found: Duplicates, path: PathLike, column_types: Mapping[str, pa.DataType]) -> None:
    suffix = Path(path).suffix.lower()
    with replacing(path, SUFFIXES) as file:
        if suffix == ".html":
            cards.write_page(_sheet(found), file)
        else:
            rows = (
                with_users(_row(number, member), member.columns)
                for number, group in enumerate(found.groups, 1)
                for member in group
            )
            TABLE_WRITERS[suffix](rows, pa.schema(with_users(TYPES, column_types)), file)


def _row(number: int, member: Member) -> Row:
    return {
        "group": number,
        "relation": member.relation,
        "score": round(member.score, 4),
        "width": member.width,
        "height": member.height,
        "bytes": member.bytes,
        "taken": member.taken,
        "modified": member.modified,
        "path": as_text(member.path),
        "path_bytes": raw_if_not_text(os.fsencode(member.path)),
        "content_id": member.content_id,
        "outline": member.outline and list(map(list, member.outline)),
        "key": member.key,
    }


def _sheet(found: Duplicates) -> Iterator[str]:
    if found.similar:
        title, advice = "Similar images", "To review: the files of a group differ, and are not safe to delete."
    else:
        title, advice = "Copies", "The first of each group is the one to keep."
    count = len(found.groups)
    yield cards.opening(f"<b>{title}</b><span>{count:,} group{'' if count == 1 else 's'}</span><span>{advice}</span>")
    tasks = (task for number, group in enumerate(found.groups, 1) for task in _section(number, group))
    yield from map_in_order(operator.call, tasks)
    yield "</div>\n"


def _section(number: int, group: list[Member]) -> Iterator[Callable[[], str]]:
    shown, unshown = group[:MOST_SHOWN], group[MOST_SHOWN:]
    yield (
        lambda: (
            f'<section class="rs-answer"><div class="rs-title">Group {number:,} '
            f'<span class="rs-faint">{len(group):,} files</span></div><div class="rs-cards">\n'
        )
    )
    yield partial(_card, shown[0], [member.outline_in_first for member in shown[1:]], "rs-card rs-query")
    yield from (partial(_card, member, [member.outline], "rs-card") for member in shown[1:])
    names = "".join(f"<li>{cards.text(member.path)} ({member.relation})</li>" for member in unshown)
    more = f"<details><summary>{len(unshown):,} more</summary><ul>{names}</ul></details>" if unshown else ""
    yield lambda: f"</div>{more}</section>\n"


def _card(member: Member, outlines: list[Outline | None], classes: str) -> str:
    size = member.width, member.height
    drawn = [outline for outline in dict.fromkeys(outlines) if outline]
    marks = "".join(cards.outline_mark(outline, *size, shaded=len(outlines) == 1) for outline in drawn)
    small = cards.indexed_thumbnail(member.content_id, member.path, THUMBNAIL_SIDE)
    score = "" if "rs-query" in classes else f'<span title="score">{member.score:.3f}</span>'
    return (
        f'<div class="{classes}">{cards.picture(small, size, member.relation, marks)}'
        f'<div class="rs-line"><b>{member.relation}</b>{score}</div>'
        f'<div class="rs-line"><span>{member.width} &times; {member.height}</span>'
        f"<span>{-(-member.bytes // 1000):,} KB</span></div>"
        f'<div class="rs-name">{member.dated}</div>'
        f'<div class="rs-name rs-faint">{cards.text(member.path)}</div>{cards.column_lines(member.columns)}</div>\n'
    )
