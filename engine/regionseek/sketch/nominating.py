"""Ask a segment's nominator for candidates."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from regionseek.sketch.encoding import project
from regionseek.sketch.layouts import COLUMN_WIDTH, Field, Layout, Probe, fit_type
from regionseek.sketch.spaces import Space, SpaceName

# What the coded axes leave out of two near images points partly the same way.
REST_AGREEMENT = 0.6


class Nominator:
    def __init__(self, layout: Layout, spaces: Sequence[Space], buffer: pa.Buffer, rows: int) -> None:
        import faiss

        data = np.frombuffer(buffer, np.uint8)
        self._index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(data), data.size))
        self._rows_an_image = spaces[0].slots if layout.row_a_block else 1
        fits = np.dtype([(str(position), fit_type(space)) for position, space in enumerate(spaces)])
        fitted = np.frombuffer(buffer, fits, offset=buffer.size - fits.itemsize)[0]
        self._fields: dict[SpaceName, _FittedField] = {}
        start = 0
        for position, (field, space) in enumerate(zip(layout.fields, spaces, strict=True)):
            self._fields[field.space] = _FittedField(field, space, fitted[position], start)
            start += field.columns * COLUMN_WIDTH * space.slots // self._rows_an_image
        if (self._index.d, self._index.ntotal) != (start, rows * self._rows_an_image):
            raise RuntimeError("the index does not have the size of its segment")

    def nearest(self, probes: Iterable[Probe], allowed: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The nearest `count` or more allowed rows, and estimates of their distances, comparable across segments."""
        import faiss

        query = np.zeros((1, self._index.d), np.float32)
        constant = sum(
            self._fields[probe.space].add(probe, query[0]) for probe in probes if probe.space in self._fields
        )
        parameters = None
        if not allowed.all():
            bitmap = np.packbits(allowed.repeat(self._rows_an_image), bitorder="little")
            parameters = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bitmap))
        # The blocks of one image are often alike, so all of them may come up together.
        wanted = min(count * self._rows_an_image, self._index.ntotal)
        scores, found = self._index.search(query, wanted, params=parameters)
        rows, estimates = found[found >= 0], constant - scores[found >= 0]
        if self._rows_an_image > 1:
            rows, firsts = np.unique(rows // self._rows_an_image, return_index=True)
            estimates = estimates[firsts]
        return rows, estimates


class _FittedField:
    def __init__(self, field: Field, space: Space, fit: np.void, start: int) -> None:
        self._space = space
        self._coded_axes = field.coded_axes
        self._axes = np.array(fit["axes"][:, : field.coded_axes])
        self._mean = fit["axes"] @ fit["centre"][:-1]
        self._spread = float(fit["spread"])
        self._start = start
        # Where each of a slot's query values comes from: a coded axis, the rest's length, a zero, or minus a half.
        rest, zero, minus_half = field.coded_axes + np.arange(3)
        fine = [(axis, zero, minus_half) for axis in range(field.fine_axes)]
        paired = [(axis, axis + 1, minus_half) for axis in range(field.fine_axes, field.coded_axes, 2)]
        self._sources = np.ravel([*fine, *paired, (rest, zero, minus_half)])

    def add(self, probe: Probe, query: np.ndarray) -> float:
        """Add a term to the query, and return the constant that turns minus a score into a distance."""
        values = np.zeros((len(probe.slots), self._coded_axes + 3), np.float32)
        values[:, :-2] = project(self._space.values(probe.vectors) - self._mean, self._axes)
        squared_lengths = float(np.vdot(values, values))
        values[:, -3] *= REST_AGREEMENT
        values[:, -1] = -0.5
        # A distance d is taken for its tangent at the spread s, which is d² / 2s + s / 2.
        weight = probe.weight / self._space.family.scale
        slope = weight / (2 * self._spread * len(probe.slots))
        places = self._start + probe.slots[:, None] * len(self._sources) + np.arange(len(self._sources))
        query[places] += 2 * slope * values[:, self._sources]
        return slope * squared_lengths + weight * self._spread / 2
