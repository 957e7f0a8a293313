"""The stepped sweep on the CPU. kernels/stepped.cu does the same with a warp in place of a vector.

A table is cut into strips of one column a lane. At time t, lane k is in row t - k, so a cell's neighbours are in its
own lane or the one before, one or two times back. A ring holds the column to the left of the strip.
"""

from typing import Any

import numpy as np

from gpudtw._backends.cpu.arguments import BatchArrays
from gpudtw._backends.cpu.cell import add_gap, point_cost
from gpudtw._backends.cpu.vectors import (
    as_integers,
    infinite_outside,
    lanes_of,
    load,
    load_run,
    scratch,
    splat,
    store,
    store_bytes,
)
from gpudtw._backends.stepped.cpu_moves import advance, first_front
from gpudtw._backends.stepped.rule import STARTS_HERE, Rule
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.regions import BAND, rows_of

RING_MARGIN = 36  # rows on either side of a ring, which lanes pass as they start and stop
PLANE_MARGIN = 96  # the same for x, whose point costs are summed a block ahead
KEPT_TIMES = 128  # of point costs: a block of twice the lanes, and what a matrix's rows give beyond it
NEVER = 1 << 30  # a time that no lane reaches


@inlined
def strip_rows(left: int, n: int, m: int, lanes: int, kind: int, parameter: float) -> tuple[int, int]:
    """Where the strip from this column starts and ends. A move may pass over a cell just below the window."""
    top, last = rows_of(left, n, m, kind, parameter)[0], rows_of(min(left + lanes, m) - 1, n, m, kind, parameter)[1]
    return top, max(top, min(n, last + 2))


@inlined
def window_parameter(x: Any, y: Any, pair: Any, rule: Any) -> float:
    return float(max(x.radii[pair[0]], y.radii[pair[1]])) if rule.window_kind == BAND else rule.window_parameter


@kernel
def sweep(x: Any, y: Any, matrix: Any, pairs: Any, rule: Any, pattern: Any, span: Any, state: Any, kept: Any) -> None:
    """Advance the pairs over a span of columns. The last two are the fields of a `State` and of a `Kept`.

    `matrix` is None, or point costs with the row and the column of their first.
    """
    x, y, rule, rings, lanes = BatchArrays(*x), BatchArrays(*y), Rule(*rule), state[0], lanes_of(state[1])
    memory = scratch(KEPT_TIMES + 4 + x.values.shape[1], state[1])
    planes = np.empty((x.values.shape[1], (rings.shape[1] + 2 * PLANE_MARGIN) | 8), memory.dtype)
    room = np.empty((2, span[1] - span[0] + lanes), memory.dtype)
    _sweep_pairs(x, y, matrix, pairs, rule, pattern, span, state, kept, memory, planes, room)


@inlined
def _sweep_pairs(
    x: Any,
    y: Any,
    matrix: Any,
    pairs: Any,
    rule: Any,
    pattern: Any,
    span: Any,
    state: Any,
    kept: Any,
    memory: Any,
    planes: Any,
    room: Any,
) -> None:
    (begin, end), (rings, costs, ends), lanes = span, state, lanes_of(memory)
    packed, shape, points = -1, (-1, -1, 0.0), memory[KEPT_TIMES + 4 :]
    window = as_integers(room)
    _fill(planes, 0)
    for number in range(len(pairs)):
        row, column = pairs[number, 0], pairs[number, 1]
        n, m, parameter = x.lengths[row], y.lengths[column], window_parameter(x, y, pairs[number], rule)
        if begin == 0:
            costs[number], ends[number] = np.inf, -1
            _fill(rings[number, : n + 2 * RING_MARGIN], np.inf)
        if row != packed:
            _pack_backwards(x.values[x.starts[row] : x.starts[row] + n], planes)
        if (n, m, parameter) != shape:
            _fill_window(window, begin, n, m, rule.window_kind, parameter)
        packed, shape = row, (n, m, parameter)
        for left in range(begin, min(end, m), lanes):
            for channel in range(np.uintp(len(planes))):
                for lane in range(np.uintp(lanes)):
                    points[channel, lane] = y.values[
                        np.uintp(y.starts[column] + min(left + np.intp(lane), m - 1)), channel
                    ]
            rows = strip_rows(left, n, m, lanes, rule.window_kind, parameter)
            strip = number, (left - begin) // lanes, left, y.starts[column], n, m
            limits = load_run(window, left - begin), load_run(window, window.shape[1] + left - begin)
            _sweep_strip(matrix, rule, pattern, strip, rows, limits, state, kept, memory, planes)


@inlined
def _sweep_strip(
    matrix: Any,
    rule: Any,
    pattern: Any,
    strip: Any,
    rows: Any,
    limits: Any,
    state: Any,
    kept: Any,
    memory: Any,
    planes: Any,
) -> None:
    (number, strip_number, left, y_start, n, m), (top, bottom), lanes = strip, rows, lanes_of(memory)
    (rings, costs, ends), (moves, cells, last_rows, first_origin) = state, kept
    ring, count, spare = rings[number], min(lanes, m - left), memory[KEPT_TIMES:]
    for lane in range(lanes):
        as_integers(spare)[0, lane] = lane if rule.open_begin or left + lane == 0 else NEVER
        spare[1, lane] = first_origin + y_start + left + lane
    starts, origins, front = (
        load(as_integers(spare), 0),
        load(spare, 1),
        first_front(pattern, ring, RING_MARGIN + top - 1),
    )
    first_move, stop = (number * moves.shape[1] + strip_number) * moves.shape[2] - top, bottom + count - 1
    for block in range(top, stop, 2 * lanes):
        if matrix is None:
            _sum_channels(planes, PLANE_MARGIN + n - 1 - block, spare[4:], rule, memory)
        else:
            _fetch(matrix, block, min(block + 2 * lanes, bottom), left, count, memory)
        for time in range(block, min(block + 2 * lanes, stop)):
            cost = load(memory, time - block if matrix is None else time & (KEPT_TIMES - 1))
            cost = infinite_outside(cost, time, limits[0], limits[1])
            start = infinite_outside(cost, time, starts, splat(starts, 0))
            front, tag = advance(pattern, front, cost, start, origins, rule.terms, ring, RING_MARGIN + time)
            if len(moves):
                store_bytes(moves, first_move + time, tag)
            if time >= n - 1 or len(cells):
                store(spare, 2, front[0])
                store(spare, 3, tag)
                for lane in range(max(0, time - n + 1), min(count, time + 1) if len(cells) else 0):
                    cells[np.uintp(time - lane), np.uintp(left + lane)] = spare[2, np.uintp(lane)]
                if time >= n - 1:  # One lane is in the last row.
                    own, at = np.uintp(time - n + 1), left + time - n + 1
                    total = costs.dtype.type(spare[2, own] / max(1, rule.by_rows * n + rule.by_columns * (at + 1)))
                    if (rule.open_end or at == m - 1) and total < costs[number]:
                        costs[number], ends[number] = total, at
                    if len(last_rows):
                        last_rows[number, at, 0], last_rows[number, at, 1] = total, spare[3, own]


@inlined
def _fill(array: Any, value: float) -> None:
    for k in range(np.uintp(array.size)):
        array.flat[k] = value


@inlined
def _fill_window(window: Any, begin: int, n: int, m: int, kind: int, parameter: float) -> None:
    """For each column from `begin`: the time at which its lane enters the window, and for how many more it stays."""
    for place in range(window.shape[1]):
        first, last = rows_of(min(begin + place, m - 1), n, m, kind, parameter)
        is_used = begin + place < m and first <= last
        window[0, place], window[1, place] = (
            first + place % lanes_of(window) if is_used else NEVER,
            max(0, last - first),
        )


@inlined
def _pack_backwards(series: Any, planes: Any) -> None:
    """Adjacent lanes are then in adjacent places."""
    for step in range(len(series)):
        for channel in range(np.uintp(series.shape[1])):
            planes[channel, np.uintp(PLANE_MARGIN + len(series) - 1 - step)] = series[step, channel]


@inlined
def _sum_channels(planes: Any, place: int, points: Any, rule: Any, costs: Any) -> None:
    """The point costs of a block of times, four at once. Those that are half a vector apart share half their loads."""
    half = lanes_of(points) // 2
    for time in range(half):
        if rule.absolute:
            sums = _four_sums(planes, place - time, points, (True, None, None))
        else:
            sums = _four_sums(planes, place - time, points, None)
        for k in range(4):
            store(costs, time + k * half, point_cost((None, None, True), sums[k]) if rule.rooted else sums[k])


@inlined
def _four_sums(planes: Any, place: int, points: Any, variant: Any) -> Any:
    a = b = c = d = splat(points, 0)
    half = lanes_of(points) // 2
    for channel in range(len(planes)):
        at, point = channel * planes.shape[1] + place, load(points, channel)
        a = add_gap(variant, load_run(planes, at) - point, a)
        b = add_gap(variant, load_run(planes, at - half) - point, b)
        c = add_gap(variant, load_run(planes, at - 2 * half) - point, c)
        d = add_gap(variant, load_run(planes, at - 3 * half) - point, d)
    return a, b, c, d


@inlined
def _fetch(matrix: Any, first: int, stop: int, left: int, count: int, costs: Any) -> None:
    """Each of these rows' point costs goes to the time at which its lane needs it."""
    values, first_row, first_column = matrix
    for row in range(first, stop):
        at = np.uintp((row - first_row) * values.shape[1] + left - first_column)
        for lane in range(np.uintp(lanes_of(costs))):
            if lane < np.uintp(count):
                costs[(np.uintp(row) + lane) & np.uintp(KEPT_TIMES - 1), lane] = values.flat[at + lane]


@kernel
def strip_height(x: Any, y: Any, pairs: Any, rule: Any, lanes: int) -> int:
    """The most times that any strip of these pairs takes."""
    x, y, rule, height = BatchArrays(*x), BatchArrays(*y), Rule(*rule), 0
    for pair in pairs:
        n, m = x.lengths[pair[0]], y.lengths[pair[1]]
        for left in range(0, m, lanes):
            top, bottom = strip_rows(left, n, m, lanes, rule.window_kind, window_parameter(x, y, pair, rule))
            height = max(height, bottom - top)
    return height + lanes - 1


@kernel
def trace(x: Any, y: Any, pairs: Any, rule: Any, ways: Any, begin: int, moves: Any, cursors: Any, spans: Any) -> None:
    """Follow each path back from its cursor, until it starts or passes column `begin`.

    `spans` gets the first and the last column of each of its rows, and starts as -1.
    """
    x, y, rule, lanes = BatchArrays(*x), BatchArrays(*y), Rule(*rule), moves.shape[3]
    for number in range(len(pairs)):
        n, m, own = x.lengths[pairs[number, 0]], y.lengths[pairs[number, 1]], spans[number]
        i, j, parameter = cursors[number, 0], cursors[number, 1], window_parameter(x, y, pairs[number], rule)
        while j >= begin:
            top = rows_of(j - j % lanes, n, m, rule.window_kind, parameter)[0]
            way = moves[number, (j - begin) // lanes, i + j % lanes - top, j % lanes]
            if way == STARTS_HERE:
                own[0, 0], own[0, 1], j = j, max(j, own[0, 1]), -1
                break
            for move in ways[way]:
                if move[2]:
                    own[i, 0], own[i, 1] = j, max(j, own[i, 1])
                i, j = i - move[0], j - move[1]
        cursors[number, 0], cursors[number, 1] = i, j
