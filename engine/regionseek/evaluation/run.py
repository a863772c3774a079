"""One evaluation, from its options to its files."""

from collections.abc import Sequence
from itertools import count

from regionseek.errors import InvalidOption
from regionseek.evaluation.figure import figure_class
from regionseek.evaluation.measuring import measure
from regionseek.evaluation.options import EvaluationOptions
from regionseek.evaluation.report import Evaluation
from regionseek.evaluation.trial import Trial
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
    trial = Trial(first.corpus, options)
    fitted, held_out = split_queries(trial, options.seed) if options.tune else ([], [])
    done, total = count(1), len(searchers) * len(trial.queries) + len(fitted) + 2 * len(held_out)

    def advance() -> None:
        if options.progress:
            options.progress(next(done), total)

    methods = {searcher.method: measure(trial, searcher, trial.queries, advance) for searcher in searchers}
    tuning = tune(trial, first, fitted, held_out, advance) if options.tune else None
    notes, failures = first.notes + trial.notes, list(trial.failures.values())
    evaluation = Evaluation(methods, len(trial.gallery.paths), options.exclude_self, tuning, notes, failures)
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
