"""Why a query selects its blocks, and what makes up its distance to a match. The numbers are the re-ranker's."""

import io
import os
from dataclasses import asdict, dataclass, field, replace
from typing import Any, cast

import numpy as np
from PIL.PngImagePlugin import PngInfo

from regionseek.boxes import Box
from regionseek.errors import InvalidOption, MissingExtra, UnreadableImage
from regionseek.features.family import SLOTS, GridFamily, Scope
from regionseek.features.grid import ALL_BLOCKS, window_box
from regionseek.output import FIGURE_MARK, replacing
from regionseek.parsing import parse_content_id
from regionseek.paths import PathLike
from regionseek.render.explanation_figure import draw
from regionseek.render.findings import Findings, View, query_box
from regionseek.search import distances, inputs
from regionseek.search.hits import Hit
from regionseek.search.inputs import ImageInput, Indexed
from regionseek.search.query import Example
from regionseek.search.searcher import Searcher
from regionseek.store.segment import Segment


@dataclass(frozen=True, kw_only=True)
class Explanation(Findings):
    """The numbers and their picture, which a notebook shows."""

    png: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.png

    def to_dict(self) -> dict[str, Any]:
        """Everything but the picture."""
        return {name: value for name, value in asdict(self).items() if name != "png"}

    def write(self, path: PathLike) -> None:
        """Write the picture to a .png file."""
        with replacing(path, (".png",)) as file:
            file.write(self.png)


@dataclass(frozen=True)
class _OneRow:
    """Stands in for a segment, so that the re-ranker can score an image that is in none."""

    image: Example

    def vectors(self, family: GridFamily, scope: Scope) -> np.ndarray:
        return self.image.vectors[family.name][None, SLOTS[scope]]


def explain(searcher: Searcher, query: ImageInput, match: ImageInput | None, output: PathLike | None) -> Explanation:
    options = searcher.options
    if inputs.as_list(options.like) or inputs.as_list(options.unlike):
        raise InvalidOption("explain compares one query with one match; leave out like and unlike")
    example = searcher.example(query, searcher.box)
    box = query_box(query, searcher.box, options.matches_anywhere)
    findings = Findings(
        query=example.name,
        method=searcher.method,
        weights={term.label: term.weight for term in searcher.terms},
        blocks=example.blocks,
        fallback=example.fallback,
        whole_images=not searcher.uses_blocks,
        box=box,
    )
    query_view, match_view = _view(searcher, query, box), None
    if match is not None:
        stored, match_view = _stored(searcher, match)
        findings = _compare(searcher, findings, example, stored, match_view)
        if findings.match_box:
            match_view = _view(searcher, match, findings.match_box)
    thresholds = options.thresholds if options.blocks is None else None
    text, png = PngInfo(), io.BytesIO()
    for key, value in FIGURE_MARK.items():
        text.add_text(key, value)
    draw(findings, query_view, match_view, thresholds).save(png, "PNG", pnginfo=text, compress_level=3)
    explanation = Explanation(**vars(findings), png=png.getvalue())
    if output is not None:
        explanation.write(output)
    return explanation


def _stored(searcher: Searcher, match: ImageInput) -> tuple[Example, View]:
    """The match's vectors as an index holds them, whichever way the query is matched."""
    describer = replace(searcher.describer, anywhere=False, blocks=ALL_BLOCKS)
    if isinstance(match, Hit | Indexed):
        segment, row, files = searcher.corpus.locate(parse_content_id(match.content_id))
        name = match.path if isinstance(match, Hit) else os.fsdecode(files[0].path)
        return describer.from_row(name, segment, row), _view(searcher, match)
    picture, content_id = inputs.read(match, max_pixels=searcher.corpus.max_pixels)
    view = View(picture.width, picture.height, picture.pixels)
    return describer.from_pixels(inputs.name_of(match), content_id, picture.pixels), view


def _compare(searcher: Searcher, findings: Findings, example: Example, match: Example, view: View) -> Findings:
    segment, rows = cast(Segment, _OneRow(match)), np.zeros(1, np.int64)
    scores = distances.score(searcher.query(example), segment, rows)
    window, by_block = int(scores.windows[0]), {}
    for term in searcher.terms:
        if window < 0 and term.scope == "blocks":
            values = distances.block_distances(example, term, searcher.families[term.family], segment, rows)
            by_block[term.label] = dict(zip(example.blocks, values[:, 0].tolist(), strict=True))
    return replace(
        findings,
        match=match.name,
        distance=float(scores.total[0]),
        distances=dict(zip(findings.weights, scores.terms[:, 0].tolist(), strict=True)),
        block_distances=by_block,
        match_box=window_box(window, view.width, view.height) if window >= 0 else None,
    )


def _view(searcher: Searcher, source: ImageInput, box: Box | None = None) -> View:
    """An indexed image has no pixels if its files are offline, or have changed since its vectors were made."""
    max_pixels = searcher.corpus.max_pixels
    if not isinstance(source, Hit | Indexed):
        picture, _ = inputs.read(source, max_pixels=max_pixels)
        part = inputs.read(source, box, max_pixels)[0].pixels if box else None
        return View(picture.width, picture.height, picture.pixels, part)
    wanted = parse_content_id(source.content_id)
    segment, row, files = searcher.corpus.locate(wanted)
    for path in (os.fsdecode(file.path) for file in files):
        try:
            if inputs.read(path, max_pixels=max_pixels)[1] == wanted:
                return _view(searcher, path, box)
        except (UnreadableImage, MissingExtra):
            continue
    return View(int(segment.column("width")[row]), int(segment.column("height")[row]))
