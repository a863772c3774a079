"""Runs a model's graph on ONNX Runtime: one session a graph and process, one thread a call."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from regionseek.models.base import GRAPH, Model, ModelSpec, Tensors, Tokens
from regionseek.models.cache import find_part
from regionseek.models.extra import require
from regionseek.models.table import model_of

# The runtime has no type for this failure. These are the words of its arena, and of C++ on each system.
_OUT_OF_MEMORY = re.compile(r"failed to allocate|bad[_ ]alloc|cannot allocate memory", re.IGNORECASE)
_FATAL_ONLY = 4  # any lesser failure is raised, and need not be printed as well

_opening = threading.Lock()


def run(spec: ModelSpec, pixels: np.ndarray) -> Tokens:
    """The tokens of one uint8 (h, w, 3) RGB image.

    There are no batches: activations are quantised by their range, which batch mates would change.
    """
    model = model_of(spec)
    return model.tokens(session_of(model).run(model.inputs(pixels, spec.size)))


class Session:
    def __init__(self, graph: Path | bytes) -> None:
        """From a file the runtime loads sooner and keeps one copy less, but it takes only names that are text."""
        if isinstance(graph, Path) and not str(graph).isprintable():
            graph = graph.read_bytes()
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        # The graph is written already fused; looking for more only delays start-up.
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        with _memory_errors():
            # With its fallback, the runtime prints a failure to standard output and tries the same provider again.
            self._session = runtime.InferenceSession(
                graph, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Tensors) -> Tensors:
        with _memory_errors():
            return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))


def session_of(model: Model, part: str = GRAPH) -> Session:
    with _opening:
        return _session(model, part)


@cache
def _session(model: Model, part: str) -> Session:
    require("onnxruntime")  # a missing extra is named before a missing model
    return Session(find_part(model, part))


@contextmanager
def _memory_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError("there is not enough memory to run the model") from error
        raise
