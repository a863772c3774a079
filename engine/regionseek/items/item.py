"""What a caller gives to `add`, checked and brought to one form."""

import io
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from PIL import Image

from regionseek import sources
from regionseek.content import content_id
from regionseek.errors import InvalidOption, UnreadableImage
from regionseek.features.recipe import Recipe
from regionseek.imaging import decode
from regionseek.ingest.worker import Described, Failed
from regionseek.paths import PathLike, as_text, resolve
from regionseek.store.column_types import check_name
from regionseek.store.keys import checked_key

LARGEST_ITEM = 2**30  # Parquet holds no value of twice that
ANY_SIDE = 2**31 - 1
_KINDS = (str, bool, int, float, datetime, date)  # a bool is also an int, and a datetime a date

AddedImage = bytes | bytearray | memoryview | BinaryIO | PathLike | Image.Image | np.ndarray
Metadata = Mapping[str, Any]
GivenItem = tuple[str, AddedImage] | tuple[str, AddedImage, Metadata | None]


@dataclass
class Item:
    key: str
    values: dict[str, Any]
    data: bytes = b""
    content_id: bytes = b""
    outcome: Described | Failed | None = None  # None until it is decoded, which a known content need not be
    recipe: Recipe | None = None  # that it was described by


def as_item(given: GivenItem, max_pixels: int) -> Item:
    """A wrong key or value raises InvalidOption. An image that cannot be had is a failed item."""
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise InvalidOption(f"an item is (key, image) or (key, image, metadata), not {given!r:.60}")
    key, image, metadata = (*given, None)[:3]
    item = Item(checked_key(key), _values(metadata))
    try:
        item.data = _as_bytes(image, max_pixels)
        if len(item.data) > LARGEST_ITEM:
            raise UnreadableImage(f"it has {len(item.data):,} bytes, over the limit of {LARGEST_ITEM:,}")
        item.content_id = content_id(item.data)
    except UnreadableImage as error:
        item.data, item.outcome = b"", Failed(str(error))
    return item


def _as_bytes(image: Any, max_pixels: int) -> bytes:
    if isinstance(image, str | os.PathLike):
        path = resolve(image)
        try:
            return sources.read(path)
        except UnreadableImage as error:
            raise UnreadableImage(f"{as_text(path):.200}: {error}") from error
    if isinstance(image, Image.Image | np.ndarray):
        return _as_png(image, max_pixels)
    data = image.read() if hasattr(image, "read") else image
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InvalidOption(f"an image is bytes, a path, a binary file, a PIL image or an array, not {image!r:.60}")
    return bytes(data)


def _as_png(image: Image.Image | np.ndarray, max_pixels: int) -> bytes:
    """This will be the only copy, so transparency and 16-bit grey are kept. All else becomes 8-bit sRGB."""
    pixels = decode(image, side=ANY_SIDE, max_pixels=max_pixels).pixels  # it also refuses what is no image
    if isinstance(image, np.ndarray) and (image.dtype, image.shape[2:]) in ((np.uint8, (4,)), (np.uint16, ())):
        image = Image.fromarray(image)
    if not isinstance(image, Image.Image) or image.mode not in ("RGBA", "LA", "P", "I;16"):
        image = Image.fromarray(pixels)
    image.save(encoded := io.BytesIO(), "PNG", compress_level=1, exif=image.getexif() or None)
    return encoded.getvalue()


def _values(metadata: object) -> dict[str, Any]:
    if metadata is None:
        return {}
    if not hasattr(metadata, "items"):
        raise InvalidOption(f"metadata is a dict of names and values, not {metadata!r:.60}")
    values = {}
    for name, value in metadata.items():
        check_name(name)
        values[name] = _plain(name, value)
    return values


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = value if value.dtype == "datetime64[D]" else value.astype("datetime64[us]")
    if isinstance(value, np.generic):
        value = value.item()
    elif isinstance(value, Decimal):
        value = float(value)
    if value is None or type(value).__name__ == "NAType":  # pandas.NA, told without importing pandas
        return None
    if not isinstance(value, str | int | float | date):
        raise InvalidOption(f"the value of {name} must be text, a number, a boolean or a date, not {value!r:.60}")
    if value != value:  # NaN and NaT, which is how pandas writes what is missing
        return None
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value


def values_table(items: Sequence[Item]) -> pa.Table:
    names = dict.fromkeys(name for item in items for name in item.values)
    return pa.table({name: _column(name, [item.values.get(name) for item in items]) for name in names})


def _column(name: str, values: list[Any]) -> pa.Array:
    # Arrow alone would take True for 1.0 beside a float, and cut a time to its day beside a date.
    kinds = {next(kind for kind in _KINDS if isinstance(value, kind)) for value in values if value is not None}
    if kinds == {datetime, date}:
        return pa.array(np.array(values, "datetime64[us]"))
    if len(kinds) > 1 and kinds != {int, float}:
        mixed = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise InvalidOption(f"the column {name} is given {mixed} values; convert them to one type")
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise InvalidOption(f"the column {name} has a value that cannot be kept: {error}") from error
