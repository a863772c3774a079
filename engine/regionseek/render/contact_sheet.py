"""Hits as HTML that needs nothing else: no script, and every thumbnail inside it."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, BinaryIO

from regionseek.errors import UnreadableImage
from regionseek.features.grid import ALL_BLOCKS
from regionseek.imaging import decode
from regionseek.render import cards
from regionseek.render.explained import TERM_COLORS, compared_text, why_no_hits
from regionseek.render.thumbnails import Thumbnail, thumbnail
from regionseek.search.hits import Answer, Hit, shares
from regionseek.search.inputs import unboxed
from regionseek.search.words import Words
from regionseek.threads import map_in_order

PAGE_SIDE = 320
NOTEBOOK_SIDE = 224
NOTEBOOK_QUERIES = 5
NOTEBOOK_HITS = 60
CACHED_THUMBNAILS = 1024
UNKNOWN_SIZE = (3, 2)


def write_page(answers: Iterable[Answer], method: str, weights: Mapping[str, float], file: BinaryIO) -> None:
    """Holds only a few answers at a time, so a batch of any length can be written."""
    cards.write_page(_Sheet(method, weights, PAGE_SIDE).pieces(answers), file)


def notebook_fragment(answers: Sequence[Answer], method: str, weights: Mapping[str, float]) -> str:
    """Only the first queries and hits, because a notebook stores all that it shows."""
    first = answers[:NOTEBOOK_QUERIES]
    shown = [answer._replace(hits=answer.hits[: NOTEBOOK_HITS // len(first)]) for answer in first]
    fragment = "".join(_Sheet(method, weights, NOTEBOOK_SIDE).pieces(shown))
    count, total = (sum(len(answer.hits) for answer in group) for group in (shown, answers))
    if count < total:
        fragment += f'<p>Showing {count} of {total:,} hits; <code>.write("hits.html")</code> saves them all.</p>'
    return fragment


class _Sheet:
    def __init__(self, method: str, weights: Mapping[str, float], side: int) -> None:
        self._method = method
        self._weights = weights
        self._colors = dict(zip(weights, TERM_COLORS, strict=False))
        self._side = side
        # The queries of a batch often find the same images.
        self._indexed_thumbnail = lru_cache(CACHED_THUMBNAILS)(partial(cards.indexed_thumbnail, side=side))

    def pieces(self, answers: Iterable[Answer]) -> Iterator[str]:
        terms = "".join(f"<span>{self._key(term)}{term} &times; {w:g}</span>" for term, w in self._weights.items())
        yield cards.opening(f"<b>{self._method}</b>{terms}")
        # Answers are drawn from their iterator on this thread, so no pool thread waits for another.
        unanswered: list[Answer] = []
        yield from map_in_order(operator.call, self._all_tasks(answers, unanswered))
        if len(unanswered) == 1:
            yield from (task() for task in self._tasks(unanswered[0]))
        elif unanswered:
            names = "".join(f"<li>{cards.text(answer.name)}</li>" for answer in unanswered)
            yield f"<details><summary>{len(unanswered):,} queries have no hit</summary><ul>{names}</ul></details>\n"
        yield "</div>\n"

    def _all_tasks(self, answers: Iterable[Answer], unanswered: list[Answer]) -> Iterator[Callable[[], str]]:
        """Queries with no hit are set aside: in a check for leaks they are nearly all."""
        for answer in answers:
            if answer.hits:
                yield from self._tasks(answer)
            else:
                unanswered.append(answer._replace(source=None) if unanswered else answer)

    def _tasks(self, answer: Answer) -> Iterator[Callable[[], str]]:
        yield partial(self._opening, answer)
        for hit in answer.hits:
            if answer.good and hit.rank == answer.good + 1:
                yield lambda: '<div class="rs-card rs-faint">The good hits end here.</div>\n'
            yield partial(self._hit_card, hit)
        yield lambda: "</div></section>\n"

    def _key(self, label: str) -> str:
        return f'<span class="rs-key" style="background:{self._colors[label]}"></span>'

    def _opening(self, answer: Answer) -> str:
        name = "An image given as pixels" if answer.name == "-" else answer.name
        reason = cards.text(why_no_hits(answer, self._method))
        nothing = "" if answer.hits and answer.good != 0 else f'<div class="rs-card rs-faint">{reason}</div>'
        return (
            f'<section class="rs-answer"><div class="rs-title">{cards.text(name)}</div><div class="rs-cards">\n'
            f"{'' if isinstance(answer.source, Words) else self._query_card(answer)}{nothing}\n"
        )

    def _query_card(self, answer: Answer) -> str:
        small, box = self._query_thumbnail(answer), answer.box
        size = (small.width, small.height) if small else UNKNOWN_SIZE
        marks = cards.box_mark(box, *size) if box and small else _block_marks(answer.blocks)
        return (
            f'<div class="rs-card rs-query">{cards.picture(small, size, "the query", marks)}'
            '<div class="rs-line"><b>Query</b></div>'
            f'<div class="rs-name">{compared_text(answer.blocks, answer.fallback, box)}</div></div>'
        )

    def _query_thumbnail(self, answer: Answer) -> Thumbnail | None:
        given: Any = unboxed(answer.source)
        if answer.name != "-":
            return self._indexed_thumbnail(answer.content_id, answer.name)
        try:
            return thumbnail(decode(given, side=self._side))
        except UnreadableImage:  # a Pillow image that has been closed since
            return None

    def _hit_card(self, hit: Hit) -> str:
        small, size = self._indexed_thumbnail(hit.content_id, hit.path), (hit.width, hit.height)
        marks = (
            cards.outline_mark(hit.outline, *size) if hit.outline else cards.box_mark(hit.box, *size) if hit.box else ""
        )
        name = hit.relative_path if hit.key is None else hit.key
        checked = f"<span>{hit.matches} points agree</span>" if hit.matches else ""
        if hit.probability is not None:
            checked = f"<span>{hit.probability:.0%} likely</span>"
        parts = {label: share for label, share in shares(hit, self._weights).items() if share}
        bar = "".join(
            f'<span style="width:{abs(share):.1%};background:{self._colors[label]}"></span>'
            for label, share in parts.items()
        )
        listed = "".join(f'<span title="{term}">{self._key(term)}{share:.0%}</span>' for term, share in parts.items())
        return (
            f'<div class="rs-card">{cards.picture(small, size, f"hit {hit.rank}", marks)}'
            f'<div class="rs-line"><b>{hit.rank}</b><span title="distance">{hit.distance:.4f}</span></div>'
            f'<div class="rs-bar">{bar}</div><div class="rs-shares">{checked or listed or "no difference"}</div>'
            f'<div class="rs-name rs-faint" title="{cards.text(hit.path)}">{cards.text(name)}</div>'
            f"{cards.column_lines(hit.columns)}</div>\n"
        )


def _block_marks(blocks: tuple[int, ...]) -> str:
    return "".join(
        cards.box_mark(((block - 1) % 3, (block - 1) // 3, 1, 1), 3, 3, "rs-box" if block in blocks else "rs-unused")
        for block in (ALL_BLOCKS if blocks else ())
    )
