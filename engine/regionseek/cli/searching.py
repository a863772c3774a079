"""The search command."""

import os
import signal
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Exit, Option

from regionseek.cli import console
from regionseek.cli import options as shared
from regionseek.cli.console import count, note, problem, say
from regionseek.cli.options import FILTERS, OUTPUT
from regionseek.paths import printable

if TYPE_CHECKING:
    from regionseek.results import Batch
    from regionseek.search.hits import Answer
    from regionseek.search.inputs import ImageInput

QUERIES = "Queries"
EFFORT = "How it is found"
SHOWN_COLUMNS = 4  # of the user's; --json and --output have them all
COLUMN_WIDTH = 24
_SIZE = "as 1920x1080 (either way up), 2MP or 500KB."


def search(
    queries: Annotated[
        list[str] | None, Argument(metavar="QUERY", help="Images, folders of images, or - for stdin.")
    ] = None,
    k: Annotated[int, Option("-k", metavar="N", help="How many hits for each query.")] = 20,
    index: shared.IndexFolders = None,
    from_list: Annotated[
        str | None,
        Option(
            "--from",
            metavar="LIST",
            help="A file of queries, one a line, or -; or a .csv with the columns path,x,y,w,h.",
            rich_help_panel=QUERIES,
        ),
    ] = None,
    ids: Annotated[
        list[str] | None,
        Option("--id", metavar="CONTENT_ID", help="An indexed image; needs no file.", rich_help_panel=QUERIES),
    ] = None,
    like: Annotated[
        list[str] | None,
        Option(metavar="IMAGE", help="A further example, by path or content id; repeatable.", rich_help_panel=QUERIES),
    ] = None,
    unlike: Annotated[
        list[str] | None, Option(metavar="IMAGE", help="A counter-example; repeatable.", rich_help_panel=QUERIES)
    ] = None,
    text: Annotated[
        list[str] | None,
        Option(
            metavar="WORDS", help="What to find, in words; repeatable. Needs ingest --text.", rich_help_panel=QUERIES
        ),
    ] = None,
    not_text: Annotated[
        list[str] | None, Option(metavar="WORDS", help="What not to find; repeatable.", rich_help_panel=QUERIES)
    ] = None,
    box: shared.Box = None,
    anywhere: shared.Anywhere = False,
    same: shared.Same = False,
    blocks: shared.Blocks = None,
    method: shared.Method = None,
    weights: shared.Weights = None,
    alpha: shared.Alpha = None,
    beta: shared.Beta = None,
    tau: shared.Tau = None,
    under: shared.Under = None,
    where: shared.Where = None,
    exclude_self: shared.ExcludeSelf = False,
    max_distance: Annotated[
        float | None, Option(metavar="D", help="No further than this.", rich_help_panel=FILTERS)
    ] = None,
    good_only: Annotated[
        bool, Option("--good-only", help="Only the hits that probably show the --text.", rich_help_panel=FILTERS)
    ] = False,
    since: Annotated[
        str | None,
        Option(metavar="DATE", help="Taken in or after 2024, 2024-06 or 2024-06-30.", rich_help_panel=FILTERS),
    ] = None,
    until: Annotated[
        str | None, Option(metavar="DATE", help="Taken in or before this.", rich_help_panel=FILTERS)
    ] = None,
    min_size: Annotated[
        str | None, Option(metavar="SIZE", help=f"At least this, {_SIZE}", rich_help_panel=FILTERS)
    ] = None,
    max_size: Annotated[str | None, Option(metavar="SIZE", help="At most this.", rich_help_panel=FILTERS)] = None,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Score every image; the same answer, slower.", rich_help_panel=EFFORT)
    ] = False,
    candidates: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Score only the N images that FAISS puts nearest; may miss results.",
            rich_help_panel=EFFORT,
        ),
    ] = None,
    stats: Annotated[
        bool, Option("--stats", help="Report the work and time of each stage.", rich_help_panel=EFFORT)
    ] = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Write .parquet, .csv, .json or .html.", rich_help_panel=OUTPUT),
    ] = None,
    paths: Annotated[bool, Option("--paths", help="Print paths alone, one a line.", rich_help_panel=OUTPUT)] = False,
    null: Annotated[bool, Option("-0", help="Print paths alone, ended by NUL.", rich_help_panel=OUTPUT)] = False,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
) -> None:
    """Find the images nearest to each query, to a box on it, or to words."""
    if not (queries or from_list or ids or like or text):
        raise BadParameter("give an image or a folder of images, or use --text, --from or --id")
    if as_json and (paths or null):
        raise BadParameter("--json and --paths both use stdout; choose one")
    if hasattr(signal, "SIGPIPE"):  # end as other tools do when the reader, such as head, has had enough
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    from regionseek.search.query_list import read_queries

    opened = shared.open_index(index)
    sources: list[ImageInput] = [sys.stdin.buffer.read() if query == "-" else query for query in queries or ()]
    batch = opened.search_batch(
        sources + (read_queries(from_list) if from_list else []),
        k,
        id=ids or (),
        like=like or (),
        unlike=unlike or (),
        text=text or (),
        not_text=not_text or (),
        good_only=good_only,
        box=box,
        anywhere=anywhere,
        same=same,
        blocks=blocks,
        method=method,
        weights=weights,
        alpha=alpha,
        beta=beta,
        tau=tau,
        under=under,
        where=where,
        exclude_self=exclude_self,
        max_distance=max_distance,
        since=since,
        until=until,
        min_size=min_size,
        max_size=max_size,
        exhaustive=exhaustive,
        candidates=candidates,
    )
    for line in batch.notes:
        problem(line)
    folders = ", ".join(map(str, opened.paths))
    answers: Iterable[Answer] = batch
    if output and (as_json or paths or null):
        results = batch.collect()
        results.write(output)
        answers = results.answers
    if as_json:
        from regionseek.results.rows import result_row
        from regionseek.tables import json_pieces

        sys.stdout.writelines(
            json_pieces(result_row(hit) for answer in _with_remarks(answers, batch, quiet) for hit in answer.hits)
        )
    elif paths or null:
        _print_paths(_with_remarks(answers, batch, quiet), null)
    elif output:
        if len(batch) == 1:
            results = batch.collect()
            results.write(output)
            _note_remarks(results.answers[0], batch, quiet)
        else:
            with console.progress_bar("Searching", "Searching", quiet) as progress:
                batch.write(output, progress)
        answered = count(batch.answered, "query", "queries")
        note(f"Wrote the hits of {answered} in {folders} to {output}", quiet)
    else:
        for position, answer in enumerate(batch):
            if position:
                say()
            _print_table(answer, batch, folders)
    for failure in batch.failures:
        problem(failure)
    if stats:
        work = batch.stats
        share = work.scored / max(work.images, 1)
        problem(f"images {work.images:,}, nominated {work.nominated:,}, scored {work.scored:,} ({share:.2%})")
        problem(f"FAISS had nominated {work.nominated_hits:,} of the {count(work.hits, 'hit')}")
        problem(", ".join(f"{stage} {seconds * 1000:.1f} ms" for stage, seconds in work.seconds.items()))
    if batch.failures:
        raise Exit(console.IN_PART)


def _with_remarks(answers: Iterable["Answer"], batch: "Batch", quiet: bool) -> Iterator["Answer"]:
    for answer in answers:
        _note_remarks(answer, batch, quiet)
        yield answer


def _note_remarks(answer: "Answer", batch: "Batch", quiet: bool) -> None:
    if answer.fallback and len(batch) == 1:
        note("no relevant object was found in the query, so all blocks are compared", quiet)
    if answer.remark:
        note(f"{answer.name}: {answer.remark}", quiet)
    elif answer.good and answer.good < len(answer.hits):
        note(f"{answer.name}: {_end_of_good(answer)}", quiet)


def _end_of_good(answer: "Answer") -> str:
    return f"the good hits end at rank {answer.good}; --good-only leaves out the rest"


def _print_paths(answers: Iterable["Answer"], null: bool) -> None:
    for hit in (hit for answer in answers for hit in answer.hits):
        # A pipe gets the real bytes, unless a line break in them would pass for a second path.
        raw = null or not (sys.stdout.isatty() or "\n" in hit.path)
        sys.stdout.buffer.write(os.fsencode(hit.path if raw else printable(hit.path)) + (b"\0" if null else b"\n"))
    sys.stdout.flush()


def _print_table(answer: "Answer", batch: "Batch", folders: str) -> None:
    from regionseek.render.explained import compared_text, why_no_hits
    from regionseek.search.hits import shares
    from regionseek.tables import shortened

    compared = compared_text(answer.blocks, answer.fallback, answer.box)
    say(f"{answer.name}: {batch.method}, {compared}, in {folders}")
    if not answer.hits:
        return say(why_no_hits(answer, batch.method))
    terms = list(batch.weights) if len(batch.weights) > 1 else []
    columns = [name for name in batch.column_types if any(hit.columns[name] is not None for hit in answer.hits)]
    columns = columns[:SHOWN_COLUMNS]
    checked = any(hit.matches for hit in answer.hits)
    judged = answer.good is not None
    if answer.good == 0:
        say(f"No match: {answer.remark}. These are only the nearest.")
    header = [
        "rank",
        "distance",
        *terms,
        *["probability"] * judged,
        *["matches"] * checked,
        *(() if answer.blocks else ["box"]),
        *columns,
        "path",
    ]
    rows = [
        [
            str(hit.rank),
            f"{hit.distance:.4f}",
            *(f"{share:.0%}" if hit.distance else "-" for share in shares(hit, batch.weights).values() if terms),
            *[f"{hit.probability or 0:.0%}"] * judged,
            *[str(hit.matches or "-")] * checked,
            *(() if answer.blocks else [",".join(map(str, hit.box or "-"))]),
            *(
                "-" if hit.columns[name] is None else shortened(str(hit.columns[name]), COLUMN_WIDTH)
                for name in columns
            ),
            hit.path,
        ]
        for hit in answer.hits
    ]
    if answer.good and answer.good < len(rows):
        rows.insert(answer.good, ["-"] * (len(header) - 1) + [_end_of_good(answer)])
    console.say_table(header, rows)
    if answer.remark and answer.good != 0:
        problem(answer.remark)
