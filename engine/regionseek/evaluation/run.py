"""One evaluation, from its options to its files."""

from collections.abc import Sequence

from regionseek.errors import InvalidOption
from regionseek.evaluation.figure import figure_class
from regionseek.evaluation.measuring import measure
from regionseek.evaluation.options import EvaluationOptions
from regionseek.evaluation.report import Evaluation
from regionseek.evaluation.task import Task
from regionseek.evaluation.tuning import split_queries, tune
from regionseek.output import checked_output
from regionseek.paths import resolve
from regionseek.search.searcher import Searcher
from regionseek.store.snapshot import Snapshot


def evaluate(snapshots: Sequence[Snapshot], options: EvaluationOptions) -> Evaluation:
    _check_outputs(options)
    searchers = [Searcher(snapshots, search) for search in options.searches()]
    first = searchers[0]
    if options.tune and len(first.terms) == 1:
        raise InvalidOption(f"{first.method} has one term, so there are no weights to tune; choose another method")
    task = Task(first.corpus, options)
    fitted, held_out = split_queries(task, options.seed) if options.tune else ([], [])
    done, total = 0, len(searchers) * len(task.queries) + len(fitted) + 2 * len(held_out)

    def count_done(queries: int) -> None:
        nonlocal done
        done += queries
        if options.progress:
            options.progress(done, total)

    methods = {searcher.method: measure(task, searcher, task.queries, count_done) for searcher in searchers}
    tuning = tune(task, first, fitted, held_out, count_done) if options.tune else None
    notes, failures = first.notes + task.notes, list(task.failures.values())
    if task.unavailable:
        notes.append(
            f"queries whose files are offline or changed, and that were matched as by --id: {len(task.unavailable):,}"
        )
    evaluation = Evaluation(methods, len(task.gallery.paths), options.exclude_self, tuning, notes, failures)
    if options.output is not None:
        evaluation.to_parquet(options.output)
    if options.plot is not None:
        evaluation.plot(options.plot)
    return evaluation


def _check_outputs(options: EvaluationOptions) -> None:
    """Before the work, which can take long."""
    if options.plot is not None:
        figure_class()
        checked_output(options.plot, (".png",))
    if options.output is not None:
        target = checked_output(options.output, (".parquet",))
        if options.labels is not None and resolve(options.labels) == resolve(target):
            raise InvalidOption(f"{target} holds the labels; choose another name for the output")
