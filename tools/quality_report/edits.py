"""Seeded edits of photos: copies that are still the same picture, and overlays that different photos may share."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

Edit = Callable[[Image.Image, np.random.Generator], Image.Image]
JPEG_QUALITY = 70
WORDS = "the quarterly report of Monday shows 1,284 new files and a folder named Holiday with Search Edit View Help"


def as_jpeg(image: Image.Image) -> bytes:
    image.convert("RGB").save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()


def _sentence(random: np.random.Generator, words: int) -> str:
    return " ".join(random.choice(WORDS.split(), words))


def cut(photo: Image.Image, random: np.random.Generator, share: float) -> Image.Image:
    size = (np.array(photo.size) * share).astype(int)
    corner = random.integers(photo.size - size + 1)
    return photo.crop(np.r_[corner, corner + size].tolist())


def turned(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    return photo.rotate(random.uniform(0, 360), Image.Resampling.BICUBIC, expand=True)


def captioned(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    """Large outlined capitals over the top and the bottom."""
    copy, font = photo.copy(), ImageFont.load_default(photo.height / 9)
    for height in (0.1, 0.9):
        place, text = (photo.width / 2, photo.height * height), _sentence(random, 3).upper()
        ImageDraw.Draw(copy).text(place, text, "white", font, "mm", stroke_width=2, stroke_fill="black")
    return copy


def in_screenshot(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    screen, font = Image.new("RGB", (1920, 1080), (245, 245, 245)), ImageFont.load_default(16)
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 0, 260, 1080), (40, 44, 52))
    for top in range(8, 1070, 24):
        draw.text((12, top), _sentence(random, 3), (220, 220, 220), font)
        draw.text((280, top), _sentence(random, 36), (20, 20, 20), font)
    shown = ImageOps.contain(photo, (int(random.uniform(400, 700)),) * 2)
    screen.paste(shown, tuple(random.integers(np.subtract(screen.size, shown.size)).tolist()))
    return screen


def partly_hidden(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    """A third of it is under noise."""
    copy, size = photo.copy(), (np.array(photo.size) * 0.58).astype(int)
    cover = Image.fromarray(random.integers(256, size=(24, 24, 3), dtype=np.uint8)).resize(tuple(size.tolist()))
    copy.paste(cover, tuple(random.integers(photo.size - size).tolist()))
    return copy


def slanted(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    """Seen from some 50 degrees to one side."""
    size = int(photo.width * 0.7), photo.height
    nearing = random.uniform(0.2, 0.4) / size[0]
    view = (1 / 0.7 * (1 - nearing * size[0]), 0, 0, -nearing * photo.height / 2, 1, 0, -nearing, 0)
    return photo.transform(size, Image.Transform.PERSPECTIVE, view, Image.Resampling.BICUBIC)


COPIES: dict[str, Edit] = {
    "mirrored": lambda photo, random: ImageOps.mirror(photo),
    "turned by any angle": turned,
    "captioned": captioned,
    "cut to half a side": lambda photo, random: cut(photo, random, 1 / 2),
    "cut to a third": lambda photo, random: cut(photo, random, 1 / 3),
    "grey, cut and mirrored": lambda photo, random: ImageOps.mirror(cut(photo, random, 1 / 2).convert("L")),
    "inside a screenshot": in_screenshot,
    "negative": lambda photo, random: ImageOps.invert(photo),
    "at a slant": slanted,
    "a third hidden": partly_hidden,
}


def _overlaid(photo: Image.Image, paint: Callable[[ImageDraw.ImageDraw, int, int], None], turn: int = 0) -> Image.Image:
    layer = Image.new("RGBA", photo.size, (255, 255, 255, 0))
    paint(ImageDraw.Draw(layer), *photo.size)
    return Image.alpha_composite(photo.convert("RGBA"), layer.rotate(turn, Image.Resampling.BICUBIC)).convert("RGB")


def with_banner(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    def paint(draw: ImageDraw.ImageDraw, width: int, height: int) -> None:
        draw.rectangle((0, height * 0.75, width, height), (150, 20, 20))
        text = "\n".join(_sentence(random, 9) for _ in range(3))
        draw.text((8, height * 0.76), text, "white", ImageFont.load_default(height / 16))

    return _overlaid(photo, paint)


def with_watermark(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    def paint(draw: ImageDraw.ImageDraw, width: int, height: int) -> None:
        font = ImageFont.load_default(width / 7)
        draw.text(
            (width / 2, height / 2), "Sample Proof\nDo not copy", (255, 255, 255, 190), font, "mm", stroke_width=1
        )

    return _overlaid(photo, paint, turn=25)


def with_tiled_watermark(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    def paint(draw: ImageDraw.ImageDraw, width: int, height: int) -> None:
        for row, column in np.ndindex(6, 4):
            place = (column + row % 2 / 2) * width / 4, row * height / 6
            draw.text(place, "preview", (255, 255, 255, 200), ImageFont.load_default(width / 18), stroke_width=1)

    return _overlaid(photo, paint, turn=15)


def with_border(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    frame = Image.fromarray(random.integers(256, size=(40, 40, 3), dtype=np.uint8)).resize((512, 400))
    frame.paste(photo.resize((412, 300)), (50, 50))
    return frame


def with_lattice(photo: Image.Image, random: np.random.Generator) -> Image.Image:
    def paint(draw: ImageDraw.ImageDraw, width: int, height: int) -> None:
        for row, column in np.ndindex(height // 32 + 1, width // 32 + 1):
            draw.regular_polygon((column * 32, row * 32, 9), 3, fill="white", outline="black")

    return _overlaid(photo, paint)


# With the same seed, each puts the very same thing on any photo.
OVERLAYS: dict[str, Edit] = {
    "caption": captioned,
    "banner of text": with_banner,
    "watermark": with_watermark,
    "tiled watermark": with_tiled_watermark,
    "border": with_border,
    "repeating pattern": with_lattice,
}
