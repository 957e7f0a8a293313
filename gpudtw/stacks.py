"""Series that a kernel can take as they are, since the general route takes longer to set up than small ones to run."""

from typing import Any

import numpy as np

from gpudtw.options import FLOAT32, FLOAT64
from gpudtw.results import ALWAYS_FITS


def plain_floats(X: Any) -> np.ndarray | None:
    """A NumPy array or pandas object as an array, if it is one series or a collection whose shape needs no remark."""
    if type(X) is not np.ndarray:
        if not hasattr(type(X), "iloc"):
            return None
        X = X.to_numpy()  # many times quicker than np.asarray
    if X.dtype not in (FLOAT64, FLOAT32) or not 0 < X.ndim < 4 or not 0 < X.nbytes <= ALWAYS_FITS:
        return None
    return X if X.ndim < 3 or (X.shape[1] > 1 and X.shape[2] <= 4 * X.shape[1]) else None


def as_stack(array: np.ndarray) -> np.ndarray:
    """A view as (series, time, channels)."""
    return array if array.ndim == 3 else array.reshape(-1, array.shape[-1], 1)
