"""Nomination by the FAISS flat indexes."""

from collections.abc import Sequence

import numpy as np

from regionseek.catalog.corpus import SegmentView
from regionseek.features.family import Scope
from regionseek.search.query import Query


def nominate(query: Query, parts: Sequence[SegmentView], count: int, first_rows: int | None = None) -> list[np.ndarray]:
    """For each part, the rows among the `count` nearest to a liked example in any family."""
    scope: Scope = "blocks" if query.anywhere else "whole"
    nominated = [np.zeros(len(part.allowed[:first_rows]), bool) for part in parts]
    for name in dict.fromkeys(term.family for term in query.terms if term.weight):
        for example in (example for example, coefficient in query.examples if coefficient > 0):
            family, vector = query.families[name], example.vectors[name][0]
            found = [part.segment.nominate(family, scope, vector, count, part.allowed[:first_rows]) for part in parts]
            owners = np.repeat(range(len(parts)), [len(rows) for rows, _ in found])
            rows, distances = (np.concatenate(column) for column in zip(*found, strict=True))
            nearest = distances.argsort(kind="stable")[:count]
            for position, flags in enumerate(nominated):
                flags[rows[nearest[owners[nearest] == position]]] = True
    return [np.flatnonzero(flags) for flags in nominated]
