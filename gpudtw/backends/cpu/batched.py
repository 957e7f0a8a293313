"""Many pairs: one pair in each SIMD lane."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gpudtw.backends.cpu.recurrence import ROWS, band_limits, border, four_rows, four_samples, sum_columns
from gpudtw.backends.cpu.vectors import (
    any_within,
    as_integers,
    lanes_of,
    load,
    padding,
    scratch,
    smaller,
    splat,
    store,
    transpose_in,
)
from gpudtw.jit import inlined, kernel

NARROW_BAND = 20  # diagonals
TINY_TABLE = 1000  # cells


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


@kernel
def listed_costs(
    x: Any,
    y: Any,
    channels: int | None,
    variant: Any,
    pairs: np.ndarray,
    stride: int,
    costs: np.ndarray,
    cutoffs: np.ndarray,
) -> None:
    """Write the cost of each pair to costs[row * stride + column], or in order if `stride` is 0.

    `x` and `y` are (values, starts, lengths, radii). `cutoffs` is laid out like `costs`, or empty.
    """
    lanes, depth = lanes_of(costs), x[0].shape[1]
    x_room, y_room = (longest_of(x[2]) + ROWS) * depth, longest_of(y[2]) * depth
    room = scratch(5 + x_room + y_room + longest_of(y[2]) + 2 * ROWS, costs)
    notes = as_integers(room)  # rows 0 and 1: the series now in each lane; 2 and 3: their bands; 4: cutoffs
    x_block, y_block, cells = room[5:], room[5 + x_room :], room[5 + x_room + y_room :]
    store(notes, 0, splat(notes, -1))
    store(notes, 1, splat(notes, -1))
    uniform = _uniform(x[2]) and _uniform(y[2]) and _uniform(x[3]) and _uniform(y[3])
    ends = np.empty(lanes, np.int64)
    rows, columns, limits = 0, 0, (0, 0, 0, 0)
    for first in range(0, len(pairs), lanes):
        x_changed, y_changed, alike = False, False, True
        for lane in range(lanes):
            at = np.uintp(min(first + lane, len(pairs) - 1))
            row, column = pairs[at, 0], pairs[at, 1]
            x_changed |= notes[0, lane] != row
            y_changed |= notes[1, lane] != column
            alike &= row == pairs[np.uintp(first), 0]
            notes[0, lane], notes[1, lane] = row, column
        if first == 0 or not uniform:
            rows, columns, limits = measure_bands(x, y, notes)
        if x_changed and alike:
            pack_alike(x[0][x[1][notes[0, 0]] :], x[2][notes[0, 0]], rows, x_block.flat)
        elif x_changed:
            pack_lanes(x, notes[0], rows, x_block, ends)
        if y_changed:
            pack_lanes(y, notes[1], columns, y_block, ends)
        if len(cutoffs):
            for lane in range(lanes):
                place = notes[0, lane] * stride + notes[1, lane] if stride else min(first + lane, len(pairs) - 1)
                room[4, lane] = cutoffs[np.uintp(place)]
        pruning = len(cutoffs) > 0, room[4:5]
        last = sweep((x_block, alike, rows), y_block, columns, channels, variant, limits, notes, cells, pruning)
        for lane in range(min(lanes, len(pairs) - first)):
            costs[notes[0, lane] * stride + notes[1, lane] if stride else first + lane] = cells[last, lane]


@inlined
def longest_of(lengths: np.ndarray) -> int:
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    return longest


@inlined
def _uniform(numbers: np.ndarray) -> bool:
    same = True
    for number in numbers:
        same &= number == numbers[0]
    return same


@inlined
def measure_bands(x: Any, y: Any, notes: Any) -> Any:
    """Note each lane's band. Returns the common rows and columns, and the bands' union and overlap."""
    rows = columns = lowest = highest = 0
    shared_lowest, shared_highest = -(1 << 62), 1 << 62
    for lane in range(lanes_of(notes)):
        row, column = np.uintp(notes[0, lane]), np.uintp(notes[1, lane])
        n, m = x[2][row], y[2][column]
        low, high = band_limits(n, m, max(x[3][row], y[3][column]))
        notes[2, lane], notes[3, lane] = low, high - low
        rows, columns = max(rows, n), max(columns, m)
        lowest, highest = min(lowest, low), max(highest, high)
        shared_lowest, shared_highest = max(shared_lowest, low), min(shared_highest, high)
    return rows + -rows % ROWS, columns, (lowest, highest, shared_lowest, shared_highest)


@inlined
def pack_alike(series: np.ndarray, length: int, steps: int, flat: Any) -> None:
    """Store one series for all lanes, ending at `steps`."""
    padded, source = np.uintp((steps - length) * series.shape[1]), series.flat
    for u in range(padded):
        flat[u] = padding(series)
    for u in range(np.uintp(length * series.shape[1])):
        flat[padded + u] = source[u]


@inlined
def pack_lanes(batch: Any, members: np.ndarray, steps: int, block: np.ndarray, ends: np.ndarray) -> None:
    """Lay one series in each lane, ending at `steps`. `ends` is scratch."""
    values, starts, lengths, _ = batch
    depth, lanes, shortest = values.shape[1], lanes_of(block), steps
    for lane in range(lanes):
        shortest = min(shortest, lengths[members[lane]])
        ends[lane] = (starts[members[lane]] + lengths[members[lane]]) * depth
    size, common, side = steps * depth, shortest * depth, lanes // 2
    if common < side:
        common = 0
    for back in range(side, common + side, side):
        transpose_in(block, size - min(back, common), values, ends, -min(back, common))
    if common < size:
        for k in range(size - common):
            store(block, k, splat(block, padding(block)))
        for lane in range(lanes):
            for back in range(common + 1, lengths[members[lane]] * depth + 1):
                block[np.uintp(size - back), np.uintp(lane)] = values.flat[np.uintp(ends[lane] - back)]


@inlined
def sweep(
    left: Any,
    y: Any,
    columns: int,
    channels: int | None,
    variant: Any,
    limits: Any,
    notes: Any,
    cells: Any,
    pruning: Any,
    log: Any = None,
    summed: Any = None,
) -> int:
    """Fill the tables, keeping only the band's part of one row. Returns where the last cell is.

    `pruning` is (prune, ceilings), with one vector of ceilings for each pass, or one for all. Columns that
    are above the ceiling in every lane are dropped from both ends of a row.
    """
    (x, alike, rows), (prune, ceilings) = left, pruning
    stride = 1 if channels is None else channels
    lowest, highest, shared_lowest, shared_highest = limits
    one_band = lowest == shared_lowest and highest == shared_highest and highest - lowest >= 2
    infinity = splat(cells, np.inf)
    store(cells, 0, splat(cells, 0))
    for j in range(min(columns, columns - rows + highest + ROWS)):
        store(cells, j + 1, border(load(y, j * stride)))
    previous = 0  # the column that cells[1] stands for
    live_begin, live_end, end = 0, columns, 0
    for i in range(0, rows, ROWS):
        centre = i + columns - rows  # the column where row i meets diagonal 0
        cutoff = load(ceilings, min(i // ROWS, len(ceilings) - 1))
        band_end = min(columns, centre + highest + ROWS)
        begin, end = max(live_begin, centre + lowest), min(band_end, live_end + ROWS)
        edge = load(cells, begin - previous), infinity, infinity, infinity, infinity
        if begin == 0:
            samples = four_samples(x, i * stride, stride, alike)
            edge = edge[0], border(samples[0]), border(samples[1]), border(samples[2]), border(samples[3])
        store(cells, 0, edge[4])
        slanted = one_band and 0 < begin == centre + lowest and end == centre + highest + ROWS
        band, row = (-centre, load(notes, 2), load(notes, 3), slanted), (cells, 1 - previous, 1 - begin, log, i, begin)
        start = begin
        if summed is not None:
            sum_columns(x, i, begin, band_end, channels, variant, summed)
        while True:
            span = start, end, centre + shared_lowest + ROWS - 1, centre + shared_highest + 1
            edge = four_rows((x, i, alike), y, channels, variant, span, row, edge, band, summed)
            if end == band_end or not any_within(smaller(smaller(edge[1], edge[2]), smaller(edge[3], edge[4])), cutoff):
                break
            start, end = end, min(band_end, end + ROWS)  # a path runs on past the live cells above
            for j in range(start, end):
                store(cells, j + 1 - previous, infinity)
        for k in range(ROWS):
            store(cells, end - begin + 1 + k, infinity)
        previous = begin
        if prune:
            first, last = 0, end - begin
            while last >= 0 and not any_within(load(cells, last), cutoff):
                last -= 1
            if last < 0:
                return end - begin + 1
            while not any_within(load(cells, first), cutoff):
                first += 1
            live_begin, live_end = begin + max(0, first - 1), begin + last
    return min(columns, end + 1) - previous


@register_jitable
def is_narrow(rows: int, columns: int, radius: int, channels: int) -> bool:
    """Whether a pair, of no more columns than rows, leaves a wavefront mostly idle."""
    band = 2 * radius + rows - columns
    return band < min(NARROW_BAND, rows) or columns * channels < NARROW_BAND or rows * columns * channels < TINY_TABLE


@kernel
def narrow_pair(
    x: np.ndarray, y: np.ndarray, channels: int | None, variant: Any, radius: int, log: Any = None
) -> float:
    """One pair in a band too narrow for a wavefront."""
    return sweep_alone(x, y, channels, variant, radius, np.inf, log, None)


@register_jitable
def sweep_alone(
    x: Any, y: Any, channels: int | None, variant: Any, radius: int, cutoff: float, log: Any, summed: Any
) -> float:
    """Every lane does the same work."""
    lowest, highest = band_limits(len(x), len(y), radius)
    rows = len(x) + -len(x) % ROWS
    padded = np.empty(rows * x.shape[1], x.dtype)
    pack_alike(x, len(x), rows, padded.flat)
    room = scratch(min(highest - lowest, len(y)) + 2 * ROWS + 5, x)
    notes, cells, limits = as_integers(room), room[4:], (lowest, highest, lowest, highest)
    store(notes, 2, splat(notes, lowest))
    store(notes, 3, splat(notes, highest - lowest))
    store(room, 0, splat(room, cutoff))
    left, pruning = (padded, np.bool_(True), rows), (cutoff < np.inf, room[:1])
    return cells[sweep(left, y.ravel(), len(y), channels, variant, limits, notes, cells, pruning, log, summed), 0]
