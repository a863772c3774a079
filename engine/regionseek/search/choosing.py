"""Which method answers a search: the one rule for the default, and the terms that the options give it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from regionseek.catalog.corpus import Corpus
from regionseek.errors import InvalidOption, RegionseekError
from regionseek.features.families import OPTIONAL_FAMILIES
from regionseek.features.family import GridFamily
from regionseek.parsing import parse_weights
from regionseek.search.methods import METHODS, POINTS_BESIDE_WINDOWS, Method, Term
from regionseek.search.options import SearchOptions

WEIGHT_RANGE = (1e-6, 1e6)
COMBINED_FAMILIES = ("objects", "text", "points")  # any makes `combined` the default for a part
COMBINED_LABELS = {term.label for term in METHODS["combined"].anywhere}


class Choice(NamedTuple):
    name: str
    matcher: str
    terms: tuple[Term, ...]
    anywhere: bool
    notes: list[str]


def default_method(corpus: Corpus, anywhere: bool = False) -> tuple[str, list[str]]:
    """The best method that every image has the families for, with a note where only some have better ones."""
    name, notes = _likeness_method(corpus)
    if not anywhere:
        return name, notes
    for family in COMBINED_FAMILIES:
        try:
            if corpus.is_switched_on(family):
                corpus.family(family)
                name = "combined"
        except RegionseekError as error:
            notes.append(f"searching without {family}, because {error}")
    return name, notes


def _combined_terms(corpus: Corpus) -> tuple[Term, ...]:
    """Those of likeness come first, and that of the points last."""
    if corpus.has_family("objects") or corpus.has_family("text"):
        return tuple(term for term in METHODS["combined"].anywhere if corpus.has_family(term.family))
    return (*METHODS[_likeness_method(corpus)[0]].anywhere, POINTS_BESIDE_WINDOWS)


def _likeness_method(corpus: Corpus) -> tuple[str, list[str]]:
    if not corpus.is_switched_on("neural"):
        return "regions", []
    try:
        corpus.family("neural")
    except RegionseekError as error:
        return "regions", [f"using the method regions, because {error}"]
    return "neural", []


def method_named(corpus: Corpus, name: str) -> Method:
    """A line of the table or else, for an optional family on the grid that has none, that family alone."""
    if name == "combined":
        return replace(METHODS[name], anywhere=_combined_terms(corpus))
    if name in METHODS:
        return METHODS[name]
    if name in OPTIONAL_FAMILIES and isinstance(family := corpus.family(name), GridFamily):
        terms = (Term(name, name, "blocks" if family.local else "whole", 1),)
        return Method(f"The family {name} alone.", terms, terms if family.local else ())
    raise InvalidOption(f"there is no method {name}; choose one of {', '.join(METHODS)}")


def choose_method(corpus: Corpus, options: SearchOptions) -> Choice:
    notes: list[str] = []
    if options.method:
        name = options.method.strip().lower()
    elif options.same:
        name = "points"
    elif options.has_words:
        name = "text"
    elif options.candidates or (options.weights and COMBINED_LABELS.isdisjoint(parse_weights(options.weights))):
        name, notes = _likeness_method(corpus)  # they were chosen for its terms
    else:
        name, notes = default_method(corpus, options.matches_anywhere)
    if options.same and name != "points":
        raise InvalidOption(f"--same checks points, so it cannot use the method {name}; leave out --method")
    if options.has_words and name != "text":
        other = "--same" if options.same else "--method"
        raise InvalidOption(f"only the method text reads words, and {name} does not; leave out {other}")
    method = method_named(corpus, name)
    anywhere = options.matches_anywhere or not method.in_place
    if anywhere and not method.anywhere:
        raise InvalidOption(f"{name} compares images in place, as its paper does; use regions with --box or --anywhere")
    if anywhere and options.chooses_blocks:
        raise InvalidOption(f"{name} matches anywhere in an image, so no blocks can be chosen; use regions")
    terms = _weighted(name, method.anywhere if anywhere else method.in_place, anywhere, parse_weights(options.weights))
    return Choice(name, method.anywhere_matcher if anywhere else "blocks", terms, anywhere, notes)


def _weighted(name: str, terms: tuple[Term, ...], anywhere: bool, weights: Mapping[str, float]) -> tuple[Term, ...]:
    if not weights:
        return terms
    labels = [term.label for term in terms]
    for label, weight in weights.items():
        if label not in labels:
            mode = " when matching anywhere" if anywhere else ""
            raise InvalidOption(f"{name} has no term {label}{mode}; its weights are {', '.join(labels)}")
        if weight != 0 and not WEIGHT_RANGE[0] <= weight <= WEIGHT_RANGE[1]:
            raise InvalidOption(f"the weight of {label} must be 0, or from 0.000001 to 1000000, not {weight:g}")
    terms = tuple(replace(term, weight=weights.get(term.label, term.weight)) for term in terms)
    if not any(term.weight for term in terms):
        raise InvalidOption("all weights are 0; give at least one that is more")
    return terms
