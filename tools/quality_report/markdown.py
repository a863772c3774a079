"""Tables and paragraphs."""

import textwrap
from collections.abc import Iterable, Sequence

WIDTH = 120


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Floats get three decimals."""
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def compose(*blocks: str) -> str:
    """Tables stay as they are; the rest is wrapped."""
    return "\n\n".join(
        block if block.startswith("|") else textwrap.fill(" ".join(block.split()), WIDTH, break_on_hyphens=False)
        for block in blocks
    )
