"""Many pairs: one pair in each SIMD lane."""

from typing import Any

import numpy as np

from gpudtw.backends.cpu.jit import inlined, kernel
from gpudtw.backends.cpu.recurrence import ROWS, band_limits, border, four_rows
from gpudtw.backends.cpu.vectors import as_integers, lanes_of, load, padding, splat, store


@kernel
def matrix_order(x_count: int, y_count: int, triangle: bool, lanes: int) -> np.ndarray:
    """A matrix's (row, column) pairs, so ordered that most vectors share a row and reuse their columns."""
    pairs = np.empty((x_count * (x_count - 1) // 2 if triangle else x_count * y_count, 2), np.int32)
    count, whole = 0, y_count - y_count % lanes
    for first in range(0, whole, lanes):
        for row in range(first if triangle else x_count):
            for lane in range(lanes):
                pairs[count + lane, 0], pairs[count + lane, 1] = row, first + lane
            count += lanes
    for row in range(x_count):
        if triangle and row < whole:
            for column in range(row + 1, row - row % lanes + lanes):
                pairs[count, 0], pairs[count, 1] = row, column
                count += 1
    for first in range(0, x_count, lanes):
        for column in range(whole, y_count):
            for row in range(first, min(first + lanes, column if triangle else x_count)):
                pairs[count, 0], pairs[count, 1] = row, column
                count += 1
    return pairs


def scratch_vectors(rows: int, columns: int, channels: int) -> int:
    return (rows + ROWS + columns) * channels + columns + 2 * ROWS + 4


@kernel
def listed_costs(
    x: Any, y: Any, channels: int | None, pairs: np.ndarray, stride: int, costs: np.ndarray, scratch: Any
) -> None:
    """Write the cost of each pair to costs[row * stride + column], or in order if `stride` is 0.

    `x` and `y` are (values, starts, lengths, radii).
    """
    lanes, depth = lanes_of(scratch), x[0].shape[1]
    notes = as_integers(scratch)  # rows 0 and 1: the series now in each lane; 2 and 3: their bands
    x_room = (_longest(x[2]) + ROWS) * depth
    y_room = _longest(y[2]) * depth
    x_block, y_block, cells = scratch[4:], scratch[4 + x_room :], scratch[4 + x_room + y_room :]
    store(notes, 0, splat(notes, -1))
    store(notes, 1, splat(notes, -1))
    for first in range(0, len(pairs), lanes):
        rows = columns = 0
        lowest = highest = 0
        shared_lowest, shared_highest = -(1 << 62), 1 << 62
        x_changed = y_changed = False
        for lane in range(lanes):
            at = min(first + lane, len(pairs) - 1)
            row, column = pairs[at, 0], pairs[at, 1]
            x_changed |= notes[0, lane] != row
            y_changed |= notes[1, lane] != column
            n, m = x[2][row], y[2][column]
            low, high = band_limits(n, m, max(x[3][row], y[3][column]))
            notes[0, lane], notes[1, lane], notes[2, lane], notes[3, lane] = row, column, low, high - low
            rows, columns = max(rows, n), max(columns, m)
            lowest, highest = min(lowest, low), max(highest, high)
            shared_lowest, shared_highest = max(shared_lowest, low), min(shared_highest, high)
        rows += -rows % ROWS
        if x_changed:
            _pack(x, notes[0], rows, x_block)
        if y_changed:
            _pack(y, notes[1], columns, y_block)
        limits = lowest, highest, shared_lowest, shared_highest
        last = _sweep(x_block, rows, y_block, columns, channels, limits, notes, cells)
        for lane in range(min(lanes, len(pairs) - first)):
            costs[notes[0, lane] * stride + notes[1, lane] if stride else first + lane] = cells[last, lane]


@inlined
def _longest(lengths: np.ndarray) -> int:
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    return longest


@inlined
def _pack(batch: Any, members: np.ndarray, steps: int, block: np.ndarray) -> None:
    """Lay one series in each lane, ending at `steps`."""
    values, starts, lengths, _ = batch
    depth, flat = values.shape[1], values.flat
    alike, shortest = True, steps
    for member in members:
        alike &= member == members[0]
        shortest = min(shortest, lengths[member])
    for k in range((steps - shortest) * depth):
        store(block, k, splat(block, padding(block)))
    for lane in range(1 if alike else lanes_of(block)):
        source = np.uintp(starts[members[lane]] * depth)
        count = np.uintp(lengths[members[lane]] * depth)
        target = np.uintp(steps * depth) - count
        if alike:
            for u in range(count):
                store(block, target + u, splat(block, flat[source + u]))
        else:
            for u in range(count):
                block[target + u, np.uintp(lane)] = flat[source + u]


@inlined
def _sweep(
    x: Any, rows: int, y: Any, columns: int, channels: int | None, limits: Any, notes: Any, cells: Any
) -> int:
    """Fill the tables, keeping only the band's part of one row. Returns where the last cell is."""
    stride = 1 if channels is None else channels
    lowest, highest, shared_lowest, shared_highest = limits
    infinity = splat(cells, np.inf)
    store(cells, 0, splat(cells, 0))
    for j in range(min(columns, columns - rows + highest + ROWS)):
        store(cells, j + 1, border(load(y, j * stride)))
    previous = 0  # the column that cells[1] stands for
    for i in range(0, rows, ROWS):
        centre = i + columns - rows  # the column where row i meets diagonal 0
        begin, end = max(0, centre + lowest), max(0, min(columns, centre + highest + ROWS))
        left0 = left1 = left2 = left3 = infinity
        if begin == 0:
            left0, left1 = border(load(x, i * stride)), border(load(x, (i + 1) * stride))
            left2, left3 = border(load(x, (i + 2) * stride)), border(load(x, (i + 3) * stride))
        edge = load(cells, begin - previous), left0, left1, left2, left3
        store(cells, 0, left3)
        span = begin, end, centre + shared_lowest + ROWS - 1, centre + shared_highest + 1
        band = -centre, load(notes, 2), load(notes, 3)
        four_rows(x, i, y, channels, span, (cells, 1 - previous, 1 - begin), edge, band)
        for k in range(ROWS):
            store(cells, end - begin + 1 + k, infinity)
        previous = begin
    return columns - previous
