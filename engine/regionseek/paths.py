"""Paths as users give them, and as they may be shown."""

import codecs
import math
import os
import re
import sys
import unicodedata
from collections.abc import Collection, Container, Iterable, Iterator
from itertools import dropwhile, islice, product
from typing import AnyStr
from urllib.parse import unquote

from regionseek.errors import InvalidOption, RegionseekError

PathLike = str | os.PathLike[str]

# Control characters, line separators, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_URL = re.compile(r"[a-z][a-z0-9+.-]+://")
# A user and password before the host (a secret key may hold slashes), or a signature or secret among the parameters.
_SECRET_PARAMETER = r"[?&]([\w-]*(secret|signature|token|credential|password|access[_-]?key)[\w-]*|sig|key)="
_CREDENTIALS = re.compile(rf"([a-z][a-z0-9]+)://([^/]*@|[^/]*:.*@|.*{_SECRET_PARAMETER})", re.IGNORECASE | re.DOTALL)
_MOST_FORMS = 64  # their number doubles with each accented name in a path; deeper names are then spelt alike


def is_url(path: str) -> bool:
    """As in s3://bucket/key. Only its source can tell anything more about such a path."""
    return _URL.match(path) is not None


def resolve(path: PathLike) -> str:
    """Absolute and through links. A link to a file keeps its own name, as it does in a walk."""
    expanded = os.path.expanduser(path)
    refuse_credentials(expanded)
    if not expanded or "\0" in expanded:  # an unset shell variable must not come to mean the working folder
        raise InvalidOption(f"{expanded!r} is not a path")
    if is_url(expanded):
        if not is_url(address := expanded.rstrip("/")):  # nor may s3://$UNSET come to mean every bucket
            raise InvalidOption(f"{expanded} names no bucket")
        return address
    nearest = next((place for place in ancestors(expanded) if os.path.exists(place)), "")
    if os.path.isfile(nearest):  # the path itself, or the archive that it leads into
        folder, name = os.path.split(nearest)
        return os.path.normpath(os.path.join(os.path.realpath(folder), name) + expanded[len(nearest) :])
    return os.path.realpath(expanded)


def refuse_credentials(path: str) -> None:
    """Paths are stored and shown, so one that holds a secret gets no further. Nor does the message quote it."""
    if "://" in path and (found := _CREDENTIALS.search(path)):
        raise InvalidOption(
            f"the {found[1]}:// address holds credentials; leave them out of it, and give them in the environment "
            "(AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY for S3) or in the provider's own files"
        )


def spellings(path: PathLike, roots: Container[str]) -> list[str]:
    """The names under which an index may know a path. The first is the resolved path as it was given."""
    found = [resolve(path)]
    absolute = found[0] if is_url(found[0]) else os.path.abspath(os.path.expanduser(path))
    for form in _unicode_forms(absolute):
        found += [resolve(form), form]
        # A walk goes through the links above its root, but keeps the names of those inside it.
        for folder in islice(ancestors(form), 1, None):
            if not is_url(form) and (real := os.path.realpath(folder)) in roots:
                found.append(os.path.join(real, os.path.relpath(form, folder)))
    return list(dict.fromkeys(found))


def _unicode_forms(path: str) -> Iterator[str]:
    """Each name may be stored composed or decomposed, depending on the system that made it."""
    choices: list[Collection[str]] = []
    rest = path
    while not rest.isascii() and math.prod(map(len, choices)) < _MOST_FORMS:
        name, separator, rest = rest.partition(os.sep)
        choices.append(_forms(name + separator))
    return map("".join, product(*choices, _forms(rest)))


def _forms(text: str) -> Collection[str]:
    return dict.fromkeys([text, composed(text), unicodedata.normalize("NFD", text)])


def composed(text: str) -> str:
    """One spelling for names that look alike: a Mac stores é as e and an accent, and keyboards give one character."""
    return unicodedata.normalize("NFC", text)


def ancestors(path: AnyStr) -> Iterator[AnyStr]:
    """The path itself, then each folder above it."""
    yield path
    while (folder := os.path.dirname(path)) and folder != path:
        yield folder
        path = folder


def path_list(paths: PathLike | Iterable[PathLike] | None) -> list[PathLike]:
    return [] if paths is None else [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def resolve_all(paths: PathLike | Iterable[PathLike] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(resolve, path_list(paths))))


def contains(folder: str, path: str) -> bool:
    """Whether `path` is `folder` or lies in it."""
    return path == folder or path.startswith(os.path.join(folder, ""))


def joined(folder: str, name: str) -> str:
    """A name that is absolute, or relative to a folder, with `..` worked out as text."""
    path = name if is_url(name) else os.path.join(folder, name)
    return path.rstrip("/") if is_url(path) else os.path.normpath(path)


def folder_prefix(folder: str | bytes) -> bytes:
    """What the paths inside a folder start with."""
    return os.path.join(os.fsencode(folder), b"")


def as_text(path: str | bytes) -> str:
    """Valid UTF-8, with any other byte written as \\xNN."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def raw_if_not_text(path: bytes) -> bytes | None:
    return None if as_text(path).encode() == path else path


def printable(text: str | bytes) -> str:
    """One line that a terminal shows and does not obey."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], as_text(text))


def read_list(source: PathLike) -> list[str]:
    """Paths from a file or `-`, one a line or ended by NUL. Blank lines, headings, # lines and quotes are ignored.

    A relative path is looked for in the working folder and then beside the list.
    """
    name = os.path.expanduser(source)
    try:
        with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
            data = file.read()
    except OSError as error:
        raise RegionseekError(f"cannot read the list {name}: {error.strerror}") from error
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise RegionseekError(f"the list {name} is UTF-16; save it as UTF-8")
    data = data.removeprefix(codecs.BOM_UTF8)
    # Any fragment of a table or an image could pass for a path, even for the top folder of the whole disk.
    if b"\0\0" in data:
        raise RegionseekError(f"{name} is not a list: it must be text with one path a line")
    lines = map(os.fsdecode, data.split(b"\0") if b"\0" in data else data.splitlines())
    located = (locate(line, os.path.dirname(name)) for line in lines if line.strip())
    paths = list(
        dropwhile(_is_heading, (path for path in located if not path.startswith("#") or os.path.lexists(path)))
    )
    if not any(map(_may_exist, paths)):
        example = f", such as {paths[0][:80]}" if paths else ""
        raise RegionseekError(f"the list {name} names no file that exists{example}; it must hold one path a line")
    return paths


def _may_exist(path: str) -> bool:
    """As far as the local disks show: an archive is not looked into."""
    return is_url(path) or os.path.exists(path) or any(map(os.path.isfile, ancestors(path)))


def _is_heading(line: str) -> bool:
    return not (os.path.lexists(line) or os.path.dirname(line) or re.search(r"\.\w+$", line))


def locate(line: str, beside: str) -> str:
    """A path as a list spells it, looked for in the working folder and then in the folder `beside`."""
    bare = os.path.expanduser(line.strip().removeprefix('"').removesuffix('"'))
    if bare.startswith("file:///"):
        bare = unquote(bare.removeprefix("file://"), errors="surrogateescape")
    refuse_credentials(bare)
    if is_url(bare):
        return bare
    places = line, bare, os.path.join(beside, bare)
    found = next(filter(os.path.lexists, places), None)
    return found or next(filter(_may_exist, places[1:]), bare)
