"""`--where`: a small grammar of comparisons on the user's columns. Nothing in it is ever run as code."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa

from regionseek.errors import InvalidOption

_QUOTED = r""""(?:[^"]|"")*"|'(?:[^']|'')*\'"""
_NAME = rf"""\s*(?P<name>{_QUOTED}|[^=!<>"'\s](?:[^=!<>]*?[^=!<>\s])??)"""
_FORMS = (
    rf"{_NAME}\s*(?P<operator>==|!=|<=|>=|=|<|>)(?P<value>.*)",
    rf"{_NAME}\s+(?P<operator>(?:not\s+)?in)\s*\((?P<value>.*)\)\s*",
    rf"{_NAME}\s+(?P<operator>is\s+(?:not\s+)?null)\s*",
)
_LISTED = re.compile(rf"""\s*({_QUOTED}|[^,"'\s][^,]*)\s*(?:,|\Z)""")
# Taken as a text to compare with, `train and price<20` would match nothing and say nothing.
_SECOND_CONDITION = re.compile(r"^[\"'=<>!]|[=<>]|\s(and|or)\s.*\s(in\s*\(|is\s+(not\s+)?null)", re.IGNORECASE)
_OPERATORS = {"=": "in", "==": "in", "!=": "not in"}


@dataclass(frozen=True)
class Condition:
    name: str
    operator: str  # in, not in, <, <=, >, >=, is null or is not null
    values: tuple[str, ...]


@lru_cache(256)
def parse_condition(text: str) -> Condition:
    matches = (re.fullmatch(form, text, re.IGNORECASE | re.DOTALL) for form in _FORMS)
    match = min(filter(None, matches), key=lambda match: len(match["name"]), default=None)
    if match is None:
        raise InvalidOption(
            f"cannot read the condition {text!r}; "
            "write it as split=train, price<20, 'label in (a, b)' or 'label is null'"
        )
    operator = " ".join(match["operator"].lower().split())
    if operator.endswith("null"):
        written = []
    elif operator.endswith("in"):
        written = _LISTED.findall(match["value"]) if not _LISTED.sub("", match["value"]) else []
        written = written or [""]
    else:
        written = [match["value"]]
    values = tuple(_value(value.strip(), text) for value in written)
    return Condition(_unquoted(match["name"]), _OPERATORS.get(operator, operator), values)


def _value(written: str, text: str) -> str:
    if not written:  # an unset shell variable must not come to mean something
        raise InvalidOption(f"the condition {text!r} lacks a value; for images without one, write 'NAME is null'")
    if written.lower() == "null":
        raise InvalidOption(f"in {text!r}, write 'NAME is null' or 'NAME is not null', or put the text in quotes")
    if not re.fullmatch(_QUOTED, written) and _SECOND_CONDITION.search(written):
        raise InvalidOption(
            f"cannot read the value in {text!r}; repeat --where for each condition, or put the value in quotes"
        )
    return _unquoted(written)


def _unquoted(written: str) -> str:
    return written[1:-1].replace(written[0] * 2, written[0]) if re.fullmatch(_QUOTED, written) else written


def require_column(condition: Condition, types: Mapping[str, pa.DataType]) -> None:
    if condition.name in types:
        return
    if not types:
        raise InvalidOption(f"there is no column {condition.name}, nor any other; attach some with regionseek annotate")
    nearest = sorted(
        types, key=lambda name: -difflib.SequenceMatcher(None, name.lower(), condition.name.lower()).ratio()
    )
    more = f" and {len(nearest) - 12} more" if len(nearest) > 12 else ""
    raise InvalidOption(f"there is no column {condition.name}; choose from {', '.join(nearest[:12])}{more}")
