"""Query expansion (Chum et al., 2007): checked matches show the query in other light and from other sides."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import numpy as np

from regionseek.features.points import coding
from regionseek.features.points.rows import Points, joined
from regionseek.features.points.views import QueryPoints
from regionseek.points import geometry
from regionseek.points.alignment import Alignment
from regionseek.points.verdict import LEAST_EVIDENCE

MOST_VIEWS, POINTS_A_VIEW = 8, 60
KNOWN_SHARE = 0.55  # a match of which more points agree is a copy, and shows nothing new


def expanded(query: QueryPoints, matches: Iterable[tuple[Points, Alignment]]) -> QueryPoints | None:
    """A second query, made of what the best matches show of the first. None if they are all copies."""
    views = (_new_view(image, alignment, query.size) for image, alignment in islice(matches, MOST_VIEWS))
    if not (new_views := [view for view in views if view]):
        return None
    points = joined(new_views)
    return QueryPoints(points, len(points), query.size)


def indirect_evidence(evidence: float) -> float:
    """What agreeing with the second query counts for: always less than a check of the first needs."""
    return LEAST_EVIDENCE * evidence / (LEAST_EVIDENCE + evidence)


def _new_view(image: Points, alignment: Alignment, query_size: complex) -> Points | None:
    """The image's best points on the query, as if they were the query's."""
    back = np.linalg.inv(alignment.transform)
    places = geometry.moved(back, image.place)
    kept = np.flatnonzero(geometry.inside(places, query_size))[:POINTS_A_VIEW]
    if not len(kept) or np.isin(kept, alignment.image_points).mean() > KNOWN_SHARE:
        return None
    points = image.take(kept)
    return replace(
        points,
        place=places[kept].astype(np.complex64),
        frame=geometry.moved_frames(back, points.place, points.frame, alignment.mirrored).astype(np.complex64),
        light=points.light ^ alignment.negative,
        descriptors=coding.mirrored(points.descriptors) if alignment.mirrored else points.descriptors,
    )
