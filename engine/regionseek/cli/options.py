"""Options that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from regionseek.search.methods import METHODS

if TYPE_CHECKING:
    from regionseek.index import Index

COMPARING = "What is compared"
FILTERS = "Filters, applied before the top k is cut"
OUTPUT = "Output"
METHOD_NAMES = tuple(METHODS)

_INDEX_HELP = "The index folder; else REGIONSEEK_INDEX; else the user data folder."
IndexFolder = Annotated[str | None, Option("--index", metavar="DIR", help=_INDEX_HELP)]
IndexFolders = Annotated[
    list[str] | None, Option("--index", metavar="DIR", help=f"{_INDEX_HELP} Repeat to use several as one.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.", rich_help_panel=OUTPUT)]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Report only problems.", rich_help_panel=OUTPUT)]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show what the engine is doing.", rich_help_panel=OUTPUT)]
Method = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help=f"{', '.join(METHOD_NAMES)}. The default is the best that the index has.",
        autocompletion=lambda: METHOD_NAMES,
        rich_help_panel=COMPARING,
    ),
]
Weights = Annotated[
    str | None,
    Option(
        metavar="TERM=W,...", help="New weights for some terms, as in color=0.1,texture=0.4.", rich_help_panel=COMPARING
    ),
]
Blocks = Annotated[
    str | None,
    Option(metavar="N,...", help="The query's blocks, 1 to 9 row by row, or all.", rich_help_panel=COMPARING),
]
Alpha = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="A relevant object has more than this share of all objects' area (0.2).",
        rich_help_panel=COMPARING,
    ),
]
Beta = Annotated[
    float | None,
    Option(
        metavar="SHARE", help="A relevant object comes nearer than this to the centre (0.4).", rich_help_panel=COMPARING
    ),
]
Tau = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        help="A selected block holds more than this share of an object (0.1).",
        rich_help_panel=COMPARING,
    ),
]
Box = Annotated[
    str | None,
    Option(metavar="X,Y,W,H", help="A part of the query in pixels, matched anywhere.", rich_help_panel=COMPARING),
]
Anywhere = Annotated[
    bool, Option("--anywhere", help="Match the whole query against any part of each image.", rich_help_panel=COMPARING)
]
Same = Annotated[
    bool,
    Option(
        "--same",
        help="Only images that are checked to hold the query, or that it holds; needs ingest --points.",
        rich_help_panel=COMPARING,
    ),
]
Under = Annotated[
    list[str] | None, Option(metavar="FOLDER", help="Only images in this folder; repeatable.", rich_help_panel=FILTERS)
]
Where = Annotated[
    list[str] | None,
    Option(
        metavar="CONDITION",
        help="Only images whose column meets this, as in split=train or 'price<20'; repeatable.",
        rich_help_panel=FILTERS,
    ),
]
ExcludeSelf = Annotated[
    bool, Option("--exclude-self", help="Leave out files with the query's own content.", rich_help_panel=FILTERS)
]


def open_index(folder: str | list[str] | None) -> "Index":
    from regionseek.index import Index

    return Index(folder)
