"""Whole soft-DTW tables, a vector of pairs at a time.

Only a checkpoint every few strips is kept. The backward pass fills the strips between two again, as
far right as any flow reaches, so memory grows with the root of a table's height.

The work on a vector is cut into stages: the segments between checkpoints downwards, then upwards.
All state is in a `Room`, so a long pair can be left between stages.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpudtw.backends.cpu.recurrence import band_limits
from gpudtw.backends.cpu.soft_rows import (
    STRIPS_AT_ONCE,
    Shape,
    add_pulls,
    drain_strip,
    fill_strip,
    place,
    samples,
    sum_channels,
)
from gpudtw.backends.cpu.soft_vectors import store_run
from gpudtw.backends.cpu.vectors import as_integers, infinite_outside, lanes_of, load_run, splat
from gpudtw.jit import inlined, kernel

# Vectors in `Room.notes`. The last three hold integers.
SHARPNESS, ORIGIN, ROWS, PULLS, LOWEST, DIAGONALS, PACKED = range(7)
NOTES = 7


class Room(NamedTuple):
    """Flat scratch arrays. The last four are empty unless derivatives are wanted."""

    notes: np.ndarray
    x: np.ndarray  # a vector for each strip and channel
    y: np.ndarray  # a line for each channel
    mantissas: np.ndarray
    halvings: np.ndarray
    costs: np.ndarray
    checkpoints: np.ndarray
    shares: np.ndarray
    flows: np.ndarray
    y_pulls: np.ndarray


class Extent(NamedTuple):
    """The union of a vector's tables and bands."""

    strips: int
    columns: int
    lowest: int
    highest: int
    banded: bool
    alike: bool  # every lane has the same row of the same series


@kernel
def soft_values(x: Any, y: Any, pairs: Any, gamma: float, shape: Shape, room: Any, stages: Any, values: Any) -> None:
    """Run a span of stages for each (row, column) of `pairs`, and write its value at the same index.

    `x` and `y` are (values, starts, lengths, radii, peaks), and `room` is a Room's fields.
    """
    room = Room(*room)
    for first in range(0, len(pairs), shape.pairs):
        own = pairs[first : first + shape.pairs]
        _descend(x, y, own, gamma, shape, room, stages, values[first:])


@kernel
def soft_derivatives(
    x: Any, y: Any, pairs: Any, gamma: float, shape: Shape, room: Any, stages: Any, values: Any, wanted: Any
) -> int:
    """As `soft_values`, and fill the `wanted` arrays that are not empty, at the pair's row.

    `stages` also holds the column beyond which no flow is left. That is returned, for the next call.
    """
    room, reach = Room(*room), 0
    for first in range(0, len(pairs), shape.pairs):
        own = pairs[first : first + shape.pairs]
        extent = _descend(x, y, own, gamma, shape, room, stages, values[first:])
        reach = min(stages[2], extent.columns)
        if stages[0] <= shape.segments < stages[1]:
            _pour(y, own, shape, room)
        for stage in range(max(stages[0], shape.segments), stages[1]):
            reach = _ascend(x, y, own, shape, room, extent, 2 * shape.segments - 1 - stage, reach, wanted)
        if stages[1] == 2 * shape.segments and wanted[1].size:
            _write_y_gradients(y, own, shape, room, wanted[1])
    return reach


@kernel
def peaks(values: Any, starts: Any, lengths: Any) -> np.ndarray:
    """Each series' largest magnitude, or NaN if it has a value that is not finite."""
    result, channels = np.empty(len(starts)), values.shape[1]
    for index in range(len(starts)):
        peak, finite = 0.0, True
        for value in values.ravel()[starts[index] * channels : (starts[index] + lengths[index]) * channels]:
            peak, finite = max(peak, abs(value)), finite & (abs(value) < np.inf)
        result[index] = peak if finite else np.nan
    return result


@inlined
def _descend(x: Any, y: Any, own: Any, gamma: float, shape: Shape, room: Room, stages: Any, values: Any) -> Extent:
    extent = _measure(x, y, own, gamma, shape, room)
    if stages[0] == 0:
        _pack(x, y, own, shape, room, extent.alike)
        room.mantissas[:], room.halvings[:] = 1, np.inf
    for segment in range(stages[0], min(stages[1], shape.segments)):
        if room.checkpoints.size and segment * shape.segment < extent.strips:
            _checkpoint(shape, room, extent, segment, False)
        _fill_segment(x, own, shape, room, extent, segment, extent.columns, None)
    if stages[0] < shape.segments <= stages[1]:
        for pair in range(len(own)):
            at = _column(shape, y[2][own[pair, 1]] - 1) + pair
            halvings = np.float64(room.halvings[at]) - math.log2(np.float64(room.mantissas[at]))
            value = halvings / room.notes[SHARPNESS * lanes_of(values) + pair]
            values[pair] = 0 if gamma == 0 and value < 0 else value
    return extent


@inlined
def _column(shape: Shape, column: int) -> int:
    return place(shape, column + shape.trail)


@inlined
def _lane(shape: Shape, row: int, pair: int) -> int:
    """Of a row within its strip."""
    return (shape.group - 1 - row) * shape.pairs + pair


@inlined
def _measure(x: Any, y: Any, own: Any, gamma: float, shape: Shape, room: Room) -> Extent:
    """Note each lane's sharpness and band. Spare lanes repeat the last pair."""
    lanes, integers = lanes_of(room.notes), as_integers(room.notes)
    rows = columns = lowest = highest = 0
    banded, alike = False, shape.group == 1
    for pair in range(shape.pairs):
        row, column = own[min(pair, len(own) - 1), 0], own[min(pair, len(own) - 1), 1]
        n, m, radius = x[2][row], y[2][column], max(x[3][row], y[3][column])
        low, high = band_limits(m, n, radius)  # swapped, as these tables align at their starts
        rows, columns, lowest, highest = max(rows, n), max(columns, m), min(lowest, low), max(highest, high)
        banded, alike = banded or radius < min(n, m) - 1, alike and row == own[0, 0]
        sharpness = _sharpness(gamma, x[4][row] + y[4][column], (n + m) * x[0].shape[1], room.notes)
        for behind in range(shape.group):
            lane = _lane(shape, behind, pair)
            room.notes[SHARPNESS * lanes + lane] = sharpness
            room.notes[ORIGIN * lanes + lane] = np.inf if behind else 0
            integers[LOWEST * lanes + lane] = low + behind + (behind << shape.lag_bits)
            integers[DIAGONALS * lanes + lane] = high - low
    return Extent(-(-rows // shape.group), columns, lowest, highest, banded, alike)


@inlined
def _sharpness(gamma: float, widest_gap: float, terms: int, like: Any) -> float:
    """Halvings for each unit of cost. A gamma so small that they could overflow, such as 0, is raised until
    they cannot: to a power of two, which scales exactly, and far below the rounding of any cost in sight."""
    limit = 2.0**120 if like.itemsize == 4 else 2.0**1016
    most = limit / max(widest_gap, 1.0) / max(widest_gap, 1.0) / terms
    if widest_gap != widest_gap or most == 0:
        return np.nan
    wanted = 1 / (gamma * math.log(2))
    return wanted if wanted <= most else math.ldexp(0.5, math.frexp(most)[1])


@inlined
def _pack(x: Any, y: Any, own: Any, shape: Shape, room: Room, alike: bool) -> None:
    """Steps beyond a series keep what an earlier one left there. No value depends on them."""
    if room.flows.size:  # but a NaN times no flow would spoil a gradient
        room.x[:], room.y[:] = 0, 0
    lanes, channels, packed = lanes_of(room.x), x[0].shape[1], as_integers(room.notes)[PACKED * lanes_of(room.x) :]
    if alike:
        series = x[0][x[1][own[0, 0]] :]
        for index in range(np.uintp(x[2][own[0, 0]] * channels)):
            room.x[index] = series.flat[index]
    for pair in range(len(own)):
        row, column = own[pair, 0], own[pair, 1]
        series = x[0][x[1][row] :]
        for behind in range(0 if alike else shape.group):
            at = _lane(shape, behind, pair)
            for step in range(behind, x[2][row], shape.group):
                for channel in range(channels):
                    room.x[np.uintp(at)] = series[np.uintp(step), np.uintp(channel)]
                    at += lanes
        if packed[pair] != column + 1:
            packed[pair], series = column + 1, y[0][y[1][column] :]
            for step in range(y[2][column]):
                at = _column(shape, step) + pair
                for channel in range(channels):
                    room.y[np.uintp(at + channel * shape.line_size)] = series[np.uintp(step), np.uintp(channel)]


@inlined
def _steps(shape: Shape, extent: Extent, strip: int, reach: int) -> tuple[int, int]:
    """The span that covers a strip's band, left of column `reach`."""
    top = strip * shape.group
    begin = min(reach, max(0, top + extent.lowest))
    return begin, min(reach, top + shape.group + extent.highest) + shape.trail


@inlined
def _rows_inside(x: Any, own: Any, shape: Shape, room: Room) -> Any:
    """For each lane, how many rows of its table lie at or below its row of the first strip."""
    at = ROWS * lanes_of(room.notes)
    store_run(room.notes, at, splat(room.notes, 0))
    for pair in range(len(own)):
        for behind in range(shape.group):
            as_integers(room.notes)[at + _lane(shape, behind, pair)] = x[2][own[pair, 0]] - behind
    return load_run(as_integers(room.notes), at)


@inlined
def _fill_segment(
    x: Any, own: Any, shape: Shape, room: Room, extent: Extent, segment: int, reach: int, shares: Any | None
) -> None:
    lanes, channels, integers = lanes_of(room.x), x[0].shape[1], as_integers(room.notes)
    heights, sharpness = _rows_inside(x, own, shape, room), load_run(room.notes, SHARPNESS * lanes)
    first, costs_begin = segment * shape.segment, 0
    for strip in range(first, min(first + shape.segment, extent.strips)):
        span, turn, top = _steps(shape, extent, strip, reach), strip % STRIPS_AT_ONCE, strip * shape.group
        if channels > 1 and turn == 0:
            costs_begin, end = span[0], _steps(shape, extent, strip + STRIPS_AT_ONCE - 1, reach)[1]
            sum_channels(shape, (costs_begin, end), room.x, extent.alike, strip, room.y, channels, room.costs)
        first_cost = ((span[0] - costs_begin) * STRIPS_AT_ONCE + turn) * lanes
        points = samples(room.x, strip, extent.alike), room.y, room.costs, first_cost, channels > 1, sharpness
        band = extent.banded, top, load_run(integers, LOWEST * lanes), load_run(integers, DIAGONALS * lanes)
        origin = splat(room.x, np.inf) if strip else load_run(room.notes, ORIGIN * lanes)
        rows, line = _present(room, heights, top), (room.mantissas, room.halvings)
        if shares is None:
            fill_strip(shape, span, points, rows, band, line, origin, None)
        else:
            fill_strip(shape, span, points, rows, band, line, origin, shares[_first_share(shape, strip) :])


@inlined
def _present(room: Room, heights: Any, top: int) -> Any:
    """Infinite in the lanes whose table has a row in the strip at `top`, and 0 in the others."""
    return infinite_outside(splat(room.x, 0), top, heights, splat(heights, np.iinfo(np.int32).max))


@inlined
def _first_share(shape: Shape, strip: int) -> int:
    return strip % shape.segment * 3 * shape.width * shape.group * shape.pairs


@inlined
def _checkpoint(shape: Shape, room: Room, extent: Extent, segment: int, restore: bool) -> None:
    """Save or restore the row above a segment: the band's part, beyond which the segment meets only walls."""
    strip = segment * shape.segment
    first = (_steps(shape, extent, strip, extent.columns)[0] >> shape.lag_bits) * shape.pairs
    last_step = _steps(shape, extent, strip + shape.segment - 1, extent.columns)[1]
    end = min(shape.phase_size, ((last_step >> shape.lag_bits) + 1 + shape.group) * shape.pairs)
    size = min(shape.kept_size, end - first)
    for phase in range(1 << shape.lag_bits):
        at, kept = phase * shape.phase_size, 2 * ((segment << shape.lag_bits) + phase) * shape.kept_size
        for line in (room.mantissas[at + first :], room.halvings[at + first :]):
            source, target = (room.checkpoints[kept:], line) if restore else (line, room.checkpoints[kept:])
            for k in range(np.uintp(size)):
                target[k] = source[k]
            kept += shape.kept_size
        if restore:
            room.halvings[at + first + size : at + end] = np.inf


@inlined
def _pour(y: Any, own: Any, shape: Shape, room: Room) -> None:
    """Start one unit of flow in each table's last cell."""
    room.flows[:], room.y_pulls[:] = 0, 0
    for pair in range(len(own)):
        room.flows[_column(shape, y[2][own[pair, 1]] - 1) + pair] = 1


@inlined
def _ascend(
    x: Any, y: Any, own: Any, shape: Shape, room: Room, extent: Extent, segment: int, reach: int, wanted: Any
) -> int:
    """Carry the flow up through a segment. Returns the column from which on there is none."""
    first, remaining = segment * shape.segment, reach
    if first >= extent.strips:
        return reach
    _checkpoint(shape, room, extent, segment, True)
    _fill_segment(x, own, shape, room, extent, segment, reach, room.shares)
    heights = _rows_inside(x, own, shape, room)
    for strip in range(min(first + shape.segment, extent.strips) - 1, first - 1, -1):
        span, shares = _steps(shape, extent, strip, reach), room.shares[_first_share(shape, strip) :]
        live = drain_strip(shape, span, _present(room, heights, strip * shape.group), shares, room.flows)
        _write_strip(x, own, shape, room, extent, strip, live, span[0], shares, wanted)
        remaining = live[1]
        for pair in range(len(own)):
            if x[2][own[pair, 0]] <= strip * shape.group:  # its flow has yet to start
                remaining = reach
    return min(reach, remaining)


@inlined
def _write_strip(
    x: Any,
    own: Any,
    shape: Shape,
    room: Room,
    extent: Extent,
    strip: int,
    live: Any,
    begin: int,
    shares: Any,
    wanted: Any,
) -> None:
    x_gradients, y_gradients, alignments = wanted
    lanes, channels, top = lanes_of(shares), x[0].shape[1], strip * shape.group
    for channel in range(channels if x_gradients.size or y_gradients.size else 0):
        rows, line = samples(room.x, strip * channels + channel, extent.alike), channel * shape.line_size
        pulls = add_pulls(shape, live, begin, shares, rows, room.y[line:], room.y_pulls[line:])
        store_run(room.notes, PULLS * lanes, pulls + pulls)
        for pair in range(len(own) if x_gradients.size else 0):
            for behind in range(min(shape.group, x[2][own[pair, 0]] - top)):
                pull = room.notes[np.uintp(PULLS * lanes + _lane(shape, behind, pair))]
                x_gradients[np.uintp(own[pair, 0]), np.uintp(top + behind), np.uintp(channel)] = pull
    for pair in range(len(own) if alignments.size else 0):
        for behind in range(min(shape.group, x[2][own[pair, 0]] - top)):
            target, lag = alignments[own[pair, 0], top + behind], behind << shape.lag_bits
            for step in range(max(live[0], lag), min(live[1], lag + len(target))):
                target[np.uintp(step - lag)] = shares[np.uintp(3 * lanes * (step - begin) + _lane(shape, behind, pair))]


@inlined
def _write_y_gradients(y: Any, own: Any, shape: Shape, room: Room, gradients: Any) -> None:
    for pair in range(len(own)):
        gradient = gradients[own[pair, 0]]
        for step in range(y[2][own[pair, 1]]):
            at = _column(shape, step) + pair
            for channel in range(gradient.shape[1]):
                pull = room.y_pulls[np.uintp(at + channel * shape.line_size)]
                gradient[np.uintp(step), np.uintp(channel)] = 0 - 2 * pull
