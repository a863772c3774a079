"""Table 1 of Jayanthi and Lakshmi beside ours."""

from pathlib import Path

from quality_report.markdown import compose, table
from quality_report.photo_sets import NEURAL, evaluated

SYSTEMS = ("IRM", "FIRM", "CSP", "F-RFM", "3RCS")
PUBLISHED = {
    "africa": (0.48, 0.47, 0.48, 0.49, 0.66),
    "beach": (0.32, 0.35, 0.34, 0.40, 0.37),
    "buildings": (0.35, 0.35, 0.33, 0.39, 0.48),
    "buses": (0.36, 0.60, 0.52, 0.58, 0.67),
    "dinosaurs": (0.95, 0.95, 0.95, 0.96, 0.98),
    "elephants": (0.38, 0.25, 0.40, 0.50, 0.43),
    "flowers": (0.42, 0.65, 0.60, 0.75, 0.68),
    "horses": (0.72, 0.65, 0.70, 0.80, 0.90),
    "mountains": (0.35, 0.30, 0.36, 0.40, 0.44),
    "food": (0.38, 0.48, 0.46, 0.51, 0.64),
    "mean": (0.471, 0.505, 0.514, 0.578, 0.625),
}
METHODS = ("3rcs", "3rcs-l1", "regions", "scene", *NEURAL)


def section(work: Path) -> str:
    results = [evaluated(work, "wang", method) for method in METHODS]
    rows = []
    for label, published in PUBLISHED.items():
        ours = (result.per_class.get(label, result.overall).weighted_precision for result in results)
        rows.append([label, *(f"{value:.{3 if label == 'mean' else 2}f}" for value in (*published, *ours))])
    return compose(
        "## The 3RCS paper",
        f"""Jayanthi and Lakshmi, *An Enhanced Content Based Image Retrieval Using Three Region Colour Histogram of The
        Image*. Weighted precision over all queries of Wang. The columns {SYSTEMS[0]} to {SYSTEMS[-1]} are as published
        in their Table 1; the others are ours.""",
        table(["class", *SYSTEMS, *(f"`{method}`" for method in METHODS)], rows),
    )
