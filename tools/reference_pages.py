"""The command and Python references, made from the commands' options and the public classes."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from typing import Any, is_typeddict

import typer.main

import regionseek
from regionseek.catalog.images import IndexedImage
from regionseek.cli import app
from regionseek.duplicates.finding import DuplicatesKeywords
from regionseek.duplicates.groups import Duplicates, Member
from regionseek.evaluation import Evaluation, EvaluationOptions
from regionseek.explanation import Explanation
from regionseek.ingest.options import IngestOptions, IngestReport
from regionseek.results import Batch
from regionseek.search.hits import Answer, Stats
from regionseek.search.options import SearchOptions
from regionseek.status import RootStatus, Status
from regionseek.store.repair import Verification

CLI_OPENING = """# Commands

Made by `tools/reference`. `regionseek --version` shows the version, and `regionseek --install-completion` sets up
your shell.

Every command takes `--index DIR` (else `REGIONSEEK_INDEX`, else the user data folder), `--json` (one JSON document
on stdout and nothing else), `--quiet` (only problems) and `--verbose` (the engine's log).
Progress and messages go to stderr.

| exit | meaning |
|---|---|
| 0 | done, even if some files were unreadable |
| 1 | failed, with one line that names the cause |
| 2 | wrong usage |
| 3 | done in part: a root was offline, or some queries of a batch were unreadable |
| 130 | interrupted |
"""
API_OPENING = """# Python API

Made by `tools/reference`. `Index`, `Results`, `Hit`, `Indexed` and the errors are imported from `regionseek`; the
other classes are keywords that methods take, or what they return. An `ImageInput` is a path, bytes, an open file, a PIL
image, an RGB array, a content id, a `Hit` or an `Indexed`, or a pair of one of those and its box.
"""
CLASSES = (
    *(regionseek.Index, IngestOptions, IngestReport, SearchOptions, regionseek.Indexed, regionseek.Results),
    *(regionseek.Hit, Batch, Answer, Stats, Explanation, EvaluationOptions, Evaluation),
    *(DuplicatesKeywords, Duplicates, Member),
    *(IndexedImage, Status, RootStatus, Verification),
)
EVERYWHERE = {"--index", "--json", "--quiet", "--verbose"}


def _cell(text: str) -> str:
    return text.replace("|", r"\|")


def _usage(argument: Any) -> str:
    return (argument.metavar if argument.required else f"[{argument.metavar}]") + "..." * (argument.nargs < 0)


def cli_page() -> str:
    lines = [CLI_OPENING]
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [item for item in command.params if item.param_type_name == "argument"]
        usage = " ".join(["regionseek", name, *map(_usage, arguments)])
        lines += [f"## `{usage}`", "", command.help, ""]
        rows = [f"| `{item.metavar}` | {item.help} |" for item in arguments]
        for option in command.params:
            if option not in arguments and (not EVERYWHERE & set(option.opts) or option.multiple):
                value = "" if option.is_flag else f" {option.metavar or 'N'}"
                default = f" Default: {option.default}." if option.default and not option.is_flag else ""
                names = ", ".join([*option.opts, *option.secondary_opts])
                rows.append(f"| `{_cell(names + value)}` | {_cell(option.help)}{default} |")
        lines += ["| | |", "|---|---|", *rows, ""] if rows else []
    return "\n".join(lines)


def _signature(name: str, function: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    returned = re.sub(r"(\w+\.)+|'", "", inspect.formatannotation(function.__annotations__.get("return")))
    call = re.sub(r"<built-in function (\w+)>", r"\1", f"{name}{inspect.Signature(parameters)}")
    return call if returned == "None" else f"{call} -> {returned}"


def _fields(cls: type) -> Iterator[str]:
    """As the source declares them, comments included."""
    for base in reversed(cls.__mro__):
        if dataclasses.is_dataclass(base) or hasattr(base, "_fields") or is_typeddict(base):
            for line in re.findall(r"^    [a-z]\w*: .*", inspect.getsource(base), re.MULTILINE):
                yield re.sub(r" = field\(.*?\)", "", line.strip())


def api_page() -> str:
    lines = [API_OPENING]
    for cls in CLASSES:
        title = _signature("Index", cls.__init__) if cls is regionseek.Index else cls.__name__
        lines += [f"## `{title}`", ""]
        if not cls.__doc__.startswith(f"{cls.__name__}("):
            lines += [inspect.cleandoc(cls.__doc__), ""]
        if fields := list(_fields(cls)):
            lines += ["```", *fields, "```", ""]
        members = [
            f"- `{name if isinstance(member, property) else _signature(name, member)}`"
            + (f": {' '.join(member.__doc__.split())}" if member.__doc__ else "")
            for owner in reversed(cls.__mro__ if cls is regionseek.Index else [cls])
            for name, member in vars(owner).items()
            if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
            if not cls.__name__.endswith("Options")
        ]
        lines += [*members, ""] if members else []
    errors = [regionseek.RegionseekError, *(getattr(regionseek, name) for name in regionseek.__all__)]
    lines += ["## Errors", ""]
    lines += [
        f"- `{error.__name__}`: {error.__doc__}" for error in dict.fromkeys(errors) if issubclass(error, Exception)
    ]
    return "\n".join([*lines, ""])


PAGES = {"cli.md": cli_page, "api.md": api_page}
