"""The evaluate command."""

from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from regionseek.cli import console
from regionseek.cli import options as shared
from regionseek.cli.console import count, note, problem, say, say_table
from regionseek.cli.options import COMPARING, OUTPUT

if TYPE_CHECKING:
    from regionseek.evaluation import Evaluation, Measures, Tuning

TASK = "Queries and labels"


def evaluate(
    index: shared.IndexFolders = None,
    labels: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="CSV or Parquet with the columns path and label; else each image's folder is its label.",
            rich_help_panel=TASK,
        ),
    ] = None,
    queries: Annotated[
        str | None,
        Option(metavar="LIST", help="A file of queries, one a line, or -; else every image.", rich_help_panel=TASK),
    ] = None,
    sample: Annotated[
        int | None, Option(metavar="N", help="Use only N of the queries, drawn at random.", rich_help_panel=TASK)
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the draws of --sample and --tune.", rich_help_panel=TASK)] = 0,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help=f"{', '.join(shared.METHOD_NAMES)}. Name several to see them side by side.",
            autocompletion=lambda: shared.METHOD_NAMES,
            rich_help_panel=COMPARING,
        ),
    ] = None,
    weights: shared.Weights = None,
    tune: Annotated[
        bool,
        Option("--tune", help="Fit weights to half of the queries; judge them on the rest.", rich_help_panel=COMPARING),
    ] = False,
    anywhere: shared.Anywhere = False,
    blocks: shared.Blocks = None,
    alpha: shared.Alpha = None,
    beta: shared.Beta = None,
    tau: shared.Tau = None,
    under: shared.Under = None,
    where: shared.Where = None,
    exclude_self: shared.ExcludeSelf = False,
    output: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="FILE", help="Write each query's figures to .parquet.", rich_help_panel=OUTPUT
        ),
    ] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the curves and classes to .png.", rich_help_panel=OUTPUT)
    ] = None,
    as_json: shared.Json = False,
    quiet: shared.Quiet = False,
) -> None:
    """Measure how well searches find images of the query's class."""
    opened = shared.open_index(index)
    with console.progress_bar("Reading labels", "Ranking", quiet) as progress:
        evaluation = opened.evaluate(
            labels=labels,
            queries=queries,
            sample=sample,
            seed=seed,
            method=method,
            weights=weights,
            tune=tune,
            anywhere=anywhere,
            blocks=blocks,
            alpha=alpha,
            beta=beta,
            tau=tau,
            under=under,
            where=where,
            exclude_self=exclude_self,
            output=output,
            plot=plot,
            progress=progress,
        )
    folders = ", ".join(map(str, opened.paths))
    if not as_json:
        _print_details(evaluation)
    for path in filter(None, (output, plot)):
        note(f"Wrote {path}", quiet)
    for line in evaluation.notes + evaluation.failures[: console.LISTED_PROBLEMS]:
        problem(line)
    if evaluation.failures:
        problem(f"{count(len(evaluation.failures), 'query', 'queries')} could not be used")
    if as_json:
        console.say_json(evaluation.to_dict(), index=folders)
    else:
        _print_summary(evaluation, folders)
    if evaluation.failures:
        raise Exit(console.IN_PART)


def _print_measures(title: str, rows: dict[str, "Measures"]) -> None:
    cutoffs = next(iter(rows.values())).precision
    lines = [
        [name, f"{row.queries:,}", *_figures(*row.precision.values(), row.weighted_precision, row.map)]
        for name, row in rows.items()
    ]
    _print_table([title, "queries", *(f"P@{k}" for k in cutoffs), "weighted", "mAP"], lines)


def _figures(*values: float) -> list[str]:
    return [f"{value:.3f}" for value in values]


def _print_table(header: list[str], rows: list[list[str]]) -> None:
    say_table(header, rows, left=(-len(header),))


def _print_summary(evaluation: "Evaluation", folders: str) -> None:
    """Last, so that it is still on the screen after a table of hundreds of classes."""
    asked = f"{count(evaluation.queries, 'query', 'queries')} of {count(len(evaluation.per_class), 'class', 'classes')}"
    counted = "left out" if evaluation.exclude_self else "counted"
    say(f"{asked} among {count(evaluation.images, 'image')} in {folders}, the query {counted}")
    _print_measures("method", {name: result.overall for name, result in evaluation.methods.items()})
    if evaluation.tuning:
        _print_tuning(evaluation.tuning, evaluation.method)


def _print_details(evaluation: "Evaluation") -> None:
    from regionseek.evaluation.metrics import CUTOFFS, RECALL_LEVELS

    methods = evaluation.methods
    if len(methods) == 1:
        _print_measures("class", evaluation.per_class)
    else:
        k, results = CUTOFFS[-1], methods.values()
        labels = [label for label in evaluation.per_class if all(label in result.per_class for result in results)]
        rows = [[label, *_figures(*(result.per_class[label].precision[k] for result in results))] for label in labels]
        _print_table([f"P@{k} by class", *methods], rows)
    say()
    curves = [[name, *(f"{value:.2f}" for value in result.overall.curve)] for name, result in methods.items()]
    _print_table(["P at recall", *(f"{level:.1f}" for level in RECALL_LEVELS)], curves)
    say()


def _print_tuning(tuning: "Tuning", method: str) -> None:
    say()
    _print_measures("held out", {"present weights": tuning.before, "tuned weights": tuning.after})
    say()
    fitted = count(tuning.fitted_queries, "query", "queries")
    say(f"Fitted to {fitted}, the weights change the others' weighted precision by {tuning.gain:+.3f}.")
    advice = "To use them" if tuning.gain > 0 else "The present ones do as well, so keep those. Tuned"
    say(f"{advice}: --method {method} --weights {tuning.option}")
