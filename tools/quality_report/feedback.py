"""What one round of relevance feedback gains."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quality_report.markdown import compose, table
from quality_report.photo_sets import NEURAL, photos_of, public_index
from regionseek import Hit, Index

PAGE = 20


def one_round(index: Index, query: Path, method: str) -> tuple[float, float]:
    """The precision of the second page of hits, without and with the first page marked."""

    def of_class(hits: Sequence[Hit]) -> list[Hit]:
        return [hit for hit in hits if Path(hit.path).parent == query.parent]

    plain = index.search(query, 2 * PAGE, method=method)
    seen, liked = plain[:PAGE], of_class(plain[:PAGE])
    refined = index.search(query, 2 * PAGE, method=method, like=liked, unlike=[hit for hit in seen if hit not in liked])
    seen_paths = {hit.path for hit in seen}
    unseen = [hit for hit in refined if hit.path not in seen_paths][:PAGE]
    return len(of_class(plain[PAGE:])) / PAGE, len(of_class(unseen)) / PAGE


def section(work: Path) -> str:
    index, queries = public_index(work, "wang"), photos_of("wang")
    rows = [
        [f"`{method}`", *np.mean([one_round(index, query, method) for query in queries], axis=0)]
        for method in ("regions", *NEURAL)
    ]
    return compose(
        "## Relevance feedback",
        f"""For each of Wang's {len(queries):,} images, the top {PAGE} hits are passed back as `like` or `unlike`
        according to their class. The figures are the precision of the next {PAGE} hits that have not been seen.""",
        table(["method", "without feedback", "after one round"], rows),
    )
