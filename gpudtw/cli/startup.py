"""Start-up and exit, which are most of a small command's time. This affects the whole process."""

import atexit
import gc
import sys

# Imports leave 100,000s of objects and next to no garbage, and Python's default would search them hundreds of times.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def prepare_process() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or the exit takes every module apart
    if "scipy.linalg" not in sys.modules:
        _import_numba_without_blas()


def _import_numba_without_blas() -> None:
    """Before its first kernel, Numba imports SciPy's linear algebra just to see if it is there. No kernel uses it."""
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    try:
        import numba.np.arraymath  # noqa: F401
    finally:
        del sys.modules["scipy.linalg"]
