"""The only door to CuPy. It opens on first use, because a CUDA context does not survive a fork."""

from typing import Any

INSTALL_ADVICE = 'In a clone of gpudtw, run: pip install ".[cuda13]" (or ".[cuda12]" if nvidia-smi shows CUDA 12).'


def cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise RuntimeError(f"The GPU needs CuPy, which did not import: {error}. {INSTALL_ADVICE}") from error
    except OSError as error:  # CuPy makes its cache folder as it is imported.
        raise RuntimeError(f"CuPy did not import: {error}. Set CUPY_CACHE_DIR to a writable folder.") from error
    return cupy
