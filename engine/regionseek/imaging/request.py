"""What a caller wants of an image, and what decoding it may cost."""

from dataclasses import dataclass

from ..boxes import Box, clipped
from ..errors import RegionseekError, UnreadableImage

WORKING_SIDE = 384
# The largest pixel-shift photos have 400 megapixels, and an A4 scan at 2,400 dpi has 557.
MAX_PIXELS = 600_000_000


class TooLargeForNow(RegionseekError):
    """Decoding would take more memory than this call was given; it may well succeed with more."""

    def __init__(self, needed: int, allowed: int) -> None:
        super().__init__(needed, allowed)
        self.needed = needed
        self.allowed = allowed

    def __str__(self) -> str:
        return f"decoding needs about {self.needed / 1e6:,.0f} MB, and {self.allowed / 1e6:,.0f} MB is allowed"


@dataclass(frozen=True, slots=True)
class Request:
    side: int
    box: Box | None
    max_pixels: int
    max_memory: int | None

    def check_pixels(self, width: int, height: int) -> None:
        if width * height > self.max_pixels:
            raise UnreadableImage(
                f"{width}x{height} is {width * height:,} pixels, over the limit of {self.max_pixels:,}; "
                "raise it with --max-pixels"
            )

    def admit(self, width: int, height: int, needed: int) -> None:
        """Refuse an image from its header, before memory is spent on its pixels."""
        self.check_pixels(width, height)
        if self.max_memory is not None and needed > self.max_memory:
            raise TooLargeForNow(needed, self.max_memory)

    def box_within(self, width: int, height: int) -> Box:
        """The wanted part of an upright image of this size."""
        return (0, 0, width, height) if self.box is None else clipped(self.box, width, height)
