"""When to load the compiled loops. That takes a third of a second, so NumPy serves until it has cost about as much."""

import sys
import threading
from importlib import import_module

INTERPRETED_BYTES = 100_000_000

LARGE_INDEX = 16_384  # images; about the fewest for which one search may load them

_LOOPS = "regionseek.search.grid.kernels"
_interpreted = 0


def compiling_pays(work_bytes: int) -> bool:
    """Counts the work, which the caller does in NumPy if the answer is no."""
    global _interpreted
    _interpreted += work_bytes
    return _interpreted >= INTERPRETED_BYTES or "regionseek.compiling" in sys.modules


def expect(work_bytes: int) -> None:
    """Before a job that comes in pieces: if all of it is too much for NumPy, no piece is done that way."""
    if _needs_loading(work_bytes):
        import_module(_LOOPS)


def expect_soon(work_bytes: int) -> None:
    """As `expect`, on another thread while the query is described. Whoever needs the loops sooner waits to import."""
    if _needs_loading(work_bytes):
        threading.Thread(target=import_module, args=[_LOOPS]).start()


def _needs_loading(work_bytes: int) -> bool:
    return _LOOPS not in sys.modules and _interpreted + work_bytes >= INTERPRETED_BYTES


def compile_ahead() -> None:
    """Fill Numba's cache, so that the first search of a large index does not wait some seconds for the compiler."""
    import_module("regionseek.sketch.sweeps")
    import_module("regionseek.search.grid.sifting")
    import_module("regionseek.regions.sweep")
