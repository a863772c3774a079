"""Numba, as every loop of ours uses it."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(signature: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile now, without the GIL, and keep the result on disk if any cache folder can be written."""

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return njit(signature, nogil=True, cache=True, **options)(function)
        except RuntimeError:  # a read-only install, run by a user with no home folder
            return njit(signature, nogil=True, **options)(function)

    return compile_function
