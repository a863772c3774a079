"""Named columns of a CSV or Parquet file, as people save them: any separator, letter case or title above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from regionseek.errors import RegionseekError

DELIMITERS = ",;\t|"
PATH_HEADERS = ("path", "relativepath", "filepath", "imagepath", "file", "filename", "image", "imagename", "photo")

# For each meaning, the headers that a column may have. The first is preferred; otherwise only one may be present.
Headers = Mapping[str, Sequence[str]]


class TableRow(NamedTuple):
    place: str  # "line 3" or "row 3"
    cells: list[str]  # in the order of the headers asked for


class MissingColumns(RegionseekError):
    """The table is readable, but no header row names the wanted columns."""


def read_table(path: str, headers: Headers, is_data: Callable[[list[str]], bool] | None = None) -> list[TableRow]:
    """A CSV file with no header is read from the first row that `is_data` accepts, if that is given."""
    try:
        return list(
            _parquet_rows(path, headers) if path.lower().endswith(".parquet") else _csv_rows(path, headers, is_data)
        )
    except UnicodeDecodeError:
        raise _not_text(path) from None
    except (OSError, csv.Error, pa.ArrowException) as error:
        raise RegionseekError(f"cannot read the table {path}: {getattr(error, 'strerror', None) or error}") from error


def _not_text(path: str) -> RegionseekError:
    return RegionseekError(f"{path} is not UTF-8 text; save the table as CSV UTF-8")


def _parquet_rows(path: str, headers: Headers) -> Iterator[TableRow]:
    with open(path, "rb") as file:
        reader = pq.ParquetFile(file)
        names = reader.schema_arrow.names
        columns = _named_columns(names, headers, path)
        if columns is None:
            raise MissingColumns(f"{path} needs the columns {' and '.join(headers)}, and has {', '.join(names)}")
        table = reader.read([names[column] for column in columns])
    texts = (table[names[column]].cast(pa.string()).fill_null("").to_pylist() for column in columns)
    for number, cells in enumerate(zip(*texts, strict=True), 1):
        yield TableRow(f"row {number}", list(cells))


def _csv_rows(path: str, headers: Headers, is_data: Callable[[list[str]], bool] | None) -> Iterator[TableRow]:
    text = Path(path).read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise _not_text(path)
    header, columns, records = _below_header(text, path, headers, is_data)
    for line, cells in records:
        if _keys(cells) == _keys(header):
            continue
        if len(cells) > len(header) and any(cell.strip() for cell in cells[len(header) :]):
            raise RegionseekError(
                f"{path}, line {line}: {len(cells)} cells where {len(header)} are expected; "
                "put quotes around a value that holds the separator"
            )
        cells += [""] * len(header)
        for meaning, column in zip(headers, columns, strict=True):
            if meaning != "path" and "\n" in cells[column].strip():  # a file's name may hold anything
                raise RegionseekError(f"{path}, line {line}: the {meaning} runs over several lines; close its quotes")
        yield TableRow(f"line {line}", [cells[column] for column in columns])


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1
    for cells in reader:
        yield line, cells
        line = reader.line_num + 1


def _below_header(
    text: str, path: str, headers: Headers, is_data: Callable[[list[str]], bool] | None
) -> tuple[list[str], Sequence[int], Iterator[tuple[int, list[str]]]]:
    """The header, its wanted columns, and the records below it. Whatever stands above is a title."""
    for delimiter in DELIMITERS:
        records = _records(text, delimiter)
        for line, cells in records:
            if columns := _named_columns(cells, headers, f"{path}, line {line}"):
                return cells, columns, records
    for delimiter in DELIMITERS:
        unheaded = list(_records(text, delimiter))
        for position, (_, cells) in enumerate(unheaded):
            if is_data and len(cells) == len(headers) and is_data(cells):
                return list(headers), range(len(headers)), iter(unheaded[position:])
    raise MissingColumns(f"{path} has no header row that names the columns {' and '.join(headers)}; add one")


def _keys(cells: Sequence[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _named_columns(cells: Sequence[str], headers: Headers, place: str) -> list[int] | None:
    keys = _keys(cells)
    found = {
        meaning: [column for column, key in enumerate(keys) if key in (known[:1] if known[0] in keys else known)]
        for meaning, known in headers.items()
    }
    if not all(found.values()):
        return None
    for meaning, columns in found.items():
        if len(columns) > 1:
            rivals = " and ".join(cells[column].strip() for column in columns)
            raise RegionseekError(f"{place}: the columns {rivals} could each be the {meaning}; name just one {meaning}")
    return [columns[0] for columns in found.values()]
