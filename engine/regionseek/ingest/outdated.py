"""Which stored contents an older decoder may have misread. The next ingest checks them against their files."""

import numpy as np

from regionseek.imaging import DECODER_VERSION
from regionseek.imaging.revisions import may_affect
from regionseek.store.segment import Segment
from regionseek.store.snapshot import Snapshot


def outdated_rows(segment: Segment) -> np.ndarray:
    if segment.entry.oldest_decoder >= DECODER_VERSION:
        return np.zeros(segment.rows, bool)
    formats = segment.images(["format"])["format"].combine_chunks().dictionary_encode()
    names = formats.dictionary.to_pylist()
    is_affected = np.array([[may_affect(version, name) for name in names] for version in range(DECODER_VERSION + 1)])
    return is_affected[segment.column("decoder").clip(max=DECODER_VERSION), formats.indices.to_numpy()]


def count_outdated(snapshot: Snapshot) -> int:
    """Among the contents that some file holds."""
    pairs = zip(snapshot.segments, snapshot.view().held_rows, strict=True)
    return sum(int(np.count_nonzero(held & outdated_rows(segment))) for segment, held in pairs)
