"""The commands `annotate` and `delete`."""

from typing import Annotated

from typer import Argument, Exit

from regionseek.cli.console import IN_PART, LISTED_PROBLEMS, conclude, count, problem
from regionseek.cli.options import IndexFolder, Json, Quiet, open_index


def annotate(
    table: Annotated[
        str, Argument(metavar="TABLE", help="A .csv or .parquet file with a column path or key, and any others.")
    ],
    index: IndexFolder = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Attach a table's columns to images, to filter by with --where and to have in results."""
    report = open_index(index).annotate(table)
    columns = ", ".join(f"{name} ({type_})" for name, type_ in report.columns.items()) or "no values"
    conclude(f"Annotated {count(report.annotated, 'image')} with {columns}", as_json, quiet, report)
    for note in report.notes:
        problem(f"Note: {note}")
    for row in report.unmatched[:LISTED_PROBLEMS]:
        problem(f"No such image: {row.name or '(no name)'} on {row.place}")
    if len(report.unmatched) > LISTED_PROBLEMS:
        problem(f"{count(len(report.unmatched), 'row')} in all name no image; --json lists them")
    if report.unmatched:
        raise Exit(IN_PART)


def delete(
    keys: Annotated[list[str], Argument(metavar="KEY", help="The keys that the images were added under.")],
    index: IndexFolder = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Delete images that were added by key. The next compact erases their bytes."""
    deleted = open_index(index).delete(*keys)
    conclude(f"Deleted {count(deleted, 'image')}", as_json, quiet, {"deleted": deleted})
    if unknown := len(set(keys)) - deleted:
        problem(f"No image had {count(unknown, 'key')} of those given")
        raise Exit(IN_PART)
