"""Tables 2 and 3 of Arifin et al. beside ours."""

from pathlib import Path

import numpy as np

from quality_report.markdown import compose, table
from quality_report.photo_sets import SEED, evaluated, public_index
from regionseek.evaluation import MethodResult

PUBLISHED = {  # P@5, P@10, P@15 and P@20
    "africa": (0.60, 0.80, 0.67, 0.70),
    "beach": (0.40, 0.40, 0.40, 0.45),
    "buildings": (0.80, 0.50, 0.47, 0.45),
    "buses": (1.00, 1.00, 1.00, 1.00),
    "dinosaurs": (1.00, 1.00, 1.00, 1.00),
    "elephants": (1.00, 0.90, 0.80, 0.70),
    "flowers": (1.00, 0.90, 0.87, 0.75),
    "horses": (1.00, 1.00, 1.00, 1.00),
    "mountains": (0.60, 0.70, 0.60, 0.50),
    "food": (1.00, 0.90, 0.80, 0.80),
    "mean": (0.84, 0.81, 0.76, 0.74),
}
PUBLISHED_BY_WEIGHTS = {  # colour, texture and shape: P@20
    (0.40, 0.50, 0.10): 0.73,
    (0.10, 0.40, 0.50): 0.74,
    (0.50, 0.10, 0.40): 0.61,
    (0.10, 0.50, 0.40): 0.73,
    (0.35, 0.35, 0.30): 0.74,
    (0.30, 0.35, 0.35): 0.72,
    (0.35, 0.30, 0.35): 0.72,
}
WITHOUT_SHAPE = (0.10, 0.40, 0.0)
DRAWS = 100_000


def section(work: Path) -> str:
    ours, regions = (evaluated(work, "wang", method) for method in ("srob", "regions"))
    rows = []
    for label, published in PUBLISHED.items():
        measures, better = (result.per_class.get(label, result.overall) for result in (ours, regions))
        pairs = zip(published, (measures.precision[k] for k in (5, 10, 15, 20)), strict=True)
        rows.append([label, *(f"{theirs:.2f} / {mine:.2f}" for theirs, mine in pairs), f"{better.precision[20]:.2f}"])
    return compose(
        "## The SROB paper",
        """Arifin, Sholikhah, Fanny and Navastara, *Region Based Image Retrieval Using Ratio of Proportional
        Overlapping Object* (2016). Each cell is their published Table 2 / our `srob` over all queries of Wang.""",
        table(["class", "P@5", "P@10", "P@15", "P@20", "`regions` P@20"], rows),
        _spread(ours),
        """Their Table 3, and ours from `evaluate --method srob --weights`. The last row shows what the Hu moments
        add.""",
        table(["colour", "texture", "shape", "published P@20", "our P@20"], _weight_rows(work)),
    )


def _spread(result: MethodResult) -> str:
    at_20, labels = result.records["precision"][:, -1], np.array(result.labels)
    random, published = np.random.default_rng(SEED), PUBLISHED["mean"][-1]
    classes = [at_20[labels == label] for label in result.per_class]
    means = np.mean([random.choice(values, DRAWS) for values in classes], axis=0).round(6)
    low, high = np.percentile(means, (2.5, 97.5))
    return f"""The two means measure different things. Every published value is a multiple of 1/k, which points to one
        query a class, and the paper does not say which. Ours, {at_20.mean():.3f} at k = 20, is over all {len(at_20):,}
        queries. Over {DRAWS:,} random draws of one query a class, our P@20 has a standard deviation of
        {means.std():.3f}, 95% of draws lie between {low:.2f} and {high:.2f}, and {np.mean(means >= published):.1%}
        reach the published {published}. The best query of each class gives
        {np.mean([values.max() for values in classes]):.2f}."""


def _weight_rows(work: Path) -> list[list[object]]:
    rows: list[list[object]] = []
    for weights in (*PUBLISHED_BY_WEIGHTS, WITHOUT_SHAPE):
        named = dict(zip(("color", "texture", "shape"), weights, strict=True))
        ours = public_index(work, "wang").evaluate(method="srob", weights=named).precision[20]
        rows.append([*(f"{weight:.2f}" for weight in weights), str(PUBLISHED_BY_WEIGHTS.get(weights, "")), ours])
    return rows
