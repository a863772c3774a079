"""Tell a CSV column's type from its cells. What could be read in two ways stays text, and is pointed out."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from regionseek.store.column_types import BOOLEAN, DATE, INTEGER, NUMBER, TEXT, TIME

MISSING = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"}  # in a column of text, these are text
_PLAIN_SIGNS = str.maketrans("\u2212\uff0d\uff0e" + "".join(map(chr, range(0xFF10, 0xFF1A))), "--.0123456789")
_WHOLE = r"[+-]?(0|[1-9][0-9]*)"  # 007 is a code, and would not come back as it was written
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}[,.][0-9]{3}")
_NUMBER_OR_DATE = re.compile(r"\W{0,3}\d[\d\s.,'/:-]*(\W{0,2}|[AP]M)|\d+[ -]\w{3,9}[ -]\d+|\w{3,9} \d+, \d{4}")
_DATE_HEADER = re.compile(r"date|(?<![a-z])(day|time|since|until|created|modified|taken|released)(?![a-z])|_(at|on)$")
_SERIAL_DAYS = (20_000, 60_000)  # Excel's numbers for days of 1954 and 2064


class Reading(NamedTuple):
    type: pa.DataType
    pattern: re.Pattern[str]
    convert: Callable[[str], Any]


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def _number(text: str) -> float:
    if re.fullmatch(_WHOLE, text) and abs(int(text)) > 2**53:  # an id, whose last digits a float would lose
        raise ValueError
    return float(text.replace(",", "."))


READINGS = (
    Reading(BOOLEAN, re.compile("true|false", re.IGNORECASE), lambda text: text.lower() == "true"),
    Reading(INTEGER, re.compile(_WHOLE), int),
    Reading(NUMBER, re.compile(rf"({_WHOLE}(\.[0-9]*)?|[+-]?\.[0-9]+)([eE][+-][0-9]{{1,2}})?"), _number),
    Reading(NUMBER, re.compile(rf"{_WHOLE}(,[0-9]+)?"), _number),
    Reading(DATE, re.compile(_DAY), date.fromisoformat),
    Reading(TIME, re.compile(rf"{_DAY}([T ][0-9:.]+(Z|[+-][0-9:]+)?)?"), _time),
)


def as_date(text: str) -> date | None:
    """If it is written as ISO 8601 has it."""
    for reading in READINGS:
        if reading.type in (DATE, TIME) and reading.pattern.fullmatch(text):
            with suppress(ValueError, OverflowError):
                return reading.convert(text)
    return None


def as_text(cells: Sequence[str]) -> pa.Array:
    return pa.array([cell.strip() or None for cell in cells], TEXT)


def typed(cells: Sequence[str], grouping: str) -> pa.Array:
    """`grouping` has the marks that may stand between thousands in this file."""
    distinct = {
        cell: cell.strip().translate(_PLAIN_SIGNS) for cell in set(cells) if cell.strip().lower() not in MISSING
    }
    for reading in READINGS if distinct and not _is_ambiguous(distinct.values(), grouping) else ():
        if all(map(reading.pattern.fullmatch, distinct.values())):
            with suppress(ValueError, OverflowError):
                values = {cell: reading.convert(text) for cell, text in distinct.items()}
                return pa.array(list(map(values.get, cells)), reading.type)
    return as_text(cells)


def _is_ambiguous(texts: Iterable[str], grouping: str) -> bool:
    """1,234 alone does not tell whether its mark is a decimal one."""
    marked = [text for text in texts if any(mark in text for mark in grouping)]
    return bool(marked) and all(map(_THOUSANDS.fullmatch, marked))


def obstacle(cells: Sequence[str]) -> int | None:
    """In a column that stayed text though it mostly looks like numbers or dates, the first cell that made it so."""
    filled = {row: cell.strip() for row, cell in enumerate(cells) if cell.strip().lower() not in MISSING}
    if sum(bool(_NUMBER_OR_DATE.fullmatch(text)) for text in filled.values()) * 2 <= len(filled):
        return None
    odd = (row for row, text in filled.items() if not any(reading.pattern.fullmatch(text) for reading in READINGS))
    marked = (row for row, text in filled.items() if not text.isdecimal())
    return next(chain(odd, marked, filled))


def may_be_serial_dates(name: str, column: pa.Array) -> bool:
    """Excel saves an unformatted date as a count of days. It is not converted: the count starts in 1900 or in 1904."""
    if column.type not in (INTEGER, NUMBER) or not _DATE_HEADER.search(name.lower()):
        return False
    return all(_SERIAL_DAYS[0] <= value <= _SERIAL_DAYS[1] for value in column.drop_null().to_pylist())
