"""The pieces of an HTML sheet: its frame, and pictures with marks on them."""

import base64
import html
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import BinaryIO

from regionseek.boxes import Box, Outline
from regionseek.catalog.loading import ADMITTED_PIXELS, read_content
from regionseek.errors import MissingExtra, UnreadableImage
from regionseek.imaging import decode
from regionseek.paths import printable
from regionseek.render.explained import HIGHLIGHT
from regionseek.render.thumbnails import Thumbnail, thumbnail
from regionseek.tables import shortened

LONGEST_COLUMN = 120
PAGE_START = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>regionseek results</title>
<body style="max-width: 1600px; margin: 0 auto; padding: 20px">
"""


def write_page(pieces: Iterable[str], file: BinaryIO) -> None:
    file.write(PAGE_START.encode())
    file.writelines(piece.encode() for piece in pieces)
    file.write(b"</body>\n</html>\n")


def opening(legend: str) -> str:
    """The styles, and a `div` that the caller closes. `legend` is HTML."""
    styles = files(__package__).joinpath("contact_sheet.css").read_text("utf-8")
    # The last two classes keep a notebook from typesetting a name with dollar signs as mathematics.
    return (
        f'<style>{styles}</style>\n<div class="regionseek tex2jax_ignore mathjax_ignore" '
        f'style="--highlight:{HIGHLIGHT}"><div class="rs-legend">{legend}</div>\n'
    )


def indexed_thumbnail(content_id: str, path: str, side: int) -> Thumbnail | None:
    """None unless the file still holds the content that was searched."""
    try:
        return thumbnail(decode(read_content(content_id, [path]), side=side, max_pixels=ADMITTED_PIXELS))
    except (UnreadableImage, MissingExtra):
        return None


def text(name: str) -> str:
    return html.escape(printable(name))


def column_lines(columns: Mapping[str, object]) -> str:
    lines = (f"{name}: {value}" for name, value in columns.items() if value is not None)
    return "".join(f'<div class="rs-name">{text(shortened(line, LONGEST_COLUMN))}</div>' for line in lines)


def picture(small: Thumbnail | None, size: tuple[int, int], description: str, marks: str) -> str:
    if small:
        image = f'<img alt="{description}" src="data:image/jpeg;base64,{base64.b64encode(small.jpeg).decode()}">'
    else:
        image = '<span class="rs-faint">offline or changed</span>'
    aspect = size[0] / size[1]
    return f'<div class="rs-stage"><div class="rs-picture" style="--aspect:{aspect:.4g}">{image}{marks}</div></div>'


def box_mark(box: Box, width: int, height: int, kind: str = "rs-box") -> str:
    x, y, w, h = box
    place = f"left:{x / width:.2%};top:{y / height:.2%};width:{w / width:.2%};height:{h / height:.2%}"
    return f'<div class="{kind}" style="{place}"></div>'


def outline_mark(outline: Outline, width: int, height: int, shaded: bool = True) -> str:
    corners = " ".join(f"{x},{y}" for x, y in outline)
    shade = f'<path d="M0,0H{width}V{height}H0zM{corners}z"/>' if shaded else ""
    return (
        f'<svg class="rs-outline" viewBox="0 0 {width} {height}" preserveAspectRatio="none">'
        f'{shade}<polygon points="{corners}"/></svg>'
    )
