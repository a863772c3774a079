"""A file of queries: plain paths, or a CSV table that gives each its own box."""

import os
from contextlib import suppress

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.parsing import parse_box
from regionseek.paths import locate, read_list
from regionseek.search.inputs import Boxed, ImageInput
from regionseek.table_reading import PATH_HEADERS, MissingColumns, TableRow, read_table

BOX_HEADERS = (
    {"path": PATH_HEADERS, "x": ("x", "left"), "y": ("y", "top"), "w": ("w", "width"), "h": ("h", "height")},
    {"path": PATH_HEADERS, "box": ("box", "bbox")},
)


def read_queries(source: str) -> list[ImageInput]:
    """In a table with boxes, a row with none stands for its whole image, matched anywhere like the rest."""
    name = os.path.expanduser(source)
    if name.lower().endswith((".csv", ".tsv")):
        for headers in BOX_HEADERS:
            with suppress(MissingColumns):
                rows = [row for row in read_table(name, headers) if any(map(str.strip, row.cells))]
                if not rows:
                    raise RegionseekError(f"the table {name} has no query below its header")
                return [_query(name, row) for row in rows]
    return list(read_list(source))


def _query(table: str, row: TableRow) -> Boxed:
    name, *numbers = row.cells
    if not name.strip():
        raise InvalidOption(f"{table}, {row.place}: the box has no path; fill it in or delete the row")
    # Where each number has its own cell, a comma in it can only be a decimal one.
    box = " ".join(cell.replace(",", ".") for cell in numbers) if len(numbers) > 1 else numbers[0].strip("[]() ")
    try:
        return Boxed(locate(name, os.path.dirname(table)), parse_box(box) if box.strip() else None)
    except InvalidOption as error:
        raise InvalidOption(f"{table}, {row.place}: {error}") from error
