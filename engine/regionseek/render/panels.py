"""The small pictures that an explanation is made of."""

from collections.abc import Iterable, Mapping
from functools import cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from regionseek.boxes import Box
from regionseek.features.grid import cell_slices
from regionseek.render.explained import HIGHLIGHT, View

SIDE = 360
SHORTEST_SIDE = 96  # a panorama is stretched until three labels fit across it
INK = "#1c2128"
FAINT_INK = "#636c76"
BLANK = "#e4e7eb"

Rectangle = tuple[int, int, int, int]  # left, top, right, bottom; the last two lie outside


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _size(width: int, height: int) -> tuple[int, int]:
    scale = SIDE / max(width, height)
    return max(SHORTEST_SIDE, round(width * scale)), max(SHORTEST_SIDE, round(height * scale))


def fitted(pixels: np.ndarray) -> Image.Image:
    image = Image.fromarray(pixels).convert("RGB")
    return image.resize(_size(*image.size), Image.Resampling.LANCZOS)


def photo(view: View) -> Image.Image:
    return Image.new("RGB", _size(view.width, view.height), BLANK) if view.pixels is None else fitted(view.pixels)


def dimmed(image: Image.Image) -> Image.Image:
    return Image.blend(image.convert("L").convert("RGB"), Image.new("RGB", image.size, INK), 0.6)


def _block_rectangles(image: Image.Image) -> dict[int, Rectangle]:
    cells = enumerate(cell_slices(image.height, image.width), 1)
    return {block: (columns.start, rows.start, columns.stop, rows.stop) for block, (rows, columns) in cells}


def outline(image: Image.Image, rectangle: Rectangle, color: str, width: int) -> None:
    left, top, right, bottom = rectangle
    ImageDraw.Draw(image).rectangle((left, top, right - 1, bottom - 1), outline=color, width=width)


def _label(image: Image.Image, centre: tuple[float, float], text: str, size: int) -> None:
    pen = ImageDraw.Draw(image, "RGBA")
    left, top, right, bottom = pen.textbbox(centre, text, font(size), anchor="mm")
    pen.rounded_rectangle((left - 6, top - 5, right + 6, bottom + 5), 5, f"{INK}d8")
    pen.text(centre, text, "white", font(size), anchor="mm")


def _spotlit(image: Image.Image, rectangles: Iterable[Rectangle]) -> Image.Image:
    panel = dimmed(image)
    for rectangle in rectangles:
        panel.paste(image.crop(rectangle), rectangle)
        outline(panel, rectangle, HIGHLIGHT, 2)
    return panel


def with_objects(image: Image.Image, objects: list[np.ndarray]) -> Image.Image:
    panel = dimmed(image)
    for body in objects:
        inside = cv2.resize(body, image.size, interpolation=cv2.INTER_LINEAR)
        panel.paste(HIGHLIGHT, mask=Image.fromarray(cv2.dilate(inside, np.ones((5, 5), np.uint8))))
        panel.paste(image, mask=Image.fromarray(inside))
    return panel


def with_blocks(image: Image.Image, blocks: tuple[int, ...]) -> Image.Image:
    rectangles = _block_rectangles(image)
    panel = _spotlit(image, (rectangles[block] for block in blocks))
    for block in blocks:
        left, top, _, _ = rectangles[block]
        _label(panel, (left + 15, top + 15), str(block), 14)
    return panel


def rectangle_of(view: View, box: Box) -> Rectangle:
    """Where a box of the image lies in its `photo`."""
    (x, y, width, height), (across, down) = box, _size(view.width, view.height)
    left, top = x * across // view.width, y * down // view.height
    return left, top, -(-(x + width) * across // view.width), -(-(y + height) * down // view.height)


def with_box(view: View, box: Box | None) -> Image.Image:
    return photo(view) if box is None else _spotlit(photo(view), [rectangle_of(view, box)])


def with_block_distances(image: Image.Image, distances: Mapping[int, float], color: str) -> Image.Image:
    """The further a block is, the stronger its tint."""
    panel, rectangles = dimmed(image), _block_rectangles(image)
    furthest = max(distances.values()) or 1
    for block, distance in distances.items():
        left, top, right, bottom = rectangle = rectangles[block]
        grey = image.crop(rectangle).convert("L").convert("RGB")
        panel.paste(Image.blend(grey, Image.new("RGB", grey.size, color), 0.85 * distance / furthest), rectangle)
        outline(panel, rectangle, "white", 1)
        _label(panel, ((left + right) / 2, (top + bottom) / 2), f"{distance:.3f}", min(18, (right - left) // 3))
    return panel
