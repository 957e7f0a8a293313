"""Whole soft-DTW tables, a vector of pairs at a time.

Only a checkpoint every few strips is kept. The backward pass fills the strips between two again, as
far right as any flow reaches, so memory grows with the root of a table's height.

The work on a vector is cut into stages: the segments between checkpoints downwards, then upwards.
All state is in a `Scratch`, so a long pair can be left between stages.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gpudtw._backends.cpu.soft_cells import gather_costs, scatter_flows
from gpudtw._backends.cpu.soft_rows import (
    STRIPS_AT_ONCE,
    Shape,
    add_pulls,
    drain_strip,
    fill_strip,
    lane_of,
    place,
    samples,
    sum_channels,
)
from gpudtw._backends.cpu.vectors import as_integers, infinite_outside, lanes_of, load_run, splat, store_run
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.band import band_of


class SoftBatch(NamedTuple):
    """`BatchArrays`, and each series' largest magnitude."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    radii: np.ndarray
    peaks: np.ndarray
    tables: np.ndarray  # If x has any, they hold each pair's point costs, and the values have no channels.


class Scratch(NamedTuple):
    """Flat scratch arrays. The first seven are one vector each, and the last five are only for derivatives."""

    sharpness: np.ndarray
    origin: np.ndarray  # the halvings before a table's first cell
    pulls: np.ndarray
    heights: np.ndarray  # This one and the next three are read as integers.
    lowest: np.ndarray
    diagonals: np.ndarray
    packed: np.ndarray  # 1 + the series of y that each pair's lanes hold
    x: np.ndarray  # a vector for each strip and channel
    y: np.ndarray  # a line for each channel
    mantissas: np.ndarray
    halvings: np.ndarray
    costs: np.ndarray
    checkpoints: np.ndarray
    block: np.ndarray  # a vector for each lane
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
def soft_values(x: Any, y: Any, pairs: Any, gamma: float, shape: Shape, scratch: Any, stages: Any, values: Any) -> None:
    """Run a span of stages for each (row, column) of `pairs`, and write its value at the same index.

    `x` and `y` are the fields of a `SoftBatch`, and `scratch` those of a `Scratch`.
    """
    x, y, scratch = SoftBatch(*x), SoftBatch(*y), Scratch(*scratch)
    for first in range(0, len(pairs), shape.pairs):
        own = pairs[first : first + shape.pairs]
        _descend(x, y, own, gamma, shape, scratch, stages, values[first:])


@kernel
def soft_derivatives(
    x: Any, y: Any, pairs: Any, gamma: float, shape: Shape, scratch: Any, stages: Any, values: Any, wanted: Any
) -> int:
    """As `soft_values`, and fill the `wanted` arrays that are not empty, at the pair's row.

    `stages` also holds the column beyond which no flow is left. That is returned, for the next call.
    """
    x, y, scratch, reach = SoftBatch(*x), SoftBatch(*y), Scratch(*scratch), 0
    for first in range(0, len(pairs), shape.pairs):
        own = pairs[first : first + shape.pairs]
        extent = _descend(x, y, own, gamma, shape, scratch, stages, values[first:])
        reach = min(stages[2], extent.columns)
        if stages[0] <= shape.segments < stages[1]:
            _pour(y, own, shape, scratch)
        for stage in range(max(stages[0], shape.segments), stages[1]):
            reach = _ascend(x, y, own, shape, scratch, extent, 2 * shape.segments - 1 - stage, reach, wanted)
        if stages[1] == 2 * shape.segments and wanted[1].size:
            _write_y_gradients(y, own, shape, scratch, wanted[1])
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
def _descend(
    x: Any, y: Any, own: Any, gamma: float, shape: Shape, scratch: Scratch, stages: Any, values: Any
) -> Extent:
    extent = _measure(x, y, own, gamma, shape, scratch)
    if stages[0] == 0:
        _pack(x, y, own, shape, scratch, extent.alike)
        scratch.mantissas[:], scratch.halvings[:] = 1, np.inf
    for segment in range(stages[0], min(stages[1], shape.segments)):
        if scratch.checkpoints.size and segment * shape.segment < extent.strips:
            _checkpoint(shape, scratch, extent, segment, False)
        _fill_segment(x, y, own, shape, scratch, extent, segment, extent.columns, None)
    if stages[0] < shape.segments <= stages[1]:
        for pair in range(len(own)):
            at = _column(shape, y.lengths[own[pair, 1]] - 1) + pair
            halvings = np.float64(scratch.halvings[at]) - math.log2(np.float64(scratch.mantissas[at]))
            value = halvings / scratch.sharpness[pair]
            values[pair] = 0 if gamma == 0 and value < 0 and not x.tables.size else value
    return extent


@inlined
def _column(shape: Shape, column: int) -> int:
    return place(shape, column + shape.trail)


@inlined
def _measure(x: Any, y: Any, own: Any, gamma: float, shape: Shape, scratch: Scratch) -> Extent:
    """Note each lane's sharpness and band. Spare lanes repeat the last pair."""
    rows = columns = lowest = highest = 0
    banded, alike = False, shape.group == 1
    for pair in range(shape.pairs):
        row, column = own[min(pair, len(own) - 1), 0], own[min(pair, len(own) - 1), 1]
        n, m, radius = x.lengths[row], y.lengths[column], max(x.radii[row], y.radii[column])
        low, high = band_of(n, m, radius)
        rows, columns, lowest, highest = max(rows, n), max(columns, m), min(lowest, low), max(highest, high)
        banded, alike = banded or radius < min(n, m) - 1, alike and row == own[0, 0]
        sharpness = _sharpness(gamma, x.peaks[row] + y.peaks[column], (n + m) * max(1, x.values.shape[1]), scratch.x)
        for behind in range(shape.group):
            lane = lane_of(shape, behind, pair)
            scratch.sharpness[lane] = sharpness
            scratch.origin[lane] = np.inf if behind else 0
            as_integers(scratch.lowest)[lane] = low + behind + (behind << shape.lag_bits)
            as_integers(scratch.diagonals)[lane] = high - low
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
def _pack(x: Any, y: Any, own: Any, shape: Shape, scratch: Scratch, alike: bool) -> None:
    """Steps beyond a series keep what an earlier one left there. No value depends on them."""
    if scratch.flows.size:  # Gradients do, since a leftover NaN times no flow is NaN.
        scratch.x[:], scratch.y[:] = 0, 0
    lanes, channels, packed = lanes_of(scratch.x), x.values.shape[1], as_integers(scratch.packed)
    if alike:
        series = x.values[x.starts[own[0, 0]] :]
        for index in range(np.uintp(x.lengths[own[0, 0]] * channels)):
            scratch.x[index] = series.flat[index]
    for pair in range(len(own)):
        row, column = own[pair, 0], own[pair, 1]
        series = x.values[x.starts[row] :]
        for behind in range(0 if alike or not channels else shape.group):
            at = lane_of(shape, behind, pair)
            for step in range(behind, x.lengths[row], shape.group):
                for channel in range(channels):
                    scratch.x[np.uintp(at)] = series[np.uintp(step), np.uintp(channel)]
                    at += lanes
        if channels and packed[pair] != column + 1:
            packed[pair], series = column + 1, y.values[y.starts[column] :]
            for step in range(y.lengths[column]):
                at = _column(shape, step) + pair
                for channel in range(channels):
                    scratch.y[np.uintp(at + channel * shape.line_size)] = series[np.uintp(step), np.uintp(channel)]


@inlined
def _steps(shape: Shape, extent: Extent, strip: int, reach: int) -> tuple[int, int]:
    """The span that covers a strip's band, left of column `reach`."""
    top = strip * shape.group
    begin = min(reach, max(0, top + extent.lowest))
    return begin, min(reach, top + shape.group + extent.highest) + shape.trail


@inlined
def _rows_inside(x: Any, own: Any, shape: Shape, scratch: Scratch) -> Any:
    """For each lane, how many rows of its table lie at or below its row of the first strip."""
    store_run(scratch.heights, 0, splat(scratch.heights, 0))
    for pair in range(len(own)):
        for behind in range(shape.group):
            as_integers(scratch.heights)[lane_of(shape, behind, pair)] = x.lengths[own[pair, 0]] - behind
    return load_run(as_integers(scratch.heights), 0)


@inlined
def _fill_segment(
    x: Any,
    y: Any,
    own: Any,
    shape: Shape,
    scratch: Scratch,
    extent: Extent,
    segment: int,
    reach: int,
    shares: Any | None,
) -> None:
    lanes, channels = lanes_of(scratch.x), x.values.shape[1]
    heights, sharpness = _rows_inside(x, own, shape, scratch), load_run(scratch.sharpness, 0)
    first, costs_begin = segment * shape.segment, 0
    for strip in range(first, min(first + shape.segment, extent.strips)):
        span, turn, top = _steps(shape, extent, strip, reach), strip % STRIPS_AT_ONCE, strip * shape.group
        if channels > 1 and turn == 0:
            costs_begin, end = span[0], _steps(shape, extent, strip + STRIPS_AT_ONCE - 1, reach)[1]
            sum_channels(shape, (costs_begin, end), scratch.x, extent.alike, strip, scratch.y, channels, scratch.costs)
        first_cost = ((span[0] - costs_begin) * STRIPS_AT_ONCE + turn) * lanes
        stride = STRIPS_AT_ONCE * lanes * (channels > 1)
        if channels == 0:
            first_cost, stride = 0, lanes
            gather_costs(x, y, own, shape, span, top, scratch.pulls, scratch.costs)
        row_samples = samples(scratch.x, strip if channels else 0, extent.alike)
        points = row_samples, scratch.y, scratch.costs, first_cost, stride, sharpness
        band = extent.banded, top, load_run(as_integers(scratch.lowest), 0), load_run(as_integers(scratch.diagonals), 0)
        origin = splat(scratch.x, np.inf) if strip else load_run(scratch.origin, 0)
        rows, line = _present(scratch, heights, top), (scratch.mantissas, scratch.halvings)
        if shares is None:
            fill_strip(shape, span, points, rows, band, line, origin, None)
        else:
            fill_strip(shape, span, points, rows, band, line, origin, shares[_first_share(shape, strip) :])


@inlined
def _present(scratch: Scratch, heights: Any, top: int) -> Any:
    """Infinite in the lanes whose table has a row in the strip at `top`, and 0 in the others."""
    return infinite_outside(splat(scratch.x, 0), top, heights, splat(heights, np.iinfo(np.int32).max))


@inlined
def _first_share(shape: Shape, strip: int) -> int:
    return strip % shape.segment * 3 * shape.width * shape.group * shape.pairs


@inlined
def _checkpoint(shape: Shape, scratch: Scratch, extent: Extent, segment: int, restore: bool) -> None:
    """Save or restore the row above a segment: the band's part, beyond which the segment meets only walls."""
    strip = segment * shape.segment
    first = (_steps(shape, extent, strip, extent.columns)[0] >> shape.lag_bits) * shape.pairs
    last_step = _steps(shape, extent, strip + shape.segment - 1, extent.columns)[1]
    end = min(shape.phase_size, ((last_step >> shape.lag_bits) + 1 + shape.group) * shape.pairs)
    size = min(shape.kept_size, end - first)
    for phase in range(1 << shape.lag_bits):
        at, kept = phase * shape.phase_size, 2 * ((segment << shape.lag_bits) + phase) * shape.kept_size
        for line in (scratch.mantissas[at + first :], scratch.halvings[at + first :]):
            source, target = (scratch.checkpoints[kept:], line) if restore else (line, scratch.checkpoints[kept:])
            for k in range(np.uintp(size)):
                target[k] = source[k]
            kept += shape.kept_size
        if restore:
            scratch.halvings[at + first + size : at + end] = np.inf


@inlined
def _pour(y: Any, own: Any, shape: Shape, scratch: Scratch) -> None:
    """Start one unit of flow in the last cell of each table that has a path."""
    scratch.flows[:], scratch.y_pulls[:] = 0, 0
    for pair in range(len(own)):
        last = _column(shape, y.lengths[own[pair, 1]] - 1) + pair
        scratch.flows[last] = scratch.halvings[last] != np.inf


@inlined
def _ascend(
    x: Any, y: Any, own: Any, shape: Shape, scratch: Scratch, extent: Extent, segment: int, reach: int, wanted: Any
) -> int:
    """Carry the flow up through a segment. Returns the column from which on there is none."""
    first, remaining = segment * shape.segment, reach
    if first >= extent.strips:
        return reach
    _checkpoint(shape, scratch, extent, segment, True)
    _fill_segment(x, y, own, shape, scratch, extent, segment, reach, scratch.shares)
    heights = _rows_inside(x, own, shape, scratch)
    for strip in range(min(first + shape.segment, extent.strips) - 1, first - 1, -1):
        span, shares = _steps(shape, extent, strip, reach), scratch.shares[_first_share(shape, strip) :]
        live = drain_strip(shape, span, _present(scratch, heights, strip * shape.group), shares, scratch.flows)
        _write_strip(x, own, shape, scratch, extent, strip, live, span[0], shares, wanted)
        remaining = live[1]
        for pair in range(len(own)):
            if x.lengths[own[pair, 0]] <= strip * shape.group:  # Its flow has yet to start.
                remaining = reach
    return min(reach, remaining)


@inlined
def _write_strip(
    x: Any,
    own: Any,
    shape: Shape,
    scratch: Scratch,
    extent: Extent,
    strip: int,
    live: Any,
    begin: int,
    shares: Any,
    wanted: Any,
) -> None:
    x_gradients, y_gradients, alignments = wanted
    channels, top = x.values.shape[1], strip * shape.group
    for channel in range(channels if x_gradients.size or y_gradients.size else 0):
        rows, line = samples(scratch.x, strip * channels + channel, extent.alike), channel * shape.line_size
        pulls = add_pulls(shape, live, begin, shares, rows, scratch.y[line:], scratch.y_pulls[line:])
        store_run(scratch.pulls, 0, pulls + pulls)
        for pair in range(len(own) if x_gradients.size else 0):
            for behind in range(min(shape.group, x.lengths[own[pair, 0]] - top)):
                pull = scratch.pulls[np.uintp(lane_of(shape, behind, pair))]
                x_gradients[np.uintp(own[pair, 0]), np.uintp(top + behind), np.uintp(channel)] = pull
    if alignments.size:
        scatter_flows(x, own, shape, live, top, begin, shares, alignments, scratch.pulls, scratch.block)


@inlined
def _write_y_gradients(y: Any, own: Any, shape: Shape, scratch: Scratch, gradients: Any) -> None:
    for pair in range(len(own)):
        gradient = gradients[own[pair, 0]]
        for step in range(y.lengths[own[pair, 1]]):
            at = _column(shape, step) + pair
            for channel in range(gradient.shape[1]):
                pull = scratch.y_pulls[np.uintp(at + channel * shape.line_size)]
                gradient[np.uintp(step), np.uintp(channel)] = 0 - 2 * pull
