"""Many pairs: one pair in each SIMD lane."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from gpudtw._backends.cpu.arguments import LANE_VECTORS, BatchArrays, Lanes, lanes_in, series_at, share_band
from gpudtw._backends.cpu.formulas import fill_lags, lag_table
from gpudtw._backends.cpu.recurrence import ROWS, border, four_rows, four_samples, sum_columns
from gpudtw._backends.cpu.vectors import (
    any_within,
    lanes_of,
    load,
    load_run,
    padding,
    scratch,
    smaller,
    splat,
    store,
    transpose_in,
)
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.band import band_from_end, band_width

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

    `x` and `y` are the fields of `BatchArrays`. `cutoffs` is laid out like `costs`, or empty.
    """
    x, y = BatchArrays(*x), BatchArrays(*y)
    lanes, depth = lanes_of(costs), x.values.shape[1]
    x_size, y_size = (longest_of(x.lengths) + ROWS) * depth, longest_of(y.lengths) * depth
    memory = scratch(LANE_VECTORS + 1 + x_size + y_size + longest_of(y.lengths) + 2 * ROWS, costs)
    held, ceilings, x_block = lanes_in(memory), memory[LANE_VECTORS : LANE_VECTORS + 1], memory[LANE_VECTORS + 1 :]
    y_block, cells = x_block[x_size:], x_block[x_size + y_size :]
    for lane in range(lanes):
        held.row[lane] = held.column[lane] = -1
    uniform = _uniform(x.lengths) and _uniform(y.lengths) and _uniform(x.radii) and _uniform(y.radii)
    ends, lags = np.empty(lanes, np.int64), lag_table(variant, longest_of(x.lengths) + longest_of(y.lengths), costs)
    rows, columns, limits = 0, 0, (0, 0, 0, 0)
    for first in range(0, len(pairs), lanes):
        x_changed, y_changed, alike = False, False, True
        for lane in range(lanes):
            at = np.uintp(min(first + lane, len(pairs) - 1))
            row, column = pairs[at, 0], pairs[at, 1]
            x_changed |= held.row[lane] != row
            y_changed |= held.column[lane] != column
            alike &= row == pairs[np.uintp(first), 0]
            held.row[lane], held.column[lane] = row, column
        if first == 0 or not uniform:
            rows, columns, limits = measure_bands(x, y, held)
            fill_lags_of_lanes(lags, x, y, held, max(limits[0], -columns), min(limits[1], rows))
        if x_changed and alike:
            pack_alike(series_at(x, held.row[0]), rows, x_block.flat)
        elif x_changed:
            pack_lanes(x, held.row, rows, x_block, ends)
        if y_changed:
            pack_lanes(y, held.column, columns, y_block, ends)
        if len(cutoffs):
            for lane in range(lanes):
                place = held.row[lane] * stride + held.column[lane] if stride else min(first + lane, len(pairs) - 1)
                ceilings[0, lane] = cutoffs[np.uintp(place)]
        pruning = len(cutoffs) > 0, ceilings
        last = sweep((x_block, alike, rows), y_block, columns, channels, variant, limits, held, cells, pruning, lags)
        for lane in range(min(lanes, len(pairs) - first)):
            costs[held.row[lane] * stride + held.column[lane] if stride else first + lane] = cells[last, lane]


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
def measure_bands(x: Any, y: Any, held: Lanes) -> Any:
    """Work out each lane's band. Returns the common rows and columns, and the bands' union and overlap."""
    rows = columns = lowest = highest = 0
    shared_lowest, shared_highest = -(1 << 62), 1 << 62
    for lane in range(lanes_of(held.row)):
        row, column = np.uintp(held.row[lane]), np.uintp(held.column[lane])
        n, m = x.lengths[row], y.lengths[column]
        low, high = band_from_end(n, m, max(x.radii[row], y.radii[column]))
        held.lowest[lane], held.span[lane] = low, high - low
        rows, columns = max(rows, n), max(columns, m)
        lowest, highest = min(lowest, low), max(highest, high)
        shared_lowest, shared_highest = max(shared_lowest, low), min(shared_highest, high)
    return rows + -rows % ROWS, columns, (lowest, highest, shared_lowest, shared_highest)


@register_jitable
def fill_lags_of_lanes(lags: Any, x: Any, y: Any, held: Lanes, lowest: int, highest: int) -> None:
    if lags is not None:
        for lane in range(lanes_of(held.row)):
            pair = series_at(x, held.row[lane]), series_at(y, held.column[lane])
            fill_lags(lags, lane, pair[0], pair[1], lowest - ROWS, highest + ROWS, 0)


@inlined
def pack_alike(series: np.ndarray, steps: int, flat: Any) -> None:
    """Store one series for all lanes, ending at `steps`."""
    padded, source = np.uintp((steps - len(series)) * series.shape[1]), series.flat
    for u in range(padded):
        flat[u] = padding(series)
    for u in range(np.uintp(series.size)):
        flat[padded + u] = source[u]


@inlined
def pack_lanes(batch: Any, members: np.ndarray, steps: int, block: np.ndarray, ends: np.ndarray) -> None:
    """Lay one series in each lane, ending at `steps`. `ends` is scratch."""
    values, starts, lengths = batch.values, batch.starts, batch.lengths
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
    held: Lanes,
    cells: Any,
    pruning: Any,
    lags: Any,
    move_recorder: Any = None,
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
        row = cells, 1 - previous, 1 - begin, move_recorder, i, begin
        start = begin
        if summed is not None:
            sum_columns(x, i, begin, band_end, channels, variant, summed)
        while True:
            band = -centre, load_run(held.lowest, 0), load_run(held.span, 0), slanted
            span = start, end, centre + shared_lowest + ROWS - 1, centre + shared_highest + 1
            edge = four_rows((x, i, alike), y, channels, variant, span, row, edge, band, lags, summed)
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
    band = band_width(rows, columns, radius)
    return band <= min(NARROW_BAND, rows) or columns * channels < NARROW_BAND or rows * columns * channels < TINY_TABLE


@kernel
def narrow_pair(
    x: np.ndarray, y: np.ndarray, channels: int | None, variant: Any, radius: int, move_recorder: Any = None
) -> float:
    """One pair in a band too narrow for a wavefront."""
    return sweep_alone(x, y, channels, variant, radius, np.inf, move_recorder, None)


@register_jitable
def sweep_alone(
    x: Any, y: Any, channels: int | None, variant: Any, radius: int, cutoff: float, move_recorder: Any, summed: Any
) -> float:
    """Every lane does the same work."""
    band, rows = band_from_end(len(x), len(y), radius), len(x) + -len(x) % ROWS
    padded = np.empty(rows * x.shape[1], x.dtype)
    pack_alike(x, rows, padded.flat)
    memory = scratch(LANE_VECTORS + 1 + min(band.highest - band.lowest, len(y)) + 2 * ROWS + 1, x)
    held, ceilings, cells = lanes_in(memory), memory[LANE_VECTORS : LANE_VECTORS + 1], memory[LANE_VECTORS + 1 :]
    share_band(held, band)
    store(ceilings, 0, splat(ceilings, cutoff))
    left, pruning = (padded, np.bool_(True), rows), (cutoff < np.inf, ceilings)
    limits = band.lowest, band.highest, band.lowest, band.highest
    first, stop = max(band.lowest, -len(y)) - ROWS, min(band.highest, rows) + ROWS
    lags = lag_table(variant, stop - first, x)
    for lane in range(lanes_of(x)):
        fill_lags(lags, lane, x, y, first, stop, 0)
    last = sweep(left, y.ravel(), len(y), channels, variant, limits, held, cells, pruning, lags, move_recorder, summed)
    return cells[last, 0]
