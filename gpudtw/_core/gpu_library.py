"""The only door to CuPy. It opens on first use, because a CUDA context does not survive a fork."""

import re
from importlib import metadata
from typing import Any


def install_advice(*extras: str) -> str:
    """How to install the extras "cuda" and any others, for the CUDA that an installed PyTorch uses."""

    def command(major: int) -> str:
        return f'".[{",".join(f"{extra}{major}" for extra in ("cuda", *extras))}]"'

    if (major := cuda_of_torch()) in (12, 13):
        return f"In a clone of gpudtw, run: pip install {command(major)}, which matches your PyTorch."
    return f"In a clone of gpudtw, run: pip install {command(13)} (or {command(12)} if nvidia-smi shows CUDA 12)."


def cuda_of_torch() -> int | None:
    """Its major version. PyTorch takes seconds to import, so its metadata is asked instead."""
    for torch in metadata.distributions(name="torch"):
        if found := re.search(r"[-+]cu(1\d)", " ".join([torch.version, *(torch.requires or [])])):
            return int(found[1])
    return None


def cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise RuntimeError(f"The GPU needs CuPy, which did not import: {error}. {install_advice()}") from error
    except OSError as error:  # CuPy makes its cache folder as it is imported.
        raise RuntimeError(f"CuPy did not import: {error}. Set CUPY_CACHE_DIR to a writable folder.") from error
    return cupy
