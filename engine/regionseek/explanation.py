"""Why a query selects its blocks, and what makes up its distance to a match. The numbers are the re-ranker's."""

import io
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from regionseek.boxes import Box
from regionseek.catalog.corpus import Corpus
from regionseek.errors import InvalidOption, MissingExtra, UnreadableImage
from regionseek.output import FIGURE_MARK, replacing
from regionseek.paths import PathLike
from regionseek.render.explained import ExplainedNumbers, View
from regionseek.render.explanation_figure import draw
from regionseek.search import inputs
from regionseek.search.inputs import ImageInput, unboxed
from regionseek.search.query_image import QueryImage
from regionseek.search.searcher import Searcher


@dataclass(frozen=True, kw_only=True)
class Explanation(ExplainedNumbers):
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


def explain(searcher: Searcher, query: ImageInput, match: ImageInput | None, output: PathLike | None) -> Explanation:
    options, matcher = searcher.options, searcher.matcher
    if inputs.as_list(options.like) or inputs.as_list(options.unlike):
        raise InvalidOption("explain compares one query with one match; leave out like and unlike")
    example = searcher.example(query, searcher.box)
    blocks, fallback = matcher.selected_blocks(example.description)
    numbers = ExplainedNumbers(
        query=example.name,
        method=searcher.method,
        weights=searcher.weights,
        blocks=blocks,
        fallback=fallback,
        whole_images=not searcher.anywhere and all(term.scope == "whole" for term in searcher.terms),
        box=example.box,
    )
    query_view, match_view = _view(searcher.corpus, query, example.box), None
    if match is not None:
        other = QueryImage(searcher.corpus, match)
        pair = matcher.compare(example.description, other)
        numbers = replace(
            numbers,
            match=other.name,
            distance=pair.distance,
            distances=dict(zip(searcher.weights, pair.term_distances, strict=True)),
            block_distances=pair.block_distances,
            regions=list(pair.regions),
            match_box=pair.box,
            outline=pair.outline,
            matches=pair.matches,
            points=list(pair.points),
        )
        match_view = _view(searcher.corpus, match, pair.box)
    thresholds = options.thresholds if options.blocks is None else None
    explanation = Explanation(**vars(numbers), png=_marked_png(draw(numbers, query_view, match_view, thresholds)))
    if output is not None:
        explanation.write(output)
    return explanation


def _view(corpus: Corpus, given: ImageInput, box: Box | None) -> View:
    """An indexed image has no pixels if its files are offline, or have changed since its vectors were made."""
    image = QueryImage(corpus, unboxed(given), box)
    try:
        whole, part = image.picture(whole=True).pixels, image.picture().pixels if box else None
    except (UnreadableImage, MissingExtra):
        if not image.is_indexed:
            raise
        return View(*image.size)
    return View(*image.size, whole, part)


def _marked_png(figure: Image.Image) -> bytes:
    text, png = PngInfo(), io.BytesIO()
    for key, value in FIGURE_MARK.items():
        text.add_text(key, value)
    figure.save(png, "PNG", pnginfo=text, compress_level=3)
    return png.getvalue()
