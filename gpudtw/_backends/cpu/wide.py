"""Series of many channels: one pair at a time, whose point costs are summed with columns in the lanes.

With a pair in each lane, their points would outgrow the caches. The sums are in the same order as there.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gpudtw._backends.cpu import batched, tracing
from gpudtw._backends.cpu.arguments import BatchArrays, series_at
from gpudtw._backends.cpu.recurrence import ROWS
from gpudtw._backends.cpu.vectors import lanes_of, scratch, transpose_in
from gpudtw._core.jit import kernel
from gpudtw.measures.band import band_from_end

MIN_CHANNELS = 64
MAX_BYTES = 1 << 22  # of the columns' series
MAX_WORK = 1 << 33  # cells times channels of a pair, which is still quick to heed Ctrl-C


@register_jitable
def pays(rows: int, columns: int, width: int, channels: int, itemsize: int) -> bool:
    fits = columns * channels * itemsize <= MAX_BYTES and rows * min(columns, width) * channels <= MAX_WORK
    return channels >= MIN_CHANNELS and fits


@kernel
def listed_costs(x: Any, y: Any, variant: Any, pairs: Any, stride: int, costs: Any, cutoffs: Any) -> None:
    """As `batched.listed_costs`."""
    x, y = BatchArrays(*x), BatchArrays(*y)
    for number in range(len(pairs)):
        row, column = pairs[number, 0], pairs[number, 1]
        place = row * stride + column if stride else number
        cutoff = cutoffs[place] if len(cutoffs) else np.inf
        radius = max(x.radii[row], y.radii[column])
        costs[place] = pair_cost(series_at(x, row), series_at(y, column), variant, radius, cutoff, None)


@kernel
def owned_paths(x: Any, owners: Any, y: Any, variant: Any, costs: Any, crossings: Any) -> None:
    """As `tracing.owned_paths`."""
    x, y = BatchArrays(*x), BatchArrays(*y)
    for pair in range(len(owners)):
        left, right, radius = series_at(x, owners[pair]), series_at(y, pair), max(x.radii[owners[pair]], y.radii[pair])
        n, m, rows = len(left), len(right), len(left) + -len(left) % ROWS
        lowest, highest = band_from_end(n, m, radius)
        moves = np.empty((rows // ROWS, min(m, highest - lowest + ROWS), lanes_of(costs)), np.uint8)
        costs[pair] = pair_cost(left, right, variant, radius, np.inf, moves)
        if costs[pair] < np.inf:
            crossings[pair, 0], crossings[pair, n] = -1, 2 * m - 1
            lane = np.array([m - 1, rows - n, 0])
            tracing.trace_lanes(moves, rows, m - rows + lowest, lane[:1], lane[1:], lane[2:], crossings[pair:])


@kernel
def pair_cost(x: Any, y: Any, variant: Any, radius: int, cutoff: float, move_recorder: Any) -> float:
    (m, channels), lanes = y.shape, lanes_of(y)
    blocks, side, offsets = -(-m // lanes), lanes // 2, np.empty(lanes, np.int64)
    planes = scratch(blocks * (channels + ROWS), y)
    for block in range(blocks):
        for lane in range(lanes):
            offsets[lane] = min(block * lanes + lane, m - 1) * channels
        for first in range(0, channels, side):
            at = min(first, channels - side)
            transpose_in(planes, block * channels + at, y, offsets, at)
    return batched.sweep_alone(
        x, y, channels, variant, radius, cutoff, move_recorder, (planes, planes[blocks * channels :])
    )
