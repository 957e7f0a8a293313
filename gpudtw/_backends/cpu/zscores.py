"""Z-scores of each channel of each series. Sums run in order of time, as those of the search's stretches do."""

import math
from typing import Any

import numpy as np

from gpudtw._backends.cpu.vectors import lane_count, lanes_of, load, scratch, smaller, splat, store
from gpudtw._core.arrays import FLOAT64
from gpudtw._core.jit import inlined, kernel

# A sum of squares between these has neither overflowed, nor lost anything to underflow.
_MIN_SQUARES, _MAX_SQUARES = 1e-200, 1e200
_STEPS_IN_CACHE = 4096


def standardize(values: Any, starts: Any, lengths: Any, result: Any) -> None:
    if values.shape[1] >= lane_count(FLOAT64) and (longest := int(lengths.max())) <= _STEPS_IN_CACHE:
        _in_lanes(values, starts, lengths, longest, result)
    else:
        _by_channel(values, starts, lengths, None if values.shape[1] == 1 else values.shape[1], result)


@kernel
def _by_channel(values: Any, starts: Any, lengths: Any, channels: int | None, result: Any) -> None:
    stride = 1 if channels is None else channels  # A constant stride lets the last pass vectorise.
    for series in range(len(starts)):
        for channel in range(stride):
            _channel(values.flat, result.flat, lengths[series], starts[series] * stride + channel, stride)


@kernel
def _in_lanes(values: Any, starts: Any, lengths: Any, longest: int, result: Any) -> None:
    doubles = np.empty(0)
    line, factors = scratch(longest, doubles), scratch(1, doubles)
    for series in range(len(starts)):
        start, end = starts[series], starts[series] + lengths[series]
        _channels_in_lanes(values[start:end], result[start:end], line[: end - start], factors)


@inlined
def _channels_in_lanes(series: Any, result: Any, line: Any, factors: Any) -> None:
    (length, channels), lanes = series.shape, lanes_of(line)
    for start in range(0, channels, lanes):
        first = min(start, channels - lanes)
        for step in range(length):
            for lane in range(lanes):
                line[step, lane] = series[step, np.uintp(first + lane)]
        standardize_lanes(line, factors)
        for step in range(length):
            for lane in range(lanes):
                result[step, np.uintp(first + lane)] = line[step, lane]


@inlined
def _channel(values: Any, result: Any, length: int, first: int, stride: int) -> None:
    scale = 1.0
    origin, mean, squares = _moments(values, length, first, stride, scale)
    if not _MIN_SQUARES < squares < _MAX_SQUARES:
        peak = 0.0
        for step in range(length):
            peak = max(peak, abs(values[np.uintp(first + step * stride)]))
        scale = math.ldexp(1.0, min(-math.frexp(peak)[1], 1000))  # This is exact, so it changes no digit.
        origin, mean, squares = _moments(values, length, first, stride, scale)
    factor = math.sqrt(length / squares) if squares > 0 else 0.0
    for step in range(length):
        at = np.uintp(first + step * stride)
        result[at] = (values[at] * scale - origin - mean) * factor


@inlined
def _moments(values: Any, length: int, first: int, stride: int, scale: float) -> tuple[float, float, float]:
    """Values are measured from the first one, so that a constant's deviations are exactly 0."""
    origin, mean, squares = values[first] * scale, 0.0, 0.0
    for step in range(length):
        mean += values[np.uintp(first + step * stride)] * scale - origin
    mean /= length
    for step in range(length):
        squares += (values[np.uintp(first + step * stride)] * scale - origin - mean) ** 2
    return origin, mean, squares


@inlined
def standardize_lanes(line: Any, factors: Any) -> None:
    """`standardize` on vectors, step for step, so that a stretch equal to the query is at distance 0."""
    length, zero = len(line), splat(line, 0)
    least = zero
    for step in range(length):
        least = smaller(least, smaller(load(line, step), zero - load(line, step)))
    store(factors, 0, least)
    for lane in range(lanes_of(line)):
        factors[0, lane] = (
            1.0 if 1e-100 < -factors[0, lane] < 1e100 else math.ldexp(1.0, min(-math.frexp(factors[0, lane])[1], 1000))
        )
    scale = load(factors, 0)
    origin, mean, variance = load(line, 0) * scale, zero, zero
    for step in range(length):
        mean = mean + (load(line, step) * scale - origin)
    mean = mean / splat(line, length)
    for step in range(length):
        deviation = load(line, step) * scale - origin - mean
        store(line, step, deviation)
        variance = variance + deviation * deviation
    store(factors, 0, variance)
    for lane in range(lanes_of(line)):
        factors[0, lane] = math.sqrt(length / factors[0, lane]) if factors[0, lane] > 0 else 0.0
    factor = load(factors, 0)
    for step in range(length):
        store(line, step, load(line, step) * factor)
