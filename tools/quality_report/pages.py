"""Made-up screenshots and scans with one digit that can be changed, in type of any size and contrast."""

import io
import random
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

SCREEN, A4 = (1920, 1080), (2480, 3508)
WORDS = "invoice total amount paid water rates account number meter reading period charge balance due on the of".split()  # noqa: SIM905


class Saving(NamedTuple):
    format: str
    quality: int = 0
    scale: float = 1

    def __str__(self) -> str:
        quality = f" {self.quality}" if self.quality else ""
        return f"{self.format}{quality}" + ("" if self.scale == 1 else f" at {self.scale:.0%}")

    @property
    def name(self) -> str:
        return f"{self.quality}-{self.scale}.{self.format.lower()}"

    def of(self, image: Image.Image) -> bytes:
        size = int(image.width * self.scale), int(image.height * self.scale)
        saved = io.BytesIO()
        image.resize(size, Image.Resampling.LANCZOS).save(saved, self.format, quality=self.quality, compress_level=1)
        return saved.getvalue()


def page(size: tuple[int, int], digits: str, type_size: int, contrast: int, seed: int = 0) -> Image.Image:
    """Black body text under a coloured bar, and an amount with `digits` in type of this size and contrast."""
    draws = random.Random(seed)
    unit = size[0] / 1920 * (2 if size[1] > size[0] else 1)
    image = Image.new("RGB", size, "white")
    pen, body = ImageDraw.Draw(image), ImageFont.load_default(round(16 * unit))
    pen.rectangle((0, 0, size[0], 60 * unit), (30, 80, 160))
    pen.text((40 * unit, 20 * unit), "Statement of account", "white", body)
    for top in range(round(110 * unit), round(0.6 * size[1]), round(30 * unit)):
        pen.text((60 * unit, top), " ".join(draws.choices(WORDS, k=12)), "black", body)
    place = draws.randrange(size[0] // 8, size[0] // 2), draws.randrange(size[1] * 7 // 10, size[1] * 9 // 10)
    pen.text(place, f"Amount due 12{digits}4.70", (255 - contrast,) * 3, ImageFont.load_default(type_size))
    return image
