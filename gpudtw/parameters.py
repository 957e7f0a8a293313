"""Checks of the parameters that averaging and clustering share."""

import math
from numbers import Real
from typing import Any

import numpy as np

from gpudtw.arrays import to_numpy
from gpudtw.options import is_integer, parse_count


def parse_tolerance(tol: Any) -> float:
    if not isinstance(tol, Real) or isinstance(tol, bool):
        raise TypeError(f"tol must be a number, got {tol!r}.")
    if not 0 <= float(tol) < math.inf:
        raise ValueError(f"tol must be finite and not negative, got {tol}.")
    return float(tol)


def parse_weights(weights: Any, count: int, name: str = "weights") -> np.ndarray:
    if weights is None:
        return np.ones(count)
    array = to_numpy(weights)
    try:
        if array.dtype.kind not in "fiubO":
            raise TypeError(f"it holds {array.dtype} values")
        array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}.") from error
    if array.shape != (count,):
        raise ValueError(f"{name} must have one number for each of the {count} series, but has shape {array.shape}.")
    if (wrong := np.flatnonzero(~(np.isfinite(array) & (array >= 0)))).size:
        raise ValueError(f"{name} must be finite and not negative, but {name}[{wrong[0]}] is {array[wrong[0]]}.")
    if not array.any():
        raise ValueError(f"{name} are all zero: at least one weight must be positive.")
    return array


def parse_random_state(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(1 << 31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    if not is_integer(random_state):
        raise TypeError(f"random_state must be None, an int or a NumPy generator, got {random_state!r}.")
    return np.random.default_rng(parse_count("random_state", random_state, or_zero=True))
