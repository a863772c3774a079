"""Settings of glibc's allocator for the processes that are ours alone. Elsewhere they do nothing."""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def _set(parameter: int, value: int) -> None:
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(parameter, value)


def keep_freed_memory() -> None:
    """Else each image's arrays go back to the system and are faulted in again, a quarter of a worker's time."""
    _set(_TRIM_THRESHOLD, 64 * 2**20)
    _set(_MMAP_THRESHOLD, 32 * 2**20)


def share_heaps() -> None:
    """Else each of a server's threads grows a heap of its own to the size of the largest request it has met."""
    _set(_ARENA_MAX, 2)
