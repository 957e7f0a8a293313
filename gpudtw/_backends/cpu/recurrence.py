"""The DTW recurrence on vectors, which both the batch and the wavefront kernels are built from.

Series are padded at the front, so every lane ends in the same cell whatever its lengths. Padding
costs 0 against padding and more than any path against a sample, which draws each table's borders by itself.
"""

from typing import Any

import numpy as np

from gpudtw._backends.cpu.cell import add_gap, cheapest
from gpudtw._backends.cpu.move_recorders import record_column
from gpudtw._backends.cpu.vectors import difference, infinite_outside, lanes_of, load, load_alike, padding, splat, store
from gpudtw._core.jit import inlined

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


@inlined
def four_rows(
    rows: Any,
    y: Any,
    channels: int | None,
    variant: Any,
    columns: Any,
    row: Any,
    edge: Any,
    band: Any,
    summed: Any = None,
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
    `summed` holds the point costs, if `sum_columns` has worked them out.
    """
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
    return sum0, sum1, sum2, sum3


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
    record_column(row, j, edge, (up, new0, new1, new2, new3), variant)
    return up, new0, new1, new2, new3


@inlined
def _cell(term: Any, diagonal: Any, earlier: Any, latest: Any, channels: int | None, variant: Any) -> Any:
    best = cheapest(variant, diagonal, earlier, latest)
    if channels is None:
        return add_gap(variant, term, best)
    return term + best
