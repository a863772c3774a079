"""From words to a vector in the space of SigLIP 2's images."""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from regionseek.models.base import ModelSpec, unit
from regionseek.models.cache import VOCABULARY, load_part, map_unchecked
from regionseek.models.extra import require
from regionseek.models.runtime import session_of
from regionseek.models.siglip2 import SIGLIP2, TEXT_GRAPH, TEXT_TOKENS, TOKEN_ROW, TOKEN_TABLE, row_checksum
from regionseek.models.table import model_of

PADDING = 0
END = 1
REMEMBERED_TEXTS = 256  # so that turning a page of hits does not run the model again


class Tokenised(NamedTuple):
    tokens: list[int]  # always TEXT_TOKENS
    left_out: str  # the end of a text that is too long


def tokenise(text: str) -> Tokenised:
    """As in the model's training: in lower case, with an end mark, and padded."""
    tokens, room = _tokeniser().encode(text.lower()), TEXT_TOKENS - 1
    return Tokenised([*tokens[:room], END] + [PADDING] * (room - len(tokens)), _tokeniser().decode(tokens[room:]))


def embed(spec: ModelSpec, text: str) -> np.ndarray:
    """float32 (dimensions,) of length 1. Of a text that is too long, the start counts; `tokenise` says how much."""
    model_of(spec)
    return _embedded(text).copy()


@lru_cache(REMEMBERED_TEXTS)
def _embedded(text: str) -> np.ndarray:
    session = session_of(SIGLIP2, TEXT_GRAPH)
    rows = embeddings(tokenise(text).tokens)
    return unit(session.run({"embeddings": rows[None].astype(np.float32)})["vector"][0])


def embeddings(tokens: list[int]) -> np.ndarray:
    """Only these rows of the table are read, unless one is damaged."""
    mapped = map_unchecked(SIGLIP2, TOKEN_TABLE)
    if mapped is not None and len(mapped) // TOKEN_ROW.itemsize > max(tokens):
        rows = np.frombuffer(mapped, TOKEN_ROW, max(tokens) + 1)[tokens]
        if rows["checksum"].tolist() == list(map(row_checksum, tokens, rows["embedding"])):
            return rows["embedding"]
    return np.frombuffer(load_part(SIGLIP2, TOKEN_TABLE), TOKEN_ROW)[tokens]["embedding"]


@cache
def _tokeniser() -> Any:
    return require("sentencepiece").SentencePieceProcessor(model_proto=load_part(SIGLIP2, VOCABULARY))
