"""Every method on both sets."""

from pathlib import Path

from quality_report.markdown import compose, table
from quality_report.photo_sets import NEURAL, SETS, evaluated

METHODS = ("srob", "3rcs", "3rcs-l1", "regions", "scene", *NEURAL)
NOT_KEPT = """These were tried for `regions` and not kept, because on Wang they gave no gain beyond noise or lowered
    precision: softer colour bins; 8-4-4 and 12-4-3 colour bins; LBP at half scale or with a threshold; colour LBP; LBP
    joint with contrast; border/interior colour; and weighting blocks by their share of the object. The shape descriptor
    that was kept, pairs of edge codes plus a 3x3 gradient layout, beat edge-orientation pyramids on Wang and helps
    caltech101."""


def section(work: Path) -> str:
    blocks = ["## All methods", "Every image is a query: `regionseek evaluate --method NAME [--exclude-self]`."]
    header = ["method", "P@5", "P@10", "P@15", "P@20", "weighted precision", "mAP", "P@20, query left out"]
    for title, name in SETS.items():
        rows = []
        for method in METHODS:
            counted, left_out = evaluated(work, name, method).overall, evaluated(work, name, method, True).overall
            precisions = (counted.precision[k] for k in (5, 10, 15, 20))
            figures = *precisions, counted.weighted_precision, counted.map, left_out.precision[20]
            rows.append([f"`{method}`", *figures])
        result = evaluated(work, name, METHODS[0])
        blocks += [f"{title}, {len(result.paths):,} images in {len(result.per_class)} classes:", table(header, rows)]
    if not NEURAL:
        blocks.append("`neural` is missing from this page because its extra was not installed.")
    return compose(*blocks, NOT_KEPT)
