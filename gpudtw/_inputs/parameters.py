"""Checks of single parameters: flags, counts, distances, weights and seeds."""

import math
from numbers import Real
from typing import Any

import numpy as np

from gpudtw._core.arrays import is_integer, to_numpy
from gpudtw._core.messages import about


def parse_distance(name: str, value: Any) -> float:
    if isinstance(value, bool | str) or not hasattr(value, "__float__") or not float(value) >= 0:
        raise ValueError(about(name, f"must be a distance of 0 or more, got {value!r}."))
    return float(value)


def parse_count(name: str, value: Any, or_zero: bool = False) -> int:
    if not is_integer(value) or value < 1 - or_zero:
        raise ValueError(about(name, f"must be {'0 or ' * or_zero}a positive int, got {value!r}."))
    return int(value)


def parse_match_limits(k: Any, max_distance: Any) -> tuple[int | None, float]:
    if k is None and max_distance is None:
        raise ValueError("k=None returns every match within max_distance, so give max_distance too.")
    count = None if k is None else min(parse_count("k", k), 1 << 60)
    return count, np.inf if max_distance is None else parse_distance("max_distance", max_distance)


def parse_exclusion(exclusion: Any, default: int) -> int:
    if exclusion is not None and not (is_integer(exclusion) and exclusion >= 0):
        raise ValueError(about("exclusion", f"must be a number of samples, 0 or more; got {exclusion!r}."))
    return default if exclusion is None else min(int(exclusion), 1 << 60)


def parse_flag(name: str, value: Any) -> bool:
    if value is False or value is True:
        return value
    if not isinstance(value, np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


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
        raise ValueError(about(name, f"must hold real numbers: {error}.")) from error
    if array.shape != (count,):
        raise ValueError(
            about(name, f"must have one number for each of the {count} series, but has shape {array.shape}.")
        )
    if (wrong := np.flatnonzero(~(np.isfinite(array) & (array >= 0)))).size:
        raise ValueError(about(name, f"must be finite and not negative, but {name}[{wrong[0]}] is {array[wrong[0]]}."))
    if not array.any():
        raise ValueError(f"{name} are all zero: at least one weight must be positive.")
    return array


def parse_random_state(random_state: Any) -> np.random.Generator:
    """None draws from NumPy's global generator, so that `np.random.seed` holds, as in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng((random_state or np.random).randint(1 << 31))
    if isinstance(random_state, np.random.Generator):
        return random_state
    if not is_integer(random_state):
        raise TypeError(f"random_state must be None, an int or a NumPy generator, got {random_state!r}.")
    return np.random.default_rng(parse_count("random_state", random_state, or_zero=True))
