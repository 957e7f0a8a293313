"""Gaps in series, filled along straight lines."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gpudtw._core.arrays import namespace, to_host
from gpudtw._core.hints import ResultArray, SeriesCollection
from gpudtw._core.jit import inlined, kernel
from gpudtw._core.location import ArrayLocation
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import LayoutOption, parse_layout
from gpudtw._inputs.reading import is_one_series, read_with_gaps
from gpudtw._inputs.signatures import public_function

NO_FAULT = -1  # in place of the position of a fault
MASK_BITS = 64


@public_function
def interpolate_missing(X: SeriesCollection, *, layout: LayoutOption = None) -> ResultArray:
    """Fill the gaps (NaN or masked values) in each channel of each series along straight lines.

    A gap at either end of a channel takes the nearest value. Trailing steps that are missing in every channel are
    padding, and stay NaN. An infinite value, or a channel without values, is a ValueError. GPU arrays pass through
    the host, a part at a time.

    Parameters
    ----------
    X : array-like
        A collection, or one series of shape (time,).

    Returns
    -------
    array or list of arrays
        It has the shape, kind and device of X, and keeps its NaN padding. A list whose series differ in length
        gives a list.

    Examples
    --------
    >>> gpudtw.interpolate_missing([1, np.nan, np.nan, 4, np.nan])
    array([ 1.,  2.,  3.,  4., nan])
    """
    return fill_gaps(X, "X", parse_layout(layout))


def fill_gaps(X: Any, name: str, layout: str | None, ids: Any = None) -> Any:
    """`interpolate_missing`, with the names that its errors use for X and for its series."""
    location = ArrayLocation.of_untracked(X)
    with location.entered():
        single = is_one_series(X)
        x = read_with_gaps(X, name, layout, single)
        x.ids = ids
        result = results.LikeInput(x, single, location)
        for chunk in x.chunks():
            given, first = x.take(chunk, trim=False).values, int(result.starts[chunk.start])
            target = result.values[first : first + len(given)]
            target[...] = namespace(target).asarray(given)
            values = to_host(target)
            index, position = _fill_series(values.ravel(), x.lengths[chunk], x.channels)
            if position != NO_FAULT:
                raise _refusal(x, chunk.start + index, position, single)
            if values is not target:
                target[...] = namespace(target).asarray(values)
        return result.delivered()


def _refusal(x: Collection, index: int, position: int, single: bool) -> ValueError:
    where = x.name if single else x.name_of(index)
    step, channel = divmod(position, x.channels)
    if np.isinf(float(x.source[index][step, channel])):
        return ValueError(f"{where} has an infinite value at position {step}.")
    return ValueError(f"{where} has no values{f' in channel {channel}' * (x.channels > 1)} to interpolate from.")


@kernel
def _fill_series(values: np.ndarray, lengths: np.ndarray, channels: int) -> tuple[int, int]:
    """Fill series that lie end to end. Returns the first faulty one, and the position in it."""
    start = 0
    for index in range(len(lengths)):
        stop = start + lengths[index] * channels
        position = _fill(values[start:stop], channels)
        if position != NO_FAULT:
            return index, position
        start = stop
    return 0, NO_FAULT


@inlined
def _fill(series: np.ndarray, channels: int) -> int:
    """Fill a flattened (time, channels) series in place. Returns the position of a fault."""
    end = len(series)
    while end and np.isnan(series[end - 1]):
        end -= 1
    if end == 0:
        return 0
    end = len(series) if end == len(series) else -(-end // channels) * channels
    for first in range(0, end, MASK_BITS):
        # A test of each value would be a branch that scattered gaps make unpredictable. This loop vectorises.
        block, marks = series[first : min(first + MASK_BITS, end)], np.uint64(0)
        for offset in range(len(block)):
            marks |= np.uint64(not abs(block[offset]) < np.inf) << np.uint64(offset)
        while marks:
            position = first + int(trailing_zeros(np.int64(marks)))
            marks &= marks - np.uint64(1)
            if np.isinf(series[position]):
                return position
            if np.isnan(series[position]):  # It may have been filled with the gap before it.
                fault = _bridge(series, position, end, channels)
                if fault != NO_FAULT:
                    return fault
    return NO_FAULT


@inlined
def _bridge(series: np.ndarray, start: int, end: int, channels: int) -> int:
    """Fill one channel's run of gaps from its start. Returns the position of a fault."""
    stop, steps = start + channels, 2
    while stop < end and np.isnan(series[stop]):
        stop, steps = stop + channels, steps + 1
    if start < channels and stop >= end:
        return start
    left = np.float64(series[start - channels if start >= channels else stop])
    right = np.float64(series[stop]) if stop < end else left
    if np.isinf(right):
        return stop
    slope = (right - left) / steps
    for step in range(1, steps):
        value = slope * step + left
        if np.isinf(value):  # The ends are further apart than the largest float.
            value = left / steps * (steps - step) + right / steps * step
        series[start + (step - 1) * channels] = value
    return NO_FAULT
