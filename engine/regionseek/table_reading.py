"""Named columns of a CSV or Parquet file, as people save them: any separator, letter case or title above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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


class WholeTable(NamedTuple):
    name: str  # for messages
    header: list[str]
    named: dict[str, int]  # the position of each wanted column that it has
    columns: list[pa.ChunkedArray]
    places: list[str]  # of each row
    delimiter: str | None  # of a CSV file, whose cells are all text, as they were written

    @property
    def is_typed(self) -> bool:
        return self.delimiter is None

    def texts(self, meaning: str) -> list[str]:
        if meaning not in self.named:
            return [""] * len(self.places)
        with _naming_errors(self.name):
            return self.columns[self.named[meaning]].cast(pa.string()).fill_null("").to_pylist()


def read_table(path: str, headers: Headers, is_data: Callable[[list[str]], bool] | None = None) -> list[TableRow]:
    """A CSV file with no header is read from the first row that `is_data` accepts, if that is given."""
    with _naming_errors(path):
        return list(_parquet_rows(path, headers) if _is_parquet(path) else _csv_rows(path, headers, is_data))


def read_whole_table(path: str, headers: Headers) -> WholeTable:
    """Every column of a table that has at least one of the wanted ones. Nested columns and bytes come empty."""
    with _naming_errors(path):
        if not _is_parquet(path):
            return _whole_csv(path, headers)
        with open(path, "rb") as file:
            reader = pq.ParquetFile(file)
            schema, rows = reader.schema_arrow, reader.metadata.num_rows
            table = reader.read([field.name for field in schema if not _is_bulky(field.type)])
        for position, field in enumerate(schema):
            if _is_bulky(field.type):  # such as the images themselves
                table = table.add_column(position, field.name, pa.nulls(rows, field.type))
        return whole_table(table, headers, path)


def whole_table(table: pa.Table, headers: Headers, name: str) -> WholeTable:
    header = [cell.strip() for cell in table.column_names]
    plain = ["" if _is_bulky(field.type) else cell for cell, field in zip(header, table.schema, strict=True)]
    if not (named := _any_named(plain, headers, name)):
        raise MissingColumns(f"{name} needs a column {' or '.join(headers)}, and has {', '.join(header)}")
    return WholeTable(name, header, named, table.columns, [f"row {row + 1}" for row in range(len(table))], None)


def _is_parquet(path: str) -> bool:
    return path.lower().endswith(".parquet")


def _is_bulky(type_: pa.DataType) -> bool:
    return pa.types.is_nested(type_) or type_ in (pa.binary(), pa.large_binary())


@contextmanager
def _naming_errors(path: str) -> Iterator[None]:
    try:
        yield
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
    header, columns, records = _below_header(_text(path), path, headers, is_data)
    for line, cells in _full_records(path, header, records):
        for meaning, column in zip(headers, columns, strict=True):
            if meaning != "path" and "\n" in cells[column].strip():  # a file's name may hold anything
                raise RegionseekError(f"{path}, line {line}: the {meaning} runs over several lines; close its quotes")
        yield TableRow(f"line {line}", [cells[column] for column in columns])


def _whole_csv(path: str, headers: Headers) -> WholeTable:
    text, found = _text(path), []
    for delimiter in DELIMITERS:
        for line, cells in _records(text, delimiter):
            if sum(map(bool, _keys(cells))) > 1 and (named := _any_named(cells, headers, f"{path}, line {line}")):
                found.append((line, delimiter, cells, named))
                break
    if not found:
        raise MissingColumns(f"{path} has no header row with a column {' or '.join(headers)} and another; add one")
    header_line, delimiter, header, named = min(found, key=lambda candidate: candidate[0])
    # Any cell may hold several lines here, so only strictness keeps an open quote from swallowing the rows below.
    below = ((line, cells) for line, cells in _records(text, delimiter, strict=True) if line > header_line)
    rows = [(line, cells) for line, cells in _full_records(path, header, below) if "".join(cells).strip()]
    columns = [pa.chunked_array([[cells[column] for _, cells in rows]], pa.string()) for column in range(len(header))]
    names = [" ".join(cell.split()) for cell in header]
    return WholeTable(path, names, named, columns, [f"line {line}" for line, _ in rows], delimiter)


def _text(path: str) -> str:
    text = Path(path).read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise _not_text(path)
    return text


def _records(text: str, delimiter: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"{error} in the row on line {line}; check its quotes") from error


def _full_records(
    path: str, header: list[str], records: Iterator[tuple[int, list[str]]]
) -> Iterator[tuple[int, list[str]]]:
    """Each with at least the header's length. The header may be repeated, as in files that were joined."""
    header_keys = _keys(header)
    for line, cells in records:
        if _keys(cells[:1]) == header_keys[:1] and _keys(cells) == header_keys:
            continue
        if len(cells) > len(header) and any(cell.strip() for cell in cells[len(header) :]):
            raise RegionseekError(
                f"{path}, line {line}: {len(cells)} cells where {len(header)} are expected; "
                "put quotes around a value that holds the separator"
            )
        yield line, cells + [""] * (len(header) - len(cells))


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


def _any_named(cells: Sequence[str], headers: Headers, place: str) -> dict[str, int]:
    found = {meaning: _named_columns(cells, {meaning: known}, place) for meaning, known in headers.items()}
    return {meaning: columns[0] for meaning, columns in found.items() if columns}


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
