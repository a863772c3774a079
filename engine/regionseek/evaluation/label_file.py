"""The rows of a CSV or Parquet file of labels."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.errors import RegionseekError

DELIMITERS = ",;\t|"
# The first of each is preferred; otherwise only one may be present.
PATH_HEADERS = ("path", "relativepath", "filepath", "imagepath", "file", "filename", "image", "imagename", "photo")
LABEL_HEADERS = ("label", "labels", "class", "classname", "category")
_FILE_NAME = re.compile(r".+\.[a-z][a-z0-9]{1,3}", re.IGNORECASE)


class LabelRow(NamedTuple):
    place: str  # "line 3" or "row 3"
    name: str
    label: str


def read_label_file(path: str) -> list[LabelRow]:
    """Rows with an empty label are left out."""
    try:
        rows = list(_parquet_rows(path) if path.lower().endswith(".parquet") else _csv_rows(path))
    except UnicodeDecodeError:
        raise RegionseekError(f"{path} is not UTF-8 text; save the labels as CSV UTF-8 or as .parquet") from None
    except (OSError, csv.Error, pa.ArrowException) as error:
        raise RegionseekError(f"cannot read the labels {path}: {getattr(error, 'strerror', None) or error}") from error
    labelled = []
    for place, name, text in rows:
        if label := unicodedata.normalize("NFC", " ".join(text.split())):
            if not name.strip():
                raise RegionseekError(f"{path}, {place}: the label {label} has no path; fill it in or delete the row")
            labelled.append(LabelRow(place, name.strip(), label))
    if not labelled:
        raise RegionseekError(f"{path} labels no image; each row needs a path and a label")
    return labelled


def _parquet_rows(path: str) -> Iterator[LabelRow]:
    with open(path, "rb") as file:
        reader = pq.ParquetFile(file)
        header = reader.schema_arrow.names
        columns = _named_columns(header, path)
        if columns is None:
            raise RegionseekError(f"{path} needs the columns path and label, and has {', '.join(header)}")
        table = reader.read([header[column] for column in columns])
    names, labels = (table[header[column]].cast(pa.string()).fill_null("").to_pylist() for column in columns)
    for number, (name, label) in enumerate(zip(names, labels, strict=True), 1):
        yield LabelRow(f"row {number}", name, label)


def _csv_rows(path: str) -> Iterator[LabelRow]:
    text = Path(path).read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise RegionseekError(f"{path} is not UTF-8 text; save the labels as CSV UTF-8 or as .parquet")
    header, (name_column, label_column), records = _table(text, path)
    for line, cells in records:
        if _keys(cells) == _keys(header):
            continue
        if len(cells) > len(header) and any(cell.strip() for cell in cells[len(header) :]):
            raise RegionseekError(
                f"{path}, line {line}: {len(cells)} cells where {len(header)} are expected; "
                "put quotes around a value that holds the separator"
            )
        cells += [""] * len(header)
        if "\n" in cells[label_column].strip():
            raise RegionseekError(f"{path}, line {line}: the label runs over several lines; close its quotes")
        yield LabelRow(f"line {line}", cells[name_column], cells[label_column])


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def _table(text: str, path: str) -> tuple[list[str], tuple[int, int], Iterator[tuple[int, list[str]]]]:
    """The header, its two columns, and the records below it. Whatever stands above is a title."""
    for delimiter in DELIMITERS:
        records = _records(text, delimiter)
        for line, cells in records:
            if columns := _named_columns(cells, f"{path}, line {line}"):
                return cells, columns, records
    for delimiter in DELIMITERS:
        unheaded = list(_records(text, delimiter))
        for position, (_, cells) in enumerate(unheaded):
            if len(cells) == 2 and _FILE_NAME.fullmatch(os.path.basename(cells[0].strip())):
                return ["path", "label"], (0, 1), iter(unheaded[position:])
    raise RegionseekError(f"{path} has no header row that names the columns path and label; add one")


def _keys(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _named_columns(cells: Sequence[str], place: str) -> tuple[int, int] | None:
    keys = _keys(cells)
    paths, labels = (
        [column for column, key in enumerate(keys) if key in (known[:1] if known[0] in keys else known)]
        for known in (PATH_HEADERS, LABEL_HEADERS)
    )
    if not (paths and labels):
        return None
    for columns, meaning in ((paths, "path"), (labels, "label")):
        if len(columns) > 1:
            rivals = " and ".join(cells[column].strip() for column in columns)
            raise RegionseekError(f"{place}: the columns {rivals} could each be the {meaning}; name just one {meaning}")
    return paths[0], labels[0]
