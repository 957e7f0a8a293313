"""`distance` and `align` of one plain pair on the host, which people call in loops.

It runs the usual kernels without the usual set-up, so it gives the same bits. It returns None for anything else,
bad input and any option that it does not know included, and leaves that to the general route.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpudtw._backends import pair_alignment, pair_distance
from gpudtw._core.arrays import FLOAT32, FLOAT64, is_pandas
from gpudtw._inputs.frames import column_names
from gpudtw._inputs.options import Options
from gpudtw._inputs.reading import from_numbers, looks_swapped
from gpudtw._inputs.units import sums_may_stall
from gpudtw.measures.band import band_width
from gpudtw.measures.cost import Cost

KNOWN_OPTIONS = frozenset({"window", "mode", "cost", "penalty", "layout", "dtype", "device", "n_jobs", "progress"})
MAX_CONVERTED_VALUES = 1 << 18  # More are not worth converting on the chance that they suit.
MAX_CELLS = 1 << 26  # A longer call would be slow to heed Ctrl-C.
MAX_PENALTY = 1e12  # Below this, no cost of so few cells overflows.


def distance(x: Any, y: Any, given: Mapping[str, Any]) -> float | None:
    if (pair := _plain_pair(x, y, given)) is None:
        return None
    result = pair_distance(*pair)
    return result if result < math.inf else None


def alignment(x: Any, y: Any, given: Mapping[str, Any]) -> tuple[float, np.ndarray] | None:
    if given.get("mode", "dependent") != "dependent" or (pair := _plain_pair(x, y, given)) is None:
        return None
    return pair_alignment(*pair)


def _plain_pair(x: Any, y: Any, given: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray, int, Cost] | None:
    """The two series, their radius and the cost. The kernels check the values."""
    if not KNOWN_OPTIONS.issuperset(given) or callable(given.get("cost")):
        return None
    options = Options.parse(given)
    if options.cost.traits.on_unit_vectors or options.cost.traits.stepped:
        return None
    if options.device not in ("auto", "cpu") or options.progress or options.cost.penalty >= MAX_PENALTY:
        return None
    if not (type(x) is type(y) is np.ndarray and x.dtype is y.dtype is FLOAT64 and options.dtype is None):
        if column_names(x) != column_names(y):
            return None
        x, y = _plain_array(x, options.dtype), _plain_array(y, options.dtype)
        if x is None or y is None or x.dtype != y.dtype:
            return None
    if x.ndim != 1 or y.ndim != 1:
        if x.ndim != 2 or x.shape[1:] != y.shape[1:]:
            return None
        if options.layout == "channels_first":
            return None
        shorter, channels = min(len(x), len(y)), x.shape[1]
        if channels > 1 and (options.independent or shorter == 1 or looks_swapped(shorter, channels)):
            return None
    n, m = len(x), len(y)
    longer = n if n > m else m
    radius = options.window.radius(longer)
    if not 0 < x.size * m <= MAX_CELLS and not 0 < x.size * min(m, band_width(n, m, radius)) <= MAX_CELLS:
        return None
    if x.itemsize == 4 and options.dtype is None and sums_may_stall(longer, x.size // n, options.cost.traits.rooted):
        return None
    return np.ascontiguousarray(x), np.ascontiguousarray(y), radius, options.cost


def _plain_array(value: Any, dtype: np.dtype | None) -> np.ndarray | None:
    """The value as an array of the dtype to compute in, if it is NumPy's, pandas' or a list of numbers."""
    if type(value) is list:
        value = from_numbers(value) if len(value) <= MAX_CONVERTED_VALUES else None
    elif is_pandas(value) and value.size <= MAX_CONVERTED_VALUES:
        value = value.to_numpy()
    if type(value) is not np.ndarray:
        return None
    if value.dtype.kind in "iu" and value.size <= MAX_CONVERTED_VALUES:
        value = value.astype(FLOAT64)
    return value if value.dtype in ((FLOAT32, FLOAT64) if dtype is None else (dtype,)) else None
