"""What finds the nearest of millions of regions fast: FAISS over their signs, and a bound from two-bit codes.

It serves any family of regions: a ragged family whose rows have a `box`, as float32 left, top, right and bottom in
shares of the image's sides, and a `vector` of int8 whose size is a multiple of 8.
"""

from regionseek.features.family import VECTOR_FIELD, Feature, RaggedFamily

BOX_FIELD = "box"


def holds_regions(family: Feature) -> bool:
    if not isinstance(family, RaggedFamily) or not {BOX_FIELD, VECTOR_FIELD} <= set(family.row.names or ()):
        return False
    box, vector = family.row[BOX_FIELD], family.row[VECTOR_FIELD]
    return (box.base, box.shape, vector.base, vector.ndim) == ("<f4", (4,), "i1", 1) and vector.itemsize % 8 == 0


def holds_boundable_regions(family: Feature) -> bool:
    """Only these get signs and codes. The others are scanned."""
    return holds_regions(family) and isinstance(family, RaggedFamily) and family.boundable


def dimensions_of(family: RaggedFamily) -> int:
    return family.row[VECTOR_FIELD].shape[0]
