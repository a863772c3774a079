"""The ways to compare images. Each is imported when a method first names it, so a search loads only its own."""

from importlib import import_module

from regionseek.catalog.corpus import Corpus
from regionseek.search.matchers.base import Matcher
from regionseek.search.methods import Term
from regionseek.search.options import SearchOptions

# A module of this package, and its class.
MATCHERS = {
    "blocks": "BlockMatcher",
    "windows": "WindowMatcher",
    "objects": "ObjectMatcher",
    "points": "PointMatcher",
    "text": "TextMatcher",
    "combined": "CombinedMatcher",
}


def make_matcher(name: str, corpus: Corpus, terms: tuple[Term, ...], options: SearchOptions) -> Matcher:
    return getattr(import_module(f"{__name__}.{name}"), MATCHERS[name])(corpus, terms, options)
