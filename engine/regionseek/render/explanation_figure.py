"""The picture that `explain` draws: bands of captioned panels, and the sum that gives the distance."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from regionseek.features.frame import Frame
from regionseek.features.segmentation import find_edges
from regionseek.features.selection import Thresholds, relevant_objects
from regionseek.paths import printable
from regionseek.render import panels, region_panels
from regionseek.render.explained import TERM_COLORS, ExplainedNumbers, View
from regionseek.render.panels import BLANK, FAINT_INK, INK, SIDE, font
from regionseek.render.point_pairs import draw_pairs

COLUMNS = 4
GAP = 20
MARGIN = 32
WIDTH = COLUMNS * SIDE + (COLUMNS - 1) * GAP
CAPTION_HEIGHT = 56
LINE_HEIGHT = 32
OFFLINE = "the file is offline or has changed"


class Panel(NamedTuple):
    image: Image.Image
    title: str
    detail: str


def draw(numbers: ExplainedNumbers, query: View, match: View | None, thresholds: Thresholds | None) -> Image.Image:
    """`thresholds` is None where the blocks were chosen by hand."""
    bands = [_heading("Query", numbers.query, f"{numbers.method}, {numbers.compared}")]
    by_block = bool(numbers.blocks) and not numbers.whole_images
    shown = _selection(numbers, query, thresholds) if by_block else _whole_and_part(numbers, query, is_query=True)
    if match is None or numbers.match is None:
        return _stacked([*bands, _row(shown)])
    heading = _heading("Match", numbers.match, f"distance {numbers.distance:.4f}")
    if by_block:
        bands += [_row(shown), heading, _row(_block_distances(numbers, match))]
    else:
        bands += [heading, _row(shown + _whole_and_part(numbers, match, is_query=False))]
    if numbers.regions:
        bands.append(_row(_regions(numbers, match)))
    if numbers.points:
        bands.append(_row([_points(numbers, query, match)]))
    return _stacked([*bands, _sum(numbers)])


def _points(numbers: ExplainedNumbers, query: View, match: View) -> Panel:
    picture = draw_pairs(query, numbers.box, match, numbers.points, numbers.outline, WIDTH)
    verdict = "checked: the very same thing" if numbers.outline else "too few, or too little of it, to be the same"
    return Panel(picture, f"Points that agree: {len(numbers.points)}", verdict)


def _regions(numbers: ExplainedNumbers, match: View) -> list[Panel]:
    regions = numbers.regions
    return [
        Panel(
            region_panels.all_regions(match, regions), f"The match's {len(regions)} regions", "the nearest in yellow"
        ),
        Panel(region_panels.nearest_regions(match, regions), "The nearest regions", "the first gives the distance"),
    ]


def _selection(numbers: ExplainedNumbers, query: View, thresholds: Thresholds | None) -> list[Panel]:
    photo = panels.photo(query)
    selected = panels.with_blocks(photo, numbers.blocks)
    if query.pixels is None:
        return [Panel(selected, "Selected blocks", OFFLINE)]
    frame, limits = Frame(query.pixels), thresholds or Thresholds()
    objects = relevant_objects(frame.mask, limits)
    rule = f"over {limits.alpha:.0%} of the mask, within {limits.beta:g} of the centre"
    if thresholds is None:
        reason = "chosen by hand"
    else:
        reason = "all, for want of a better choice" if numbers.fallback else f"hold over {limits.tau:.0%} of an object"
    return [
        Panel(panels.fitted(find_edges(frame.grey)), "Edges", "where brightness changes sharply"),
        Panel(panels.fitted(frame.mask), "Mask", "the edges, closed and filled"),
        Panel(panels.with_objects(photo, objects), f"Relevant objects: {len(objects) or 'none'}", rule),
        Panel(selected, "Selected blocks", reason),
    ]


def _whole_and_part(numbers: ExplainedNumbers, view: View, is_query: bool) -> list[Panel]:
    box = numbers.box if is_query else numbers.match_box
    title, part_title = ("Query", "The part searched for") if is_query else ("Match", "The matching part")
    shown = [Panel(panels.with_box(view, box), title, _size_text(view))]
    if box and view.part is not None:
        x, y, width, height = box
        shown.append(Panel(panels.fitted(view.part), part_title, f"{width} x {height} pixels at {x}, {y}"))
    return shown


def _size_text(view: View) -> str:
    return OFFLINE if view.pixels is None else f"{view.width} x {view.height} pixels"


def _block_distances(numbers: ExplainedNumbers, match: View) -> list[Panel]:
    photo, colors = panels.photo(match), dict(zip(numbers.weights, TERM_COLORS, strict=False))
    return [
        Panel(photo, "The image", _size_text(match)),
        Panel(panels.with_blocks(photo, numbers.blocks), "The same blocks", "compared in place with the query's"),
        *(
            Panel(
                panels.with_block_distances(photo, distances, colors[label]),
                f"Distance in {label}",
                f"mean {numbers.distances[label]:.4f}; a stronger tint is further",
            )
            for label, distances in numbers.block_distances.items()
        ),
    ]


def _band(height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGB", (WIDTH, height), "white")
    return image, ImageDraw.Draw(image)


def _heading(role: str, name: str, summary: str) -> Image.Image:
    image, pen = _band(40)
    pen.text((0, 28), role, INK, font(26), anchor="ls")
    pen.text((WIDTH, 28), summary, INK, font(22), anchor="rs")
    pen.line((0, 39, WIDTH, 39), BLANK)
    # Pillow's own font has little beyond ASCII, and escapes say more than empty boxes.
    text = "given as pixels" if name == "-" else printable(name).encode("ascii", "backslashreplace").decode()
    start, room = 96, WIDTH - 96 - 2 * GAP - pen.textlength(summary, font(22))
    while pen.textlength(text, font(17)) > room:
        text = f"...{text[4 + len(text) // 20 :]}"
    pen.text((start, 28), text, FAINT_INK, font(17), anchor="ls")
    return image


def _row(shown: list[Panel]) -> Image.Image:
    image, pen = _band(CAPTION_HEIGHT + max(panel.image.height for panel in shown))
    for column, panel in enumerate(shown):
        left = column * (SIDE + GAP)
        pen.text((left, 0), panel.title, INK, font(19))
        pen.text((left, 26), panel.detail, FAINT_INK, font(15))
        image.paste(panel.image, (left, CAPTION_HEIGHT))
    return image


def _sum(numbers: ExplainedNumbers) -> Image.Image:
    parts = np.array([weight * numbers.distances[label] for label, weight in numbers.weights.items()])
    image, pen = _band(LINE_HEIGHT * (len(parts) + 2))
    bar_start, bar_room = 2 * (SIDE + GAP), 2 * SIDE + GAP - 60

    def write(line: int, color: str, label: str, scope: str, *figures: str) -> None:
        middle = (line + 0.5) * LINE_HEIGHT
        for left, text in ((0, label), (170, scope)):
            pen.text((left, middle), text, color, font(17), anchor="lm")
        for right, text in zip((490, 615, 740), figures, strict=True):
            pen.text((right, middle), text, color, font(17), anchor="rm")

    write(0, FAINT_INK, "term", "compared over", "distance", "weight", "product")
    for line, ((label, weight), part) in enumerate(zip(numbers.weights.items(), parts, strict=True), 1):
        in_place = "the selected blocks" if label in numbers.block_distances else "the whole image"
        figures = f"{numbers.distances[label]:.4f}", f"{weight:g}", f"{part:.4f}"
        anywhere = {
            "objects": "the nearest region",
            "histograms": "the nearest window",
            "points": "the points that agree",
        }.get(label, "the matching part")
        write(line, INK, label, in_place if numbers.blocks or numbers.whole_images else anywhere, *figures)
        if part:
            middle, end = (line + 0.5) * LINE_HEIGHT, bar_start + bar_room * part / parts.max()
            pen.rounded_rectangle((bar_start, middle - 9, end, middle + 9), 3, TERM_COLORS[line - 1])
            pen.text((end + 10, middle), f"{part / parts.sum():.0%}", FAINT_INK, font(17), anchor="lm")
    for line in (1, len(parts) + 1):
        pen.line((0, line * LINE_HEIGHT, WIDTH, line * LINE_HEIGHT), BLANK)
    write(len(parts) + 1, INK, "sum", "", "", "", f"{numbers.distance:.4f}")
    return image


def _stacked(bands: list[Image.Image]) -> Image.Image:
    height = sum(band.height + GAP for band in bands) - GAP
    figure, top = Image.new("RGB", (WIDTH + 2 * MARGIN, height + 2 * MARGIN), "white"), MARGIN
    for band in bands:
        figure.paste(band, (MARGIN, top))
        top += band.height + GAP
    return figure
