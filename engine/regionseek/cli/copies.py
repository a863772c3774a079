"""The duplicates command."""

from typing import Annotated

from typer import Option

from regionseek.cli import options as shared
from regionseek.cli.console import count, note, say, say_json


def duplicates(
    index: shared.IndexFolders = None,
    under: Annotated[list[str] | None, Option(metavar="FOLDER", help="Only copies in this folder; repeatable.")] = None,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
) -> None:
    """List groups of identical, resized and recompressed copies, the best copy first. Nothing is deleted."""
    opened = shared.open_index(index)
    groups = opened.duplicates(under)
    if as_json:
        say_json(groups)
    else:
        for position, (best, *others) in enumerate(groups):
            if position:
                say()
            say(best)
            for path in others:
                say(f"  {path}")
    spare = count(sum(map(len, groups)) - len(groups), "further copy", "further copies")
    found = f"{count(len(groups), 'group')} with {spare}" if groups else "No copies"
    note(f"{found} in {', '.join(map(str, opened.paths))}", quiet)
