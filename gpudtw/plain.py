"""Host input that needs only its values checked, so that a kernel can take it without the general route.

Anything else gives None.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpudtw.arrays import is_pandas
from gpudtw.batch import Batch
from gpudtw.options import FLOAT32, FLOAT64, Options
from gpudtw.reading import from_numbers, looks_swapped
from gpudtw.results import ALWAYS_FITS
from gpudtw.series import Collection

MOST_VALUES = 1 << 18  # that are worth converting on the chance
MOST_SERIES = 1 << 12


class Side(NamedTuple):
    values: np.ndarray  # (steps, channels)
    layout: np.ndarray  # starts, lengths, radii
    series: int
    shortest: int
    longest: int

    def batch(self) -> Batch:
        return Batch(self.values, self.layout[0], self.layout[1], self.layout[2])


def plain_floats(X: Any) -> np.ndarray | None:
    """A NumPy array or pandas object that is one series, or a collection whose shape needs no remark."""
    X = X.to_numpy() if type(X) is not np.ndarray and is_pandas(X) else X
    if type(X) is not np.ndarray or X.dtype not in (FLOAT64, FLOAT32) or not 0 < X.nbytes <= ALWAYS_FITS:
        return None
    return X if 0 < X.ndim < 3 or (X.ndim == 3 and _axes_suit(*X.shape[1:])) else None


def as_stack(array: np.ndarray) -> np.ndarray:
    """A view as (series, time, channels)."""
    return array if array.ndim == 3 else array.reshape(-1, array.shape[-1], 1)


def plain_array(value: Any, options: Options) -> np.ndarray | None:
    """As an array of the dtype to compute in, if it is NumPy's, pandas', or a list of numbers or of such lists."""
    if type(value) is not np.ndarray:
        if type(value) is list:
            value = from_numbers(value) if len(value) <= MOST_VALUES else None
        elif is_pandas(value) and value.size <= MOST_VALUES:
            value = value.to_numpy()
        if type(value) is not np.ndarray:
            return None
    dtype = value.dtype
    if dtype.kind in "iu" and value.size <= MOST_VALUES:
        value, dtype = value.astype(FLOAT64), FLOAT64
    suits = (dtype is FLOAT64 or dtype in (FLOAT32, FLOAT64)) if options.dtype is None else dtype == options.dtype
    return value if suits else None


def plain_side(value: Any, options: Options) -> Side | None:
    """Of the caller's collection, or of a checked one."""
    if type(value) is Collection:
        if value.scale != 1 or value.offset is not None or len(value.lengths) > MOST_SERIES:
            return None
        padded = type(value.source) is np.ndarray and (value.ragged or value.source.shape[1] != value.lengths[0])
        value = None if padded or value.source[0].dtype != value.dtype else value.source
    if type(value) is list and value and type(value[0]) is np.ndarray:
        return _ragged_side(value, options)
    if (array := plain_array(value, options)) is None or not 0 < array.size <= MOST_VALUES or array.ndim < 2:
        return None
    count, length, *channels = array.shape
    if count > MOST_SERIES or len(channels) > 1 or (channels and not _axes_suit(length, channels[0])):
        return None
    values = np.ascontiguousarray(array).reshape(count * length, -1)
    return Side(values, even_layout(count, length, options.window.radius(length)), count, length, length)


def _ragged_side(series: list[Any], options: Options) -> Side | None:
    first = series[0]
    if len(series) > MOST_SERIES // 16 or not 1 <= first.ndim <= 2:
        return None
    if not all(type(each) is np.ndarray and each.dtype == first.dtype and each.ndim == first.ndim for each in series):
        return None
    lengths, starts, channels = list(map(len, series)), [0], first.shape[1] if first.ndim == 2 else 1
    for length in lengths:
        starts.append(starts[-1] + length)
    if not (min(lengths) and 0 < starts[-1] * channels <= MOST_VALUES) or looks_swapped(channels, max(lengths)):
        return None
    if first.ndim == 2 and any(each.shape[1] != channels for each in series):
        return None
    if (values := plain_array(np.concatenate(series), options)) is None:
        return None
    layout = np.array([starts[:-1], lengths, list(map(options.window.radius, lengths))], np.int64)
    return Side(np.ascontiguousarray(values).reshape(-1, channels), layout, len(series), min(lengths), max(lengths))


@lru_cache(maxsize=32)
def even_layout(count: int, length: int, radius: int) -> np.ndarray:
    return np.array([np.arange(count) * length, np.full(count, length), np.full(count, radius)], np.int64)


def _axes_suit(steps: int, channels: int) -> bool:
    return channels == 1 or (steps > 1 and not looks_swapped(channels, steps))
