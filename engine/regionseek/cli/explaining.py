"""The explain command."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from regionseek.cli import options as shared
from regionseek.cli.console import note, say, say_json, say_table
from regionseek.cli.options import OUTPUT

if TYPE_CHECKING:
    from regionseek.explanation import Explanation


def explain(
    query: Annotated[str, Argument(metavar="QUERY", help="An image, a content id, or - for stdin.")],
    match: Annotated[
        str | None, Argument(metavar="MATCH", help="An image to compare it with, indexed or not, or a content id.")
    ] = None,
    index: shared.IndexFolders = None,
    box: shared.Box = None,
    anywhere: shared.Anywhere = False,
    blocks: shared.Blocks = None,
    method: shared.Method = None,
    weights: shared.Weights = None,
    alpha: shared.Alpha = None,
    beta: shared.Beta = None,
    tau: shared.Tau = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE.png", help="Draw the picture.", rich_help_panel=OUTPUT)
    ] = None,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
) -> None:
    """Show how a query's blocks are selected and, given a match, what makes up their distance."""
    if match == "-":
        raise BadParameter("only the query can come from stdin")
    explanation = shared.open_index(index).explain(
        sys.stdin.buffer.read() if query == "-" else query,
        match,
        output,
        box=box,
        anywhere=anywhere,
        blocks=blocks,
        method=method,
        weights=weights,
        alpha=alpha,
        beta=beta,
        tau=tau,
    )
    if as_json:
        say_json(explanation.to_dict())
    elif not quiet:
        _print_numbers(explanation)
    note(f"Drew the picture to {output}" if output else "Add --output FILE.png to see the picture", quiet)


def _print_numbers(explanation: "Explanation") -> None:
    say(f"{explanation.query}: {explanation.method}, {explanation.compared}")
    if explanation.distance is None:
        return
    place = f", at {','.join(map(str, explanation.match_box))}" if explanation.match_box else ""
    say(f"{explanation.match}: distance {explanation.distance:.4f}{place}")
    blocks = explanation.blocks if explanation.block_distances else ()
    rows = []
    for label, distance in explanation.distances.items():
        by_block = explanation.block_distances.get(label, {})
        cells = [f"{by_block[block]:.4f}" if by_block else "-" for block in blocks]
        rows.append([label, f"{explanation.weights[label]:g}", f"{distance:.4f}", *cells])
    header = ["term", "weight", "distance", *(f"block {block}" for block in blocks)]
    say_table(header, rows, left=(-len(header),))
