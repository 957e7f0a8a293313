"""Gaps in series, filled along straight lines."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from gpudtw import results
from gpudtw.arrays import Home, namespace, to_host
from gpudtw.jit import inlined, kernel
from gpudtw.options import LayoutOption, parse_layout
from gpudtw.reading import is_one_series, read_with_gaps
from gpudtw.series import Collection
from gpudtw.signatures import public_function

SOUND = -1  # in place of the position of a fault
MASK_BITS = 64


@public_function
def interpolate_missing(X: Any, *, layout: LayoutOption = None) -> Any:
    """Fill the gaps (NaN or masked values) in each channel of each series by linear interpolation.

    A gap at either end of a channel takes the nearest value. Trailing steps that are missing in every
    channel are padding, and stay NaN. An infinite value, or a channel without values, is a ValueError.

    X is a collection, or one series of shape (time,). The result is new, and has its shape, kind and device.
    A list whose series differ in length gives a list. GPU arrays pass through the host, a part at a time.
    """
    return fill_gaps(X, "X", parse_layout(layout))


def fill_gaps(X: Any, name: str, layout: str | None) -> Any:
    """`interpolate_missing`, with the name that its errors use for X."""
    home = Home.of_untracked(X)
    with home.entered():
        single = is_one_series(X)
        x = read_with_gaps(X, name, layout, single)
        result = results.LikeInput(x, single, home)
        for chunk in x.chunks():
            given, first = x.take(chunk, trim=False).values, int(result.starts[chunk.start])
            target = result.values[first : first + len(given)]
            target[...] = namespace(target).asarray(given)
            values = to_host(target)
            index, position = _fill_series(values.ravel(), x.lengths[chunk], x.channels)
            if position != SOUND:
                raise _refusal(x, chunk.start + index, position, single)
            if values is not target:
                target[...] = namespace(target).asarray(values)
        return result.delivered()


def _refusal(x: Collection, index: int, position: int, single: bool) -> ValueError:
    where = x.name if single else f"{x.name} series {index}"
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
        if position != SOUND:
            return index, position
        start = stop
    return 0, SOUND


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
            if np.isnan(series[position]):  # unless it was filled with the gap before it
                fault = _bridge(series, position, end, channels)
                if fault != SOUND:
                    return fault
    return SOUND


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
        if np.isinf(value):  # the ends are further apart than the largest float
            value = left / steps * (steps - step) + right / steps * step
        series[start + (step - 1) * channels] = value
    return SOUND
