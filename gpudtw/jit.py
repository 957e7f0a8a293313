"""How the CPU kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit

from gpudtw.kernel_cache import KernelCache

_BACKENDS = Path(__file__).parent / "backends"
_SOURCES = b"".join(
    path.read_bytes() for path in [*sorted(_BACKENDS.glob("cpu/*.py")), _BACKENDS / "functions/geometry.py"]
)
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:12]


def kernel(function: Callable[..., Any]) -> Any:
    """An entry point: releases the GIL, and is cached on disk where a folder is writable."""
    # Numba's cache misses edits to a callee in another file, so the name tracks all of them.
    function.__qualname__ += f"_{_DIGEST}"
    dispatcher = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder is writable.
        dispatcher._cache = KernelCache(function)
    return dispatcher


# Part of a kernel. It allocates nothing, so it can skip reference counts and Python wrappers.
inlined: Any = njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, error_model="numpy")
