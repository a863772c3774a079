"""Numba, as every loop of ours uses it. Importing this loads Numba, which takes about a third of a second."""

import logging
from collections.abc import Callable
from typing import Any

from numba import njit

log = logging.getLogger(__name__)


def compiled(signature: Any, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile now, without the GIL, and keep the result on disk if the cache can be used."""

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return njit(signature, nogil=True, cache=True, **options)(function)
        except Exception as error:  # unpickling a damaged cache can raise anything; a fault of ours comes again below
            log.info("compiling %s without Numba's cache: %r", function.__name__, error)
            return njit(signature, nogil=True, **options)(function)

    return compile_function
