"""The panels that show an image's regions, and how near each is to the query."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from regionseek.render import panels
from regionseek.render.explained import HIGHLIGHT, TERM_COLORS, View
from regionseek.search.matchers.base import RegionDistance

NEAREST_SHOWN = 3
FAR_COLOR = "#ffffff80"


def all_regions(view: View, regions: Sequence[RegionDistance]) -> Image.Image:
    """`regions` are in order of distance. The first is the one that matched."""
    panel = panels.dimmed(panels.photo(view))
    pen = ImageDraw.Draw(panel, "RGBA")
    for region in regions:
        pen.rectangle(panels.rectangle_of(view, region.box), outline=FAR_COLOR)
    panels.outline(panel, panels.rectangle_of(view, regions[0].box), HIGHLIGHT, 3)
    return panel


def nearest_regions(view: View, regions: Sequence[RegionDistance]) -> Image.Image:
    """The first few, with their distances in a column: regions are often nested, and labels on them would collide."""
    panel = panels.dimmed(panels.photo(view))
    shown = list(zip(regions[:NEAREST_SHOWN], (HIGHLIGHT, TERM_COLORS[4], TERM_COLORS[3]), strict=False))
    for region, color in reversed(shown):
        panels.outline(panel, panels.rectangle_of(view, region.box), color, 2)
    pen = ImageDraw.Draw(panel)
    for line, (region, color) in enumerate(shown):
        text = f"{region.distance:.3f}"
        pen.text((8, 6 + 22 * line), text, color, panels.font(17), stroke_width=3, stroke_fill=panels.INK)
    return panel
