"""What every method of clustering checks first, and gives back."""

from typing import Any, NamedTuple

import numpy as np

from gpudtw._core.arrays import is_integer
from gpudtw._inputs.parameters import parse_count, parse_random_state

RANDOM_STARTS = 10  # for n_init="auto", as in scikit-learn


class Clusters(NamedTuple):
    centres: Any
    labels: np.ndarray
    inertia: float
    iterations: int | None
    warning: str | None
    medoids: np.ndarray | None = None


def parse_clusters(n_clusters: Any, series: int) -> int:
    if (count := parse_count("n_clusters", n_clusters)) > series:
        raise ValueError(f"{count} clusters were asked for, but X holds {series} series (n_samples={series}).")
    return count


def parse_starts(n_init: Any, are_random: bool) -> int:
    if isinstance(n_init, str) and n_init == "auto":
        return RANDOM_STARTS if are_random else 1
    return parse_count("n_init", n_init)


def parse_seed(random_state: Any) -> int:
    """A number, so that several runs can start from the same state."""
    rng = parse_random_state(random_state)
    return int(random_state if is_integer(random_state) else rng.integers(1 << 31))


def empty_warning(filled: int, count: int) -> str | None:
    if filled == count:
        return None
    return f"Only {filled} of the {count} clusters have members. X may hold too few series that differ under warping."
