"""An evaluation as a picture."""

import warnings
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from regionseek.errors import MissingExtra
from regionseek.evaluation.measures import MethodResult
from regionseek.evaluation.metrics import CUTOFFS, RECALL_LEVELS
from regionseek.output import FIGURE_MARK, replacing
from regionseek.paths import PathLike, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SHOWN_CLASSES = 30
LONGEST_LABEL = 24
MARKERS = "osD^vPX<>*"


def figure_class() -> type["Figure"]:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise MissingExtra("plot", "Plotting an evaluation") from error
    return Figure


def draw(methods: dict[str, MethodResult], title: str, path: PathLike) -> None:
    figure = figure_class()(figsize=(12, 5.5), dpi=120, layout="constrained")
    curves, classes = figure.subplots(1, 2)
    _draw_curves(curves, methods)
    _draw_classes(classes, methods)
    figure.suptitle(title)
    with replacing(path, (".png",)) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format="png", metadata=FIGURE_MARK)


def _draw_curves(axes: "Axes", methods: dict[str, MethodResult]) -> None:
    for (name, result), marker in zip(methods.items(), cycle(MARKERS)):
        label = f"{name} (mAP {result.overall.map:.3f})"
        axes.plot(RECALL_LEVELS, result.overall.curve, marker=marker, markersize=5, label=label, clip_on=False)
    axes.set(xlabel="recall", ylabel="interpolated precision", xlim=(0, 1), ylim=(0, 1))
    axes.grid(alpha=0.3)
    axes.legend()


def _draw_classes(axes: "Axes", methods: dict[str, MethodResult]) -> None:
    k, first = CUTOFFS[-1], next(iter(methods.values())).per_class
    ranked = sorted(first, key=lambda label: first[label].precision[k])
    spread = np.linspace(0, len(ranked) - 1, min(len(ranked), SHOWN_CLASSES)).round().astype(int)
    shown = [ranked[position] for position in spread]
    for result, marker in zip(methods.values(), cycle(MARKERS)):
        values = [result.per_class[label].precision[k] if label in result.per_class else np.nan for label in shown]
        axes.plot(values, range(len(shown)), marker, markersize=6, alpha=0.85, clip_on=False)
    axes.set_yticks(range(len(shown)), list(map(_shortened, shown)), parse_math=False, usetex=False)
    some = f", {len(shown)} of {len(ranked):,} from best to worst" if len(shown) < len(ranked) else ""
    axes.set(xlabel=f"P@{k} by class{some}", xlim=(0, 1))
    axes.grid(alpha=0.3)


def _shortened(label: str) -> str:
    text = printable(label)
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "\N{HORIZONTAL ELLIPSIS}"
