"""What a model is, what it gives, and what an index records about it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import numpy as np

from regionseek.errors import InvalidOption

Tensors = Mapping[str, np.ndarray]
GRAPH = "onnx"  # the part of a model that reads images


@dataclass(frozen=True)
class ModelSpec:
    """All that decides a model's output. The manifest stores it."""

    name: str
    sha256: str  # of the weights
    graph_version: int
    size: int  # the side of the input, in pixels

    @property
    def version(self) -> str:
        """For the families that are computed from this model, so that they are computed again when it changes."""
        return f"{self.graph_version}.{self.size}.{self.sha256[:12]}"


@dataclass(frozen=True)
class Weights:
    """One pinned file on huggingface.co."""

    repository: str
    revision: str
    sha256: str
    file: str = "model.safetensors"


class Tokens(NamedTuple):
    """One image as a model sees it. All are float32, and every vector has length 1."""

    whole: np.ndarray  # (dimensions,)
    patches: np.ndarray  # (side * side, dimensions), row by row
    attention: np.ndarray  # (side * side,): how much each patch counted for `whole`

    @property
    def side(self) -> int:
        return round(len(self.patches) ** 0.5)


class Model(ABC):
    """Says how to write an ONNX graph from weights, how to feed it and how to read it. It touches no file."""

    name: str
    weights: Weights
    graph_version: int  # changes whenever the graph does
    dimensions: int
    sizes: tuple[int, ...]
    default_size: int
    switch = "neural"  # the flag of `ingest` that fetches it
    parts: tuple[str, ...] = (GRAPH,)  # the files that are built for the cache, each named by its ending
    vocabulary: Weights | None = None  # a further file, which the cache keeps as it is

    @abstractmethod
    def build_graph(self, tensors: Tensors) -> bytes:
        """The serialised graph, for every size."""

    def build_part(self, part: str, tensors: Tensors) -> bytes:
        return self.build_graph(tensors)

    @abstractmethod
    def inputs(self, pixels: np.ndarray, size: int) -> Tensors:
        """The graph's inputs for one uint8 (h, w, 3) RGB image."""

    @abstractmethod
    def tokens(self, outputs: Tensors) -> Tokens: ...

    def spec(self, size: int | None = None) -> ModelSpec:
        size = self.default_size if size is None else size
        if not isinstance(size, Integral) or size not in self.sizes:
            choices = ", ".join(map(str, self.sizes))
            raise InvalidOption(f"The neural size cannot be {size!r}: choose one of {choices}")
        return ModelSpec(self.name, self.weights.sha256, self.graph_version, int(size))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to length 1 along the last axis. Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), np.finfo(np.float32).tiny)
