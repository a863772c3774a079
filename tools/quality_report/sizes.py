"""What does a larger --neural-size buy?"""

from pathlib import Path

from quality_report.markdown import compose, table
from quality_report.parts import SMALL_SIDE, part_index, part_set, score
from quality_report.photo_sets import NEURAL
from regionseek import Index
from regionseek.models.dinov2 import DINOV2, PATCH

SIZES = (126, DINOV2.default_size, 294)


def _index(work: Path, size: int) -> Index:
    if size == DINOV2.default_size:
        return part_index(work, "scenes", neural=True)
    index = Index(work / f"scenes-{size}.index")
    index.ingest(part_set("scenes").images, neural_size=size)
    return index


def section(work: Path) -> str:
    title = "## What `--neural-size` buys"
    if not NEURAL:
        return compose(title, "This needs the extra `neural`, which was not installed.")
    scores = {size: score(_index(work, size), part_set("scenes"), "objects") for size in SIZES}
    return compose(
        title,
        """`--method objects` on scenes, as mAP / boxes. The model's time grows a little faster than the number of
        patches. The index's size and the scan do not grow at all.""",
        table(
            ["`--neural-size`", "patches", "all things", f"things under {SMALL_SIDE} pixels a side"],
            [[str(size), str((size // PATCH) ** 2), *both] for size, both in scores.items()],
        ),
    )
