"""Numba, as every loop of ours uses it. Importing this loads Numba, which takes about a third of a second."""

import logging
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE = 64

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


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.void(address), generate


@njit(inline="always")
def prefetch_bytes(address: int, size: int) -> None:
    """Start loading memory that the processor cannot guess will be read."""
    for offset in range(0, size + CACHE_LINE - 1, CACHE_LINE):
        prefetch(address + offset)
