"""Kernels that record each cell's move and follow the moves back. See `Paths` for the crossings."""

from typing import Any

import numpy as np

from gpudtw._backends.cpu import batched, wavefront
from gpudtw._backends.cpu.arguments import LANE_VECTORS, BatchArrays, lanes_in, series_at
from gpudtw._backends.cpu.formulas import lag_table
from gpudtw._backends.cpu.move_recorders import GOES_LEFT, LEAVES_DIAGONAL, follow_moves
from gpudtw._backends.cpu.recurrence import ROWS
from gpudtw._backends.cpu.vectors import lane_sum, lanes_of, load, scratch, splat
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.band import band_from_end

MAX_SUMMED_DIAGONALS = 16


@kernel
def owned_paths(
    x: Any,
    owners: np.ndarray,
    y: Any,
    channels: int | None,
    variant: Any,
    band: int,
    costs: Any,
    crossings: Any,
    summing: Any = None,
) -> None:
    """Align x[owners[p]] with y[p], one pair in each lane. No vector spans more than `band` diagonals.

    Given the weights and sums of `add_matches`, it may add a narrow band's matches there instead of tracing them.
    """
    x, y = BatchArrays(*x), BatchArrays(*y)
    lanes, depth = lanes_of(costs), x.values.shape[1]
    most_rows, most_columns = crossings.shape[1] + ROWS, batched.longest_of(y.lengths)
    x_size, y_size = most_rows * depth, most_columns * depth
    memory = scratch(LANE_VECTORS + 1 + x_size + y_size + most_columns + 2 * ROWS, costs)
    held, lane_weights, x_block = lanes_in(memory), memory[LANE_VECTORS:], memory[LANE_VECTORS + 1 :]
    y_block, cells = x_block[x_size:], x_block[x_size + y_size :]
    moves = np.empty((most_rows // ROWS, min(most_columns, band + ROWS), lanes), np.uint8)
    by_lane, lags = np.empty((4, lanes), np.int64), lag_table(variant, most_rows + most_columns, costs)
    ends, places, tops, lefts = by_lane[0], by_lane[1], by_lane[2], by_lane[3]
    for first in range(0, len(owners), lanes):
        count = min(lanes, len(owners) - first)
        for lane in range(lanes):
            held.column[lane] = first + min(lane, count - 1)
            held.row[lane] = owners[held.column[lane]]
        rows, columns, limits = batched.measure_bands(x, y, held)
        batched.fill_lags_of_lanes(lags, x, y, held, max(limits[0], -columns), min(limits[1], rows))
        alike = owners[first] == owners[first + count - 1]
        if alike:
            batched.pack_alike(series_at(x, held.row[0]), rows, x_block.flat)
        else:
            batched.pack_lanes(x, held.row, rows, x_block, ends)
        batched.pack_lanes(y, held.column, columns, y_block, ends)
        left, pruning = (x_block, alike, rows), (np.bool_(False), cells[:1])
        last = batched.sweep(left, y_block, columns, channels, variant, limits, held, cells, pruning, lags, moves)

        if summing is not None and channels is None and costs.itemsize == 8:
            weights, sums = summing
            if alike and limits[1] - limits[0] < MAX_SUMMED_DIAGONALS:
                for lane in range(lanes):
                    lane_weights[0, lane] = weights[first + lane] if lane < count else 0
                for lane in range(count):
                    costs[first + lane] = cells[last, lane]
                shape = x.lengths[owners[first]], rows, columns
                _add_matches_of_lanes(moves, shape, limits, y_block, load(lane_weights, 0), sums[owners[first]])
                continue
        for lane in range(count):
            pair = first + lane
            n, m, costs[pair] = x.lengths[owners[pair]], y.lengths[pair], cells[last, lane]
            places[lane], tops[lane], lefts[lane] = columns - 1, rows, columns - m
            if costs[pair] < np.inf:
                tops[lane], crossings[pair, 0], crossings[pair, n] = rows - n, -1, 2 * m - 1
        trace_lanes(moves, rows, columns - rows + limits[0], places[:count], tops, lefts, crossings[first:])


@inlined
def trace_lanes(moves: Any, rows: int, lowest: int, places: Any, tops: Any, lefts: Any, crossings: Any) -> None:
    """All lanes climb a row at a time, so that their waits for memory overlap.

    Each is at column `places`, in a table that starts at row `tops` and column `lefts`.
    """
    flat, width, lanes = moves.flat, moves.shape[1], moves.shape[2]
    for i in range(rows - 1, 0, -1):
        origin = (i >> 2) * width - max(0, (i & -ROWS) + lowest)  # `sweep` skips the columns left of the band
        for lane in range(len(places)):
            top, j = tops[np.uintp(lane)], places[np.uintp(lane)]
            if i > top:
                move = _move(flat[np.uintp((origin + j) * lanes + lane)], i)
                while move == GOES_LEFT:
                    j -= 1
                    move = _move(flat[np.uintp((origin + j) * lanes + lane)], i)
                before = j - (move != LEAVES_DIAGONAL)
                places[np.uintp(lane)] = before
                crossings[np.uintp(lane), np.uintp(i - top)] = j + before - 2 * lefts[np.uintp(lane)]


@inlined
def _add_matches_of_lanes(moves: Any, shape: Any, limits: Any, y: Any, weights: Any, totals: Any) -> None:
    """All lanes sweep each row of the band from the right, which takes no branch."""
    (n, rows, columns), zero = shape, splat(weights, 0)
    above = splat(weights, columns - 1)
    for i in range(rows - 1, rows - n - 1, -1):
        centre, lowest = i + columns - rows, columns - rows + limits[0]
        origin = (i >> 2) * moves.shape[1] - max(0, (i & -ROWS) + lowest)
        walk = above, above, zero, zero
        for j in range(min(columns - 1, centre + limits[1]), max(0, centre + limits[0]) - 1, -1):
            walk = follow_moves(moves, origin + j, 2 * (i & 3), j, load(y, j), walk)
        above, step = walk[1], np.uintp(i - rows + n)
        totals[step, 0] += lane_sum(weights * walk[2])
        totals[step, 1] += lane_sum(weights * walk[3])


@inlined
def _move(four: int, i: int) -> Any:
    return np.intp(four) >> 2 * (i & 3) & 3


@kernel
def record_strips(
    x: Any,
    y: Any,
    channels: int | None,
    variant: Any,
    radius: int,
    width: int,
    begin: int,
    bottom: int,
    ring: Any,
    moves: Any,
) -> float:
    """As `wavefront.sweep_strips`, for as many strips as `moves` has room for, and the rows above `bottom`."""
    memory, cost = wavefront.strip_memory(width, x.shape[1], ring), np.inf
    limits, lags = band_from_end(len(x), len(y), radius), lag_table(variant, width, ring)
    for strip in range(len(moves)):
        left = begin + strip * width * lanes_of(ring)
        cost = wavefront.sweep_strip(
            x, y, channels, variant, limits, left, width, ring, memory, lags, moves[strip], bottom
        )
    return cost


@kernel
def trace_strips(n: int, m: int, radius: int, begin: int, moves: Any, i: int, j: int, crossings: Any) -> Any:
    """Follow a path from cell (i, j), counted from the end, until it leaves these strips. Returns where."""
    width, lanes, highest = moves.shape[2], moves.shape[3], band_from_end(n, m, radius)[1]
    while i > -n and j >= begin:
        strip, lane = divmod((j - begin) // width, lanes)
        left = begin + strip * lanes * width
        edge, lag, own = left + lane * width, lane * ROWS - wavefront.top_row(n, left, highest), moves[strip]
        while i > -n and j >= edge:
            move = _move(own[np.uintp(i + lag >> 2), np.uintp(j - edge), np.uintp(lane)], i)
            before = j - (move != LEAVES_DIAGONAL)
            crossings[np.uintp(i + n)] = j + before + 2 * m
            i, j = i - (move != GOES_LEFT), before
    return i, j


@kernel
def add_matches(
    x_lengths: Any, owners: Any, y: Any, channels: int | None, crossings: Any, weights: Any, sums: Any
) -> None:
    y = BatchArrays(*y)
    values, starts, depth = y.values.ravel(), y.starts, np.uintp(1 if channels is None else channels)
    run = np.empty(depth)
    for pair in range(len(owners)):
        totals, weight, path = sums[owners[pair]], weights[pair], crossings[pair]
        if path[0] == 0:  # This pair was not traced.
            continue
        series = values[starts[pair] * np.intp(depth) :]
        for i in range(np.uintp(x_lengths[owners[pair]])):
            first, last = np.uintp(path[i] + 1 >> 1), np.uintp(path[i + np.uintp(1)] >> 1)
            if channels is None:
                total, j = np.float64(series[first]), first
                while j < last:
                    j += np.uintp(1)
                    total += series[j]
                totals[i, 0] += weight * total
            else:
                for channel in range(depth):
                    run[channel] = series[first * depth + channel]
                for step in range(first + np.uintp(1), last + np.uintp(1)):
                    for channel in range(depth):
                        run[channel] += series[step * depth + channel]
                for channel in range(depth):
                    totals[i, channel] += weight * run[channel]
            totals[i, depth] += weight * (np.intp(last - first) + 1)


@kernel
def steps_of(crossings: Any, lengths: Any) -> Any:
    """The (row, column) steps of these paths, one path after another, and where each ends."""
    ends, count = np.empty(len(lengths), np.int64), 0
    for pair, path in enumerate(crossings):
        for i in range(lengths[pair]):
            count += (path[i + 1] >> 1) - (path[i] + 1 >> 1) + 1
        ends[pair] = count
    steps, count = np.empty((count, 2), np.int64), 0
    for pair, path in enumerate(crossings):
        for i in range(lengths[pair]):
            for j in range(path[i] + 1 >> 1, (path[i + 1] >> 1) + 1):
                steps[count, 0], steps[count, 1] = i, j
                count += 1
    return steps, ends
