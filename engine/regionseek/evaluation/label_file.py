"""The rows of a CSV or Parquet file of labels."""

import os
import re
import unicodedata
from contextlib import suppress
from typing import NamedTuple

from regionseek.errors import RegionseekError
from regionseek.table_reading import PATH_HEADERS, MissingColumns, TableRow, read_table

HEADERS: dict[str, tuple[str, ...]] = {
    "path": PATH_HEADERS,
    "label": ("label", "labels", "class", "classname", "category"),
}
_FILE_NAME = re.compile(r".+\.[a-z][a-z0-9]{1,3}", re.IGNORECASE)


class LabelRow(NamedTuple):
    place: str  # "line 3" or "row 3"
    name: str
    label: str


def read_label_file(path: str) -> list[LabelRow]:
    """Rows with an empty label are left out."""
    labelled = []
    for place, (name, text) in _rows(path):
        if label := unicodedata.normalize("NFC", " ".join(text.split())):
            if not name.strip():
                raise RegionseekError(f"{path}, {place}: the label {label} has no path; fill it in or delete the row")
            labelled.append(LabelRow(place, name.strip(), label))
    if not labelled:
        raise RegionseekError(f"{path} labels no image; each row needs a path and a label")
    return labelled


def _rows(path: str) -> list[TableRow]:
    """A column `key` names the images only where none is a path."""
    try:
        return read_table(path, HEADERS, is_data=_starts_with_a_file)
    except MissingColumns:
        with suppress(MissingColumns):
            return read_table(path, HEADERS | {"path": ("key",)})
        raise


def _starts_with_a_file(cells: list[str]) -> bool:
    return bool(_FILE_NAME.fullmatch(os.path.basename(cells[0].strip())))
