"""How the CPU kernels are compiled and cached."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.extending import register_jitable

from gpudtw._core.kernel_cache import KernelCache
from gpudtw._core.sources import source_digest


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point: releases the GIL, and is cached on disk where a folder is writable."""
    # Numba's cache misses edits to a callee in another file, so the name tracks every file with compiled code.
    function.__qualname__ += "_" + source_digest("from numba", "_core.jit import", "measures.band import Band")
    dispatcher = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # No folder is writable.
        dispatcher._cache = KernelCache(function)
    return dispatcher


# Part of a kernel. It allocates nothing, so it can skip reference counts and Python wrappers.
INLINED = {"forceinline": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
# Unlike `njit`, this does not compile a function again for each constant that it is called with.
inlined: Any = register_jitable(**INLINED)
