"""The duplicates command."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from regionseek.cli import options as shared
from regionseek.cli.console import LISTED_PROBLEMS, byte_size, count, note, problem, progress_bar, say, say_json

if TYPE_CHECKING:
    from regionseek.duplicates import Duplicates, Member


def duplicates(
    index: shared.IndexFolders = None,
    under: Annotated[list[str] | None, Option(metavar="FOLDER", help="Only copies in this folder; repeatable.")] = None,
    where: shared.Where = None,
    similar: Annotated[
        bool,
        Option("--similar", help="Also edited versions and bursts, to review: these are not safe to delete."),
    ] = False,
    between: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="Only groups with a member in each of two folders.")
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write a row a file to .parquet, .csv or .json, or a sheet to .html.",
            rich_help_panel=shared.OUTPUT,
        ),
    ] = None,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
) -> None:
    """List groups of identical, resized and recompressed copies, the one to keep first. Nothing is deleted."""
    opened = shared.open_index(index)
    with progress_bar("Looking for look-alikes", "Comparing", quiet) as progress:
        found = opened.find_duplicates(
            under or None, where=where, similar=similar, between=between, output=output, progress=progress
        )
    if as_json:
        say_json(found.paths())
    elif output is None:
        _list(found.groups)
    for error in found.left_out[:LISTED_PROBLEMS]:
        problem(f"Left out: {error}")
    if len(found.left_out) > LISTED_PROBLEMS:
        problem(f"Left out {count(len(found.left_out), 'file')} in all")
    written = f"; wrote {output}" if output else ""
    note(f"{_summary(found)} in {', '.join(map(str, opened.paths))}{written}", quiet)


def _list(groups: "list[list[Member]]") -> None:
    """Further members are indented. The path comes last and is never cut, so that it can be copied."""
    relation_width = max((len(member.relation) for group in groups for member in group), default=0) + 2
    for number, group in enumerate(groups):
        if number:
            say()
        for position, member in enumerate(group):
            relation, size = ("  " if position else "") + member.relation, f"{member.width}x{member.height}"
            facts = f"{size:>9}  {byte_size(member.bytes):>9}  {member.dated:22}"
            say(f"{relation:{relation_width}}  {facts}  {member.path}")


def _summary(found: "Duplicates") -> str:
    further = [member for group in found.groups for member in group[1:]]
    if not further:
        return "No similar images" if found.similar else "No copies"
    if found.similar:
        return f"{count(len(found.groups), 'group')} of similar images (to review; not safe to delete)"
    copies = count(len(further), "further copy", "further copies")
    return f"{count(len(found.groups), 'group')} with {copies} ({byte_size(sum(member.bytes for member in further))})"
