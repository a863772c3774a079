"""From what a caller gives as queries to one list of images."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from regionseek.errors import InvalidOption, RegionseekError
from regionseek.paths import resolve
from regionseek.search.inputs import Boxed, GivenImages, ImageInput, Indexed, QueryInput, as_list
from regionseek.search.options import SearchOptions
from regionseek.search.words import Words


class Queries(NamedTuple):
    images: Sequence[QueryInput]
    options: SearchOptions
    is_single: bool  # one image was named, so a fault in it is the search's
    unlisted: list[str]  # a message for each folder that could not be read


def anywhere_if_boxed(options: SearchOptions, images: Sequence[ImageInput]) -> SearchOptions:
    """An image's own box does what `box` does: blocks in place would ignore it."""
    return replace(options, anywhere=True) if any(isinstance(image, Boxed) for image in images) else options


def gather_queries(query: GivenImages | None, ids: str | Sequence[str], options: SearchOptions) -> Queries:
    """A folder stands for the images in it. With no query, the words are one, or else the first liked example."""
    given = as_list(query) + [Indexed(text) for text in ([ids] if isinstance(ids, str) else ids)]
    if not given and options.text:
        if options.box is not None:
            raise InvalidOption("--box is a part of a query's image, and these words have none; give one")
        return Queries([Words(options.text, options.not_text)], options, is_single=True, unlisted=[])
    if not given:
        liked = as_list(options.like)
        if not liked:
            raise InvalidOption("there is no query; give an image, a folder of images, a content id or --text")
        given, options = liked[:1], replace(options, like=liked[1:])
    options = replace(options, like=as_list(options.like), unlike=as_list(options.unlike))
    options = anywhere_if_boxed(options, [*given, *as_list(options.like), *as_list(options.unlike)])
    images: list[ImageInput] = []
    unlisted: list[str] = []
    for item in given:
        if isinstance(item, str | os.PathLike) and os.path.isdir(os.path.expanduser(item)):
            from regionseek.sources.walk import images_in

            found = images_in(resolve(item))
            unlisted += [f"cannot list {folder}, so its queries are left out" for folder in found.unlistable]
            if not found.paths:
                raise RegionseekError(f"the folder {item} holds no image that can be read")
            images += found.paths
        else:
            images.append(item)
    return Queries(images, options, len(images) == 1 and images[0] is given[0], unlisted)
