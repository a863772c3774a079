"""Which entries of the file table meet a condition. An image without a value meets only `is null`."""

import math
import operator
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa

from regionseek.catalog.conditions import Condition
from regionseek.errors import InvalidOption
from regionseek.parsing import parse_period
from regionseek.store.column_table import Coded
from regionseek.store.column_types import BOOLEAN, DATE, TEXT, TIME, TYPE_NAMES
from regionseek.store.snapshot import Snapshot

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_BOOLEANS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
_ZONE = re.compile(r"(?<=:\d\d)(\.\d+)?(?P<zone>Z|[+-]\d\d(:?\d\d)?)$")


@dataclass(frozen=True)
class AllOf:
    """Equal ones select the same entries, so a snapshot can keep what they selected."""

    conditions: tuple[Condition, ...]

    def __call__(self, snapshot: Snapshot) -> np.ndarray:
        passes, columns = np.ones(snapshot.manifest.next_entry, bool), snapshot.columns
        for condition in self.conditions:
            met = np.full(len(passes), condition.operator == "is null")
            if type_ := columns.types.get(condition.name):  # another of several indexes may be the one to have it
                for part in columns.files:
                    met[part.keys["entry"]] = _met(condition, part.coded(condition.name, type_), type_)
            passes &= met
        return passes


def _met(condition: Condition, column: Coded, type_: pa.DataType) -> np.ndarray:
    if condition.operator.endswith("null"):
        return column.present ^ (condition.operator == "is null")
    if condition.operator in _ORDERS:
        return column.present & _in_order(condition, column.values, type_)
    equal = np.zeros(len(column.values), bool)
    for text in condition.values:
        if type_ == TEXT:
            # A Mac stores é as e and an accent, and keyboards give one character.
            for form in {text, unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)}:
                equal |= column.values == column.codes.get(form, -1)
        elif type_ in (DATE, TIME):
            start, end = _period(text)
            equal |= (column.values >= start) & (column.values < end)
        else:
            equal |= column.values == _scalar(condition, text, type_)
    return column.present & (equal ^ (condition.operator == "not in"))


def _in_order(condition: Condition, values: np.ndarray, type_: pa.DataType) -> np.ndarray:
    [text], sign = condition.values, condition.operator
    if type_ in (TEXT, BOOLEAN):  # as text, 100 would come before 20
        raise InvalidOption(
            f"{sign} compares numbers and dates, and the column {condition.name} holds {TYPE_NAMES[type_]} values; "
            "annotate with values such as 12.5 or 2024-06-30"
        )
    if type_ in (DATE, TIME):  # a year or a day stands for all of it, as in --since and --until
        start, end = _period(text)
        limit = start if sign in ("<", ">=") else end
        return values < limit if sign.startswith("<") else values >= limit
    return _ORDERS[sign](values, _scalar(condition, text, type_))


def _period(text: str) -> tuple[np.datetime64, np.datetime64]:
    """A time with a zone is compared in UTC, as it is kept."""
    if zoned := _ZONE.search(text):
        with suppress(ValueError):
            offset = np.timedelta64(datetime.fromisoformat(text).utcoffset())
            start, end = parse_period(text[: zoned.start("zone")])
            return start - offset, end - offset
    return parse_period(text)


def _scalar(condition: Condition, text: str, type_: pa.DataType) -> float:
    try:
        if type_ == BOOLEAN:
            return _BOOLEANS[text.lower()]
        if math.isfinite(number := float(text)):
            return int(text) if text.lstrip("+-").isdecimal() and abs(number) < 2**63 else number
    except (KeyError, ValueError):
        pass
    example = "true or false" if type_ == BOOLEAN else "a number such as 12.5"
    raise InvalidOption(f"the column {condition.name} is compared with {example}, not {text!r}")
