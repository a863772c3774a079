"""The command line: each command parses, calls the method of `Index` with its name, and presents."""

import gc
import os
import sys
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from regionseek import __version__
from regionseek.cli import annotating, copies, evaluating, explaining, library, searching, serving
from regionseek.cli.console import FAILED, INTERRUPTED, problem, show_log
from regionseek.cli.options import Verbose
from regionseek.errors import RegionseekError

app = typer.Typer(
    help="Search a collection of images with words, a photo or a part of one.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"regionseek {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    pass


def _with_verbose(command: Callable[..., None]) -> Callable[..., None]:
    """The command with one more option, which Typer finds in its signature."""

    @wraps(command)
    def run(verbose: bool = False, **arguments: Any) -> None:
        if verbose:
            show_log()
        command(**arguments)

    own, added = signature(command), Parameter("verbose", Parameter.KEYWORD_ONLY, default=False, annotation=Verbose)
    run.__signature__ = own.replace(parameters=[*own.parameters.values(), added])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | {"verbose": Verbose}
    return run


PANELS = {
    "Index and search": (library.ingest, searching.search, copies.duplicates, serving.serve),
    "Understand and measure": (explaining.explain, evaluating.evaluate),
    "Look after an index": (
        library.status,
        annotating.annotate,
        library.export,
        library.remove,
        annotating.delete,
        library.relocate,
        library.verify,
        library.rebuild,
        library.compact,
    ),
}
for panel, commands in PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(_with_verbose(command))


def _run() -> None:
    group: Any = typer.main.get_command(app)
    for command in (group, *group.commands.values()):
        for parameter in command.get_params(typer.Context(command, **group.context_settings)):
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""  # else the help shows <bool>, as if a value had to follow
    # On Windows Typer would expand globs in every argument, those of --exclude too.
    group.main(windows_expand_args=False)


class _WithoutPandas:
    """Arrow loads pandas wherever that is installed, which would add a third to the time of a search.

    Arrow has no switch for that, and fails on the usual `sys.modules["pandas"] = None`. Only the command's own process
    is affected, never a program that imports regionseek.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("a search does without pandas", name=name)


def main() -> None:
    # Our matrices are small, and idle BLAS threads spin on the cores that workers and sweeps need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Most of a short run is importing, which makes many objects and no garbage.
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["search"]:
        sys.meta_path.insert(0, _WithoutPandas())
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        _run()
    except RegionseekError as error:
        problem(f"error: {error}")
        sys.exit(FAILED)
    except OSError as error:
        problem(f"error: cannot use {error.filename or 'the input or output'}: {error.strerror or error}")
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # spares the collection at exit
