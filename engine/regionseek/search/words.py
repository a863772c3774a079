"""Words as a query: how they are given, and where their good hits end."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from regionseek.content import content_id
from regionseek.errors import InvalidOption
from regionseek.search.hits import Hit

GOOD_PROBABILITY = 0.5
NO_GOOD_HIT = "no image seems to show this"
_FILE_NAME = re.compile(r"[/\\_]|\.\w{2,5}$|^[\W\d]*$")


@dataclass(frozen=True)
class Words:
    """Stands where a query's image would, if the query has none."""

    text: Sequence[str]
    not_text: Sequence[str] = ()

    @property
    def name(self) -> str:
        return " and not ".join([" and ".join(self.text), *self.not_text])

    @property
    def content_id(self) -> bytes:
        return content_id(repr((self.text, self.not_text)).encode())


def parse_texts(option: str, given: str | Iterable[str] | None) -> tuple[str, ...]:
    """Each on one line and with accents composed, as the model has mostly read them."""
    flag = f"--{option.replace('_', '-')}"
    is_one = isinstance(given, str | bytes) or not isinstance(given, Iterable)
    texts: list[Any] = [] if given is None else [given] if is_one else list(given)
    for text in texts:
        if not isinstance(text, str) or not text.strip():
            raise InvalidOption(f"{flag} takes words, not {text!r}")
        if any(unicodedata.category(character) == "Cs" for character in text):
            raise InvalidOption(f"{flag} has bytes that are not text; write it in UTF-8")
    return tuple(" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)


def reads_like_words(name: str) -> bool:
    return not _FILE_NAME.search(name)


def good_count(hits: Sequence[Hit]) -> int:
    """The rank of the last hit that probably shows the words. With one text alone, all before it do too."""
    return max((hit.rank for hit in hits if (hit.probability or 0) >= GOOD_PROBABILITY), default=0)
