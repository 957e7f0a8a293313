"""What the soft-DTW primitive takes besides its series."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpudtw._core.arrays import Array
from gpudtw._core.messages import about

MAX_GAMMA = 1e20  # the kernels' walls must still outweigh it in float32


def parse_gamma(gamma: Any) -> float:
    if isinstance(gamma, bool) or not isinstance(gamma, int | float | np.integer | np.floating):
        raise TypeError(f"gamma must be a number, got {gamma!r}.")
    if gamma < 0:
        raise ValueError(about("gamma", f"must not be negative, got {gamma}."))
    if not float(gamma) <= MAX_GAMMA:
        raise ValueError(about("gamma", f"must be a number from 0 to {MAX_GAMMA:g}, got {gamma}."))
    return float(gamma)


@lru_cache(maxsize=64)
def in_base_two(gamma: float, dtype: np.dtype) -> tuple[Any, Any]:
    """The halvings of a path's weight for each unit of cost, and the cost of one halving. Both are finite."""
    unit = gamma * math.log(2)
    return dtype.type(1 / max(unit, float(np.finfo(dtype).tiny))), dtype.type(unit)


class Derivatives(NamedTuple):
    """C-ordered arrays to fill for matched pairs. They may be longer than the series, and get 0 there."""

    x: Array | None = None  # (pairs, steps, channels)
    y: Array | None = None
    alignment: Array | None = None  # (pairs, x steps, y steps): the derivative by each point cost

    def part(self, span: slice) -> "Derivatives":
        return Derivatives(*(None if array is None else array[span] for array in self))
