"""The only door to Dask and Zarr, which are optional and slow to import."""

import importlib
from typing import Any


def distributed() -> Any:
    return _imported("distributed", "A cluster needs Dask")


def cloudpickle() -> Any:
    return _imported("cloudpickle", "A cluster needs Dask's cloudpickle")


def zarr() -> Any:
    return _imported("zarr", "A store on disk needs Zarr")


def _imported(module: str, need: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RuntimeError(
            f'{need}, which did not import: {error}. In a clone of gpudtw, run: pip install ".[cluster]"'
        ) from error
