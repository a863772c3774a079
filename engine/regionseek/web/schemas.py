"""The API's parameters and documents, from which its OpenAPI description is made."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from regionseek.boxes import Box, Outline
from regionseek.web.limits import (
    MAX_CONDITIONS,
    MAX_EXAMPLES,
    MAX_FOLDERS,
    MAX_HITS,
    MAX_METADATA,
    MAX_SAMPLE,
    MAX_TEXT,
)

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Reference = Annotated[str, Field(pattern=r"^[0-9a-fA-F]{32}(:[0-9]{1,9}(,[0-9]{1,9}){3})?$")]
Folders = Annotated[
    list[Text],
    Field(max_length=MAX_FOLDERS, description="Only images in these folders: absolute, or relative to a root."),
]
Conditions = Annotated[
    list[Text],
    Field(
        max_length=MAX_CONDITIONS, description="On the user's columns, as in split=train or price<20; all must hold."
    ),
]
Value = bool | int | float | str | datetime | date | None
Cause = Literal[
    "read_only", "unknown_folder", "not_indexed", "hits_changed", "folder_offline", "file_missing", "file_changed"
]
_REFERENCE = "CONTENT_ID, or CONTENT_ID:X,Y,W,H for the window nearest to that box when matching anywhere."


class PlainOptions(BaseModel):
    """Those that `Index.search` takes as they are. None of them can name a file."""

    model_config = ConfigDict(extra="forbid")

    k: int = Field(20, ge=1, le=MAX_HITS, description="The rank of the last hit.")
    method: Text | None = None
    weights: Text | None = Field(None, description="As in color=0.1,texture=0.4.")
    blocks: Text | None = Field(None, description="The query's blocks, as in 2,5,6, or all.")
    box: Text | None = Field(None, description="X,Y,W,H in pixels of the upright query; matched anywhere.")
    anywhere: bool = Field(False, description="Match the whole query against any part of each image.")
    same: bool = Field(False, description="Only images that are checked to hold the query, or that it holds.")
    text: list[Text] = Field([], max_length=MAX_EXAMPLES, description="What to find, in words.")
    not_text: list[Text] = Field([], max_length=MAX_EXAMPLES, description="What not to find.")
    good_only: bool = Field(False, description="Only the hits that probably show the text.")
    max_distance: float | None = None
    exclude_self: bool = False
    since: Text | None = None
    until: Text | None = None
    min_size: Text | None = None
    max_size: Text | None = None
    where: Conditions = []


class SearchParameters(PlainOptions):
    like: list[Reference] = Field([], max_length=MAX_EXAMPLES, description=f"Further examples: {_REFERENCE}")
    unlike: list[Reference] = Field([], max_length=MAX_EXAMPLES, description=f"Counter-examples: {_REFERENCE}")
    under: Folders = []
    offset: int = Field(0, ge=0, le=MAX_HITS, description="How many of the k hits to skip.")
    count: int = Field(MAX_HITS, ge=1, le=MAX_HITS, description="How many of the rest to give, at most.")
    expect: Text | None = Field(None, description="A hit's digest. Refused with 409 if the hits up to it have changed.")
    download: Literal["parquet", "csv", "json"] | None = Field(None, description="Answer with a file of result rows.")


class IndexedSearchParameters(SearchParameters):
    id: Reference | None = Field(None, description=f"The query, unless words or examples are: {_REFERENCE}")


class SampleParameters(BaseModel):
    count: int = Field(24, ge=1, le=MAX_SAMPLE)
    under: Folders = []
    since: Text | None = None
    until: Text | None = None
    where: Conditions = []
    seed: int | None = Field(None, ge=0)


class DuplicatesParameters(BaseModel):
    under: Folders = []
    where: Conditions = []
    similar: bool = Field(False, description="Also edited versions and bursts, which are not safe to delete.")


class ItemParameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    metadata: str | None = Field(None, max_length=MAX_METADATA, description="The image's columns, as a JSON object.")


class Item(BaseModel):
    key: str
    path: str
    content_id: str
    replaced: bool


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Refusal(BaseModel):
    detail: str
    cause: Cause | None = None
    about: list[str] = Field([], description="The content id, folder or file; for an unknown folder, near misses.")


class Image(BaseModel):
    content_id: str
    paths: list[str]
    width: int
    height: int


class HitRow(BaseModel):
    """A result row, which also has `<term>_distance` for each term, with what is needed to draw it."""

    model_config = ConfigDict(extra="allow")

    query: str
    query_id: str
    blocks: list[int]
    rank: int
    path: str
    relative_path: str
    content_id: str
    path_bytes: str | None
    distance: float
    box: Box | None
    outline: Outline | None = Field(description="The query's four corners in the hit; null if it was not checked.")
    matches: int | None = Field(description="How many points agree; null if the hit was not checked.")
    probability: float | None = Field(description="That it shows what `text` says; null without that.")
    width: int
    height: int
    key: str | None = Field(description="Of an added image.")
    columns: dict[str, Value] = Field(description="The user's, with null where the image has no value.")
    shares: dict[str, float] = Field(description="Each term's share of the distance.")
    digest: str = Field(description="Of this hit and all before it, for the parameter expect.")


class SearchResponse(BaseModel):
    query_id: str
    method: str
    weights: dict[str, float]
    blocks: list[int]
    fallback: bool = Field(description="No relevant object was found, so all blocks were used.")
    box: Box | None
    searched: int = Field(description="How many distinct images passed the filters.")
    found: int = Field(description="How many hits there are, k at most, with those that offset skips.")
    good: int | None = Field(description="With `text`: the rank at which the good hits end, which is 0 if none is.")
    notes: list[str]
    remark: str | None = Field(description="What to know about the query, such as that it has too little detail.")
    hits: list[HitRow]


class MemberRow(BaseModel):
    """One file of a group."""

    path: str
    content_id: str
    relation: str = Field(description="To the group's first.")
    score: float
    width: int
    height: int
    bytes: int
    taken: datetime | None
    modified: datetime | None
    outline: Outline | None = Field(description="Of what it shares with the first; null if that is all of it.")
    key: str | None
    columns: dict[str, Value]


class Group(BaseModel):
    files: int = Field(description="How many there are; only the first are given.")
    members: list[MemberRow]


class DuplicatesResponse(BaseModel):
    found: int = Field(description="How many groups there are; only the first are given.")
    groups: list[Group]
    notes: list[str]


class Method(BaseModel):
    summary: str
    in_place: dict[str, float] = Field(description="The default weights, by term.")
    anywhere: dict[str, float] = Field(description="Empty if the method only compares in place.")
    uses_blocks: bool


class Limits(BaseModel):
    hits: int
    examples: int
    upload_bytes: int


class ValueCount(BaseModel):
    value: Value
    count: int


class Column(BaseModel):
    name: str
    type: Literal["text", "integer", "number", "boolean", "date", "datetime"]
    count: int = Field(description="How many images have a value.")
    distinct: int
    values: list[ValueCount] = Field(description="Of text and booleans, the commonest.")
    min: Value = Field(description="Of the other types.")
    max: Value


class Collection(BaseModel):
    images: int
    roots: list[str]
    default_method: str
    default_method_anywhere: str = Field(description="With box or anywhere.")
    methods: dict[str, Method]
    unavailable: dict[str, str] = Field(description="For each other method, what the index lacks and how to add it.")
    limits: Limits
    columns: list[Column]
    writable: bool
