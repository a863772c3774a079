"""Option values, from Python objects or from the text that the command line and the web page send."""

import math
import operator
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from numbers import Real
from typing import NamedTuple

import numpy as np

from regionseek.boxes import Box
from regionseek.errors import InvalidOption
from regionseek.features.grid import ALL_BLOCKS

_UNITS = {"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9}


def _items(text: str) -> list[str]:
    return [item for item in re.split(r"[,;\s]+", text) if item]


def positive_integer(name: str, value: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 1:
        raise InvalidOption(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)


def parse_weights(weights: str | Mapping[str, float] | None) -> dict[str, float]:
    try:
        if isinstance(weights, str):
            pairs = [item.split("=") for item in _items(re.sub(r"\s*=\s*", "=", weights))]
        else:
            pairs = [[label, str(weight)] for label, weight in (weights or {}).items()]
        parsed = {label.lower().replace("colour", "color"): float(weight) for label, weight in pairs}
    except (ValueError, AttributeError):
        raise InvalidOption(f"cannot read the weights {weights}; write them as color=0.1,texture=0.4") from None
    if len(parsed) < len(pairs):
        raise InvalidOption(f"the weights {weights} name a term twice")
    return parsed


def parse_blocks(blocks: str | int | Iterable[int]) -> tuple[int, ...]:
    if isinstance(blocks, str) and blocks.strip().lower() == "all":
        return ALL_BLOCKS
    numbers = _integers([blocks] if isinstance(blocks, int) else blocks)
    if not numbers or not set(numbers) <= set(ALL_BLOCKS):
        raise InvalidOption(f"blocks must be all, or numbers from 1 to 9 such as 2,5,6, not {blocks!r}")
    return tuple(sorted(set(numbers)))


def parse_box(box: str | Iterable[float]) -> Box:
    """A detector's fractional box is rounded at its edges."""
    try:
        x, y, width, height = map(float, _items(box) if isinstance(box, str) else box)
        left, top, right, bottom = round(x), round(y), round(x + width), round(y + height)
    except (ValueError, TypeError, OverflowError):
        raise InvalidOption(f"a box is four numbers X,Y,W,H in pixels, not {box!r}") from None
    if 0 < width < 1 and 0 < height < 1:
        raise InvalidOption(f"the box {box!r} is smaller than a pixel; give it in pixels, not in shares of a side")
    return left, top, right - left, bottom - top


def _integers(value: str | Iterable[int]) -> list[int]:
    try:
        return [int(item) for item in _items(value)] if isinstance(value, str) else list(map(operator.index, value))
    except (ValueError, TypeError):
        return []


def parse_period(value: str | date) -> tuple[np.datetime64, np.datetime64]:
    """The start of a year, month, day or moment, and the start of the next."""
    text = (value.replace(tzinfo=None).isoformat() if isinstance(value, datetime) else str(value)).strip()
    try:
        if re.fullmatch(r"\d{4}(-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?)?)?", text):
            start = np.datetime64(text)
            return start, start + 1
    except ValueError:
        pass
    raise InvalidOption(f"cannot read the date {value}; write it as 2024, 2024-06 or 2024-06-30")


class Size(NamedTuple):
    measure: str  # "sides" (the longer first), "pixels" or "bytes"
    values: tuple[float, ...]


def parse_size(value: str) -> Size:
    text = str(value).lower().replace(" ", "")
    if sides := re.fullmatch(r"(\d+)[x\u00d7*](\d+)", text):
        return Size("sides", tuple(sorted(map(float, sides.groups()), reverse=True)))
    if amount := re.fullmatch(r"(\d+\.?\d*|\.\d+)(mp|[kmg]?b)", text):
        number, unit = float(amount[1]), amount[2]
        return Size("pixels", (number * 1e6,)) if unit == "mp" else Size("bytes", (number * _UNITS[unit],))
    raise InvalidOption(f"cannot read the size {value}; write it as 1920x1080, 2MP or 500KB")


def parse_distance(value: float | None) -> float:
    if value is not None and (not isinstance(value, Real) or math.isnan(value)):
        raise InvalidOption("max-distance must be a number")
    return math.inf if value is None else value


def parse_content_id(text: str) -> bytes:
    if not is_content_id(text.strip()):
        raise InvalidOption(f"a content id is 32 hexadecimal digits, as in the results, not {text}")
    return bytes.fromhex(text)


def is_content_id(text: str) -> bool:
    return re.fullmatch("[0-9a-fA-F]{32}", text) is not None
