"""The recurrence on vectors, which both the batch and the wavefront kernels are built from.

Series are padded at the front, so every lane ends in the same cell whatever its lengths. Padding
costs 0 against padding and more than any path against a sample, which draws each table's borders by itself.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from gpudtw._backends.cpu.cell import add_gap, cheapest, point_cost
from gpudtw._backends.cpu.formulas import evaluate, formula_in
from gpudtw._backends.cpu.move_recorders import record_column
from gpudtw._backends.cpu.vectors import difference, infinite_outside, lanes_of, load, load_alike, padding, splat, store
from gpudtw._core.jit import INLINED, inlined

ROWS = 4  # a pass: a quarter of the loads and stores of one row at a time


@inlined
def border(samples: Any) -> Any:
    """The cells just outside the table, beside these samples."""
    gap = samples - splat(samples, padding(samples))
    return gap * gap


@inlined
def four_samples(x: Any, first: int, stride: int, alike: bool) -> Any:
    """With `alike`, all lanes share one series, which is stored once."""
    a, b, c, d = first, first + stride, first + 2 * stride, first + 3 * stride
    if alike:
        return load_alike(x, a), load_alike(x, b), load_alike(x, c), load_alike(x, d)
    return load(x, a), load(x, b), load(x, c), load(x, d)


def four_rows(
    rows: Any, y: Any, channels: Any, variant: Any, columns: Any, row: Any, edge: Any, band: Any, lags: Any, summed: Any
) -> Any:
    """Advance four rows over some columns, and return the new edge.

    `rows` is (x, i, alike): the rows are steps i to i + 3 of x.
    `channels` is None for one channel, which compiles to a kernel of its own. So does each `variant`; see cell.py.
    `columns` is (begin, end, free_begin, free_end); the band is tested only outside the last two.
    `row` is (cells, read, write): the cell above column j is at j + read; the lowest goes to j + write.
    Three more items make it record the cells; see move_recorders.py.
    `edge` is the column to the left: its cell above the rows, then its four cells in them.
    `band` is (origin, lowest, span, slanted): a lane holds the cells with
    0 <= j - r + origin - lowest <= span. If `slanted`, the band cuts just the lower left and upper
    right corners off these rows in every lane, so nothing need be tested or wasted.
    `lags` is a measure's `lag_table`, in which that cell's diagonal is j - r + origin.
    `summed` holds the point costs, if `sum_columns` has worked them out.
    """


@overload(four_rows, jit_options=INLINED, strict=False)
def _four_rows(
    rows: Any, y: Any, channels: Any, variant: Any, columns: Any, row: Any, edge: Any, band: Any, lags: Any, summed: Any
) -> Any:
    return _dtw_rows if formula_in(variant) is None else _formula_rows


def _dtw_rows(
    rows: Any, y: Any, channels: Any, variant: Any, columns: Any, row: Any, edge: Any, band: Any, lags: Any, summed: Any
) -> Any:
    begin, end, free_begin, free_end = columns
    origin, lowest, span, slanted = band
    samples = four_samples(rows[0], rows[1], 1, rows[2])
    if channels is None and slanted:
        edge = _column(_gaps(samples, load(y, begin)), begin, row, edge, 0, 0, None, variant)
        edge = _column(_gaps(samples, load(y, begin + 1)), begin + 1, row, edge, 0, 1, None, variant)
        edge = _column(_gaps(samples, load(y, begin + 2)), begin + 2, row, edge, 0, 2, None, variant)
        for j in range(begin + 3, end - 3):
            edge = _column(_gaps(samples, load(y, j)), j, row, edge, 0, 3, None, variant)
        edge = _column(_gaps(samples, load(y, end - 3)), end - 3, row, edge, 1, 3, None, variant)
        edge = _column(_gaps(samples, load(y, end - 2)), end - 2, row, edge, 2, 3, None, variant)
        return _column(_gaps(samples, load(y, end - 1)), end - 1, row, edge, 3, 3, None, variant)
    while begin < end:
        if free_begin <= begin < free_end:
            # Loading the samples again frees their registers outside this loop, which AVX2 is short of.
            until, reloaded = min(end, free_end), four_samples(rows[0], rows[1], 1, rows[2])
            for j in range(begin, until):
                terms = _terms(rows, reloaded, y, j, channels, variant, summed)
                edge = _column(terms, j, row, edge, 0, 3, channels, variant)
        else:
            until = min(end, free_begin) if begin < free_begin else end
            for j in range(begin, until):
                terms = _terms(rows, samples, y, j, channels, variant, summed)
                terms = (
                    infinite_outside(terms[0], j + origin, lowest, span),
                    infinite_outside(terms[1], j + origin - 1, lowest, span),
                    infinite_outside(terms[2], j + origin - 2, lowest, span),
                    infinite_outside(terms[3], j + origin - 3, lowest, span),
                )
                edge = _column(terms, j, row, edge, 0, 3, channels, variant)
        begin = until
    return edge


@inlined
def _terms(rows: Any, samples: Any, y: Any, j: int, channels: int | None, variant: Any, summed: Any) -> Any:
    if summed is not None:
        lanes, at = lanes_of(y), np.uintp(j)
        return four_samples(summed[1], np.intp(at // np.uintp(lanes)) * (ROWS - 1) * lanes + j, lanes, True)
    if channels is None:
        return _gaps(samples, load(y, j))
    if rows[2]:  # Deciding this here keeps it out of the loop over channels.
        return _sum_channels(rows[0], rows[1], y, j, channels, variant, True)
    return _sum_channels(rows[0], rows[1], y, j, channels, variant, False)


@inlined
def _gaps(samples: Any, sample: Any) -> Any:
    a, b, c, d = samples
    return difference(a, sample), difference(b, sample), difference(c, sample), difference(d, sample)


@inlined
def _sum_channels(x: Any, i: int, y: Any, j: int, channels: int, variant: Any, alike: bool) -> Any:
    sum0 = sum1 = sum2 = sum3 = splat(x, 0)
    for c in range(channels):
        rows, sample = four_samples(x, i * channels + c, channels, alike), load(y, j * channels + c)
        sum0, sum1 = add_gap(variant, rows[0] - sample, sum0), add_gap(variant, rows[1] - sample, sum1)
        sum2, sum3 = add_gap(variant, rows[2] - sample, sum2), add_gap(variant, rows[3] - sample, sum3)
    return point_cost(variant, sum0), point_cost(variant, sum1), point_cost(variant, sum2), point_cost(variant, sum3)


@inlined
def sum_columns(x: Any, i: int, begin: int, end: int, channels: int, variant: Any, summed: Any) -> None:
    """The point costs of four rows, from and to vectors that each hold a run of columns."""
    (planes, costs), lanes = summed, lanes_of(x)
    for block in range(begin // lanes, -(-end // lanes)):
        sums = _sum_channels(x, i, planes, block, channels, variant, True)
        for r in range(ROWS):
            store(costs, block * ROWS + r, sums[r])


@inlined
def _column(terms: Any, j: int, row: Any, edge: Any, first: int, last: int, channels: int | None, variant: Any) -> Any:
    """Rows `first` to `last` of column j. A term is a gap for one channel, and a cost for several."""
    cells, read, write = row[0], row[1], row[2]
    up, infinity = load(cells, j + read), splat(cells, np.inf)
    new0 = _cell(terms[0], edge[0], up, edge[1], channels, variant) if first <= 0 else infinity
    new1 = _cell(terms[1], edge[1], edge[2], new0, channels, variant) if first <= 1 <= last else infinity
    new2 = _cell(terms[2], edge[2], edge[3], new1, channels, variant) if first <= 2 <= last else infinity
    new3 = _cell(terms[3], edge[3], edge[4], new2, channels, variant) if last == 3 else infinity
    store(cells, j + write, new3)
    record_column(row, j, edge, (up, new0, new1, new2, new3), variant, None)
    return up, new0, new1, new2, new3


@inlined
def _cell(term: Any, diagonal: Any, earlier: Any, latest: Any, channels: int | None, variant: Any) -> Any:
    best = cheapest(variant, diagonal, earlier, latest)
    if channels is None:
        return add_gap(variant, term, best)
    return term + best


def _formula_rows(
    rows: Any, y: Any, channels: Any, variant: Any, columns: Any, row: Any, edge: Any, band: Any, lags: Any, summed: Any
) -> Any:
    planes = 1 if channels is None else channels
    if rows[2]:  # Deciding this here keeps it out of the loops.
        return _formula_columns((rows[0], rows[1], np.bool_(True), y), planes, variant, columns, row, edge, band, lags)
    return _formula_columns((rows[0], rows[1], np.bool_(False), y), planes, variant, columns, row, edge, band, lags)


@inlined
def _formula_columns(
    series: Any, planes: int, variant: Any, columns: Any, row: Any, edge: Any, band: Any, lags: Any
) -> Any:
    begin, end, free_begin, free_end = columns
    while begin < end:
        if free_begin <= begin < free_end:
            until = min(end, free_end)
            for j in range(begin, until):
                edge = _formula_column((*series, j, planes), variant, row, edge, band[0], None, lags)
        else:
            until = min(end, free_begin) if begin < free_begin else end
            for j in range(begin, until):
                edge = _formula_column((*series, j, planes), variant, row, edge, band[0], band, lags)
        begin = until
    return edge


@inlined
def _formula_column(points: Any, variant: Any, row: Any, edge: Any, origin: int, band: Any, lags: Any) -> Any:
    j, cells = points[4], row[0]
    up = load(cells, j + row[1])
    new0, ways0 = _formula_cell(points, 0, variant, edge[0], up, edge[1], j + origin, band, lags)
    new1, ways1 = _formula_cell(points, 1, variant, edge[1], new0, edge[2], j + origin - 1, band, lags)
    new2, ways2 = _formula_cell(points, 2, variant, edge[2], new1, edge[3], j + origin - 2, band, lags)
    new3, ways3 = _formula_cell(points, 3, variant, edge[3], new2, edge[4], j + origin - 3, band, lags)
    store(cells, j + row[2], new3)
    record_column(row, j, edge, (up, new0, new1, new2, new3), variant, (ways0, ways1, ways2, ways3))
    return up, new0, new1, new2, new3


@inlined
def _formula_cell(
    points: Any, r: int, variant: Any, diagonal: Any, up: Any, left: Any, position: int, band: Any, lags: Any
) -> Any:
    by_lag = up if lags is None else load(lags, position & (len(lags) - 1))
    found = evaluate(variant, points, r, by_lag, diagonal, up, left)
    return found[0] if band is None else infinite_outside(found[0], position, band[1], band[2]), found[1:]
