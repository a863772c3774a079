"""Paths as users give them, and as they may be shown."""

import codecs
import os
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import dropwhile
from urllib.parse import unquote

from regionseek.errors import InvalidOption, RegionseekError

PathLike = str | os.PathLike[str]

# Control characters, line separators, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def resolve(path: PathLike) -> str:
    """Absolute and through links. A link to a file keeps its own name, as it does in a walk."""
    expanded = os.path.expanduser(path)
    if not expanded or "\0" in expanded:  # an unset shell variable must not come to mean the working folder
        raise InvalidOption(f"{expanded!r} is not a path")
    if os.path.isfile(expanded):
        folder, name = os.path.split(expanded)
        return os.path.join(os.path.realpath(folder), name)
    return os.path.realpath(expanded)


def spellings(path: PathLike, roots: Sequence[str]) -> list[str]:
    """How an index may know a path: through all links, or only through those above a root, as a walk names it."""
    found, (head, tail) = [resolve(path)], (os.path.abspath(os.path.expanduser(path)), "")
    found.append(head)
    while head != os.path.dirname(head):
        head, name = os.path.split(head)
        tail = os.path.join(name, tail).rstrip(os.sep)
        if (real := os.path.realpath(head)) in roots:
            found.append(os.path.join(real, tail))
    return list(dict.fromkeys(found))


def path_list(paths: PathLike | Iterable[PathLike] | None) -> list[PathLike]:
    return [] if paths is None else [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def resolve_all(paths: PathLike | Iterable[PathLike] | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(resolve, path_list(paths))))


def contains(folder: str, path: str) -> bool:
    """Whether `path` is `folder` or lies in it."""
    return path == folder or path.startswith(os.path.join(folder, ""))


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
    if not any(map(os.path.exists, paths)):
        example = f", such as {paths[0][:80]}" if paths else ""
        raise RegionseekError(f"the list {name} names no file that exists{example}; it must hold one path a line")
    return paths


def _is_heading(line: str) -> bool:
    return not (os.path.lexists(line) or os.path.dirname(line) or re.search(r"\.\w+$", line))


def locate(line: str, beside: str) -> str:
    """A path as a list spells it, looked for in the working folder and then in the folder `beside`."""
    bare = os.path.expanduser(line.strip().removeprefix('"').removesuffix('"'))
    if bare.startswith("file:///"):
        bare = unquote(bare.removeprefix("file://"), errors="surrogateescape")
    return next((path for path in (line, bare, os.path.join(beside, bare)) if os.path.lexists(path)), bare)
