"""The stepped sweep on the CPU. kernels/stepped.cu does the same with a warp in place of a vector.

A table is cut into strips of one column a lane. At time t, lane k is in row t - k, so a cell's neighbours are in its
own lane or the one before, one or two times back. A ring holds the column to the left of the strip.
"""

from typing import Any

import numpy as np

from gpudtw._backends.cpu.arguments import BatchArrays, series_at
from gpudtw._backends.cpu.cell import add_gap, point_cost
from gpudtw._backends.cpu.vectors import (
    as_integers,
    infinite_outside,
    lanes_of,
    load,
    load_run,
    multiply_add,
    scratch,
    shift_in,
    smaller,
    splat,
    store,
    store_bytes,
    where_less,
)
from gpudtw._backends.stepped.rule import STARTS_HERE, Rule
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.regions import BAND, rows_of
from gpudtw.measures.steps import Direction

RING_MARGIN = 36  # rows on either side of a ring, which lanes pass as they start and stop
TIMES = 4  # that are kept of each table, and whose point costs are summed together
BLOCK = 64  # rows that are fetched at once from a matrix of point costs
NEVER = 1 << 30  # a time that no lane reaches
DIAGONAL, UP = int(Direction.DIAGONAL), int(Direction.UP)


@inlined
def strip_rows(left: int, n: int, m: int, lanes: int, kind: int, parameter: float) -> tuple[int, int]:
    """Where the strip from this column starts and ends. A move may pass over a cell just below the window."""
    top, last = rows_of(left, n, m, kind, parameter)[0], rows_of(min(left + lanes, m) - 1, n, m, kind, parameter)[1]
    return top, max(top, min(n, last + 2))


@inlined
def window_parameter(x: Any, y: Any, pair: Any, rule: Any) -> float:
    return float(max(x.radii[pair[0]], y.radii[pair[1]])) if rule.window_kind == BAND else rule.window_parameter


@kernel
def sweep(x: Any, y: Any, matrix: Any, pairs: Any, rule: Any, begin: int, end: int, state: Any, kept: Any) -> None:
    """Advance the pairs over the columns from `begin` to `end`. The last two are a `State` and a `Kept`.

    `matrix` is None, or point costs with the row and the column of their first.
    """
    x, y, rule = BatchArrays(*x), BatchArrays(*y), Rule(*rule)
    (rings, costs, ends), (moves, cells, last_rows, first_origin) = state, kept
    lanes, channels = lanes_of(costs), x.values.shape[1]
    memory = scratch(2 * BLOCK + 3 + TIMES * rings.shape[2] + 1 + channels, costs)
    limits, points = as_integers(memory[2 * BLOCK :]), memory[2 * BLOCK + 4 + TIMES * rings.shape[2] :]
    origins, tables = memory[2 * BLOCK + 3 :], memory[2 * BLOCK + 4 :]
    planes, packed = np.zeros((channels, rings.shape[1] | 8), costs.dtype), -1
    for number in range(len(pairs)):
        row, column, ring = pairs[number, 0], pairs[number, 1], rings[number]
        n, m, parameter = x.lengths[row], y.lengths[column], window_parameter(x, y, pairs[number], rule)
        if begin == 0:
            costs[number], ends[number] = np.inf, -1
            for k in range(np.uintp((n + 2 * RING_MARGIN) * ring.shape[1])):
                ring.flat[k] = np.inf
        if row != packed:
            _pack_backwards(series_at(x, row), planes)
            packed = row
        for left in range(begin, min(end, m), lanes):
            count = min(lanes, m - left)
            for lane in range(lanes):
                first, last = rows_of(min(left + lane, m - 1), n, m, rule.window_kind, parameter)
                is_used = lane < count and first <= last
                limits[0, lane], limits[1, lane] = first + lane if is_used else NEVER, last - first if is_used else 0
                limits[2, lane] = lane if rule.open_begin or left + lane == 0 else NEVER
                origins[0, lane] = first_origin + y.starts[column] + left + lane
                for channel in range(channels):
                    points[channel, lane] = y.values[y.starts[column] + min(left + lane, m - 1), channel]
            for k in range(TIMES * ring.shape[1]):
                store(tables, k, splat(tables, np.inf))
            top, bottom = strip_rows(left, n, m, lanes, rule.window_kind, parameter)
            for time in range(top, bottom + lanes - 1):
                if matrix is None:
                    if (time - top) % TIMES == 0:
                        _sum_channels(planes, RING_MARGIN + n - 1 - time, points, channels, rule, memory)
                    cost = load(memory, (time - top) % TIMES)
                else:
                    if (time - top) % BLOCK == 0:
                        _fetch(matrix, time, min(time + BLOCK, bottom), left, count, memory)
                    cost = load(memory, time & (2 * BLOCK - 1))
                cost = infinite_outside(cost, time, load(limits, 0), load(limits, 1))
                start = infinite_outside(cost, time, load(limits, 2), splat(limits, 0))
                way = _advance(rule, cost, start, time, tables, ring, load(origins, 0), len(moves) > 0)
                now = tables[(time & (TIMES - 1)) * ring.shape[1] :]
                if len(moves):
                    store_bytes(moves[number, (left - begin) // lanes], time - top, way)
                for lane in range(max(0, time - n + 1), min(count, time + 1) if len(cells) else 0):
                    cells[time - lane, left + lane] = now[0, lane]
                if time >= n - 1 and time < n - 1 + count:  # One lane is in the last row.
                    at = left + time - n + 1
                    total = costs.dtype.type(now[0, at - left] / max(1, rule.by_rows * n + rule.by_columns * (at + 1)))
                    if total < costs[number] and (rule.open_end or at == m - 1):
                        costs[number], ends[number] = total, at
                    if len(last_rows):
                        last_rows[number, at, 0], last_rows[number, at, 1] = total, now[rule.tables, at - left]


@inlined
def _advance(rule: Any, cost: Any, start: Any, time: int, tables: Any, ring: Any, origin: Any, records: bool) -> Any:
    """One cell in each lane of each table. Returns the way into it, if it `records`.

    A ring that is twice as wide as the tables are many makes it carry each path's first column too, in as many more.
    """
    width, row, best, way = ring.shape[1], np.uintp(time + RING_MARGIN), start, splat(cost, STARTS_HERE)
    now, tracks = (time & (TIMES - 1)) * width, width > rule.tables
    for move in range(np.uintp(len(rule.moves))):
        source, direction, target = rule.moves[move, 0], rule.moves[move, 1], rule.moves[move, 2]
        value = _neighbour(tables, ring, row, time, source, direction)
        if rule.terms[move, 0]:
            value = value + multiply_add(splat(cost, rule.terms[move, 0]), cost, splat(cost, rule.terms[move, 1]))
        if target > 0:
            store(tables, now + target, value)
        if tracks:
            own = _neighbour(tables, ring, row, time, source + rule.tables, direction)
            if target > 0:
                store(tables, now + target + rule.tables, own)
            if rule.moves[move, 3] >= 0:
                origin = where_less(value, best, own, origin)
        if rule.moves[move, 3] >= 0:
            if records:
                way = where_less(value, best, splat(cost, rule.moves[move, 3]), way)
            best = smaller(value, best)
    store(tables, now, best)
    if tracks:
        store(tables, now + rule.tables, origin)
    last = np.uintp(lanes_of(tables) - 1)
    for table in range(np.uintp(width)):
        ring[row - last, table] = tables[np.uintp(now) + table, last]
    return way


@inlined
def _neighbour(tables: Any, ring: Any, row: Any, time: int, table: int, direction: int) -> Any:
    back = np.uintp(direction == DIAGONAL)
    cells = load(tables, ((time - 1 - np.intp(back)) & (TIMES - 1)) * ring.shape[1] + table)
    return cells if direction == UP else shift_in(cells, ring[row - back, np.uintp(table)])


@inlined
def _pack_backwards(series: Any, planes: Any) -> None:
    """Adjacent lanes are then in adjacent places."""
    for step in range(len(series)):
        for channel in range(np.uintp(series.shape[1])):
            planes[channel, np.uintp(RING_MARGIN + len(series) - 1 - step)] = series[step, channel]


@inlined
def _sum_channels(planes: Any, place: int, points: Any, channels: int, rule: Any, costs: Any) -> None:
    """The point costs of the next four times."""
    sums = (
        _sums(planes, place, points, channels, (True, None, None))
        if rule.absolute
        else _sums(planes, place, points, channels, None)
    )
    for time in range(TIMES):
        store(costs, time, point_cost((None, None, True), sums[time]) if rule.rooted else sums[time])


@inlined
def _sums(planes: Any, place: int, points: Any, channels: int, variant: Any) -> Any:
    a = b = c = d = splat(points, 0)
    for channel in range(channels):
        at, point = channel * planes.shape[1] + place, load(points, channel)
        a, b = add_gap(variant, load_run(planes, at) - point, a), add_gap(variant, load_run(planes, at - 1) - point, b)
        c, d = (
            add_gap(variant, load_run(planes, at - 2) - point, c),
            add_gap(variant, load_run(planes, at - 3) - point, d),
        )
    return a, b, c, d


@inlined
def _fetch(matrix: Any, first: int, stop: int, left: int, count: int, costs: Any) -> None:
    """Each of these rows' point costs goes to the time at which its lane needs it."""
    values, first_row, first_column = matrix
    for row in range(first, stop):
        line = values[np.uintp(row - first_row), left - first_column :]
        for lane in range(np.uintp(count)):
            costs[(np.uintp(row) + lane) & np.uintp(2 * BLOCK - 1), lane] = line[lane]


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
