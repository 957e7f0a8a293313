"""From series of many channels to tables of squared point costs, and from alignments back to gradients.

Both are tiled as matrix products are, but work on differences: an expanded square would lose near twins' digits.
A vector holds adjacent channels, so the series are read where they lie. They need channels to fill two vectors.
"""

from typing import Any

import numpy as np

from gpudtw._backends.cpu.arguments import BatchArrays, series_at
from gpudtw._backends.cpu.soft_vectors import sums_of
from gpudtw._backends.cpu.vectors import lanes_of, load_alike, load_run, multiply_add, splat, store_run
from gpudtw._core.jit import inlined, kernel

SIDE = 4  # steps that a tile holds in registers
CACHED_BYTES = 1 << 14  # of y, which stay in the nearest cache while all of x passes them


@kernel
def squared_gaps(x: Any, y: Any, tables: Any) -> None:
    x, y, lanes = BatchArrays(*x), BatchArrays(*y), lanes_of(tables)
    channels = x.values.shape[1]
    # The last vector ends with the channels, so it may overlap the one before.
    fresh = load_run((np.arange(lanes) >= -channels % lanes).astype(tables.dtype), 0)
    reach = SIDE * max(1, CACHED_BYTES // (SIDE * channels * tables.itemsize))
    for pair in range(len(tables)):
        left, right, table = series_at(x, pair), series_at(y, pair), tables[pair]
        for begin in range(0, len(right), reach):
            for top in range(0, len(left), SIDE):
                for first in range(begin, min(begin + reach, len(right)), SIDE):
                    rows, columns = _steps_from(top, len(left)), _steps_from(first, len(right))
                    sums = _tile(left, rows, right, columns, fresh)
                    _store_row(table[rows[0]], columns, sums[0:4])
                    _store_row(table[rows[1]], columns, sums[4:8])
                    _store_row(table[rows[2]], columns, sums[8:12])
                    _store_row(table[rows[3]], columns, sums[12:16])


@kernel
def gap_gradients(x: Any, y: Any, alignments: Any, pitches: tuple[int, int], gradients: Any) -> None:
    """By x. A weight lies `pitches` from those of the next step of x and of y."""
    x, y, lanes = BatchArrays(*x), BatchArrays(*y), lanes_of(gradients)
    channels = x.values.shape[1]
    for pair in range(len(gradients)):
        left, right, weights, gradient = series_at(x, pair), series_at(y, pair), alignments[pair], gradients[pair]
        gradient[len(left) :] = 0
        for top in range(0, len(left), SIDE):
            rows = _steps_from(top, len(left))
            span = _live_span(weights, pitches, rows, len(right))
            for channel in range(0, channels, 2 * lanes):
                _write_pulls(left, rows, right, span, min(channel, channels - 2 * lanes), weights, pitches, gradient)


@inlined
def _steps_from(first: int, length: int) -> tuple[int, int, int, int]:
    """The last step repeats, where the series ends."""
    return first, min(first + 1, length - 1), min(first + 2, length - 1), min(first + 3, length - 1)


@inlined
def _store_row(row: Any, columns: Any, sums: Any) -> None:
    row[np.uintp(columns[0])], row[np.uintp(columns[1])], row[np.uintp(columns[2])], row[np.uintp(columns[3])] = sums


@inlined
def _points(series: Any, steps: Any, channel: int) -> Any:
    width = series.shape[1]
    return (
        load_run(series, steps[0] * width + channel),
        load_run(series, steps[1] * width + channel),
        load_run(series, steps[2] * width + channel),
        load_run(series, steps[3] * width + channel),
    )


@inlined
def _gaps(points: Any, other: Any) -> Any:
    return points[0] - other, points[1] - other, points[2] - other, points[3] - other


@inlined
def _add_products(a: Any, b: Any, sums: Any) -> Any:
    return (
        multiply_add(a[0], b[0], sums[0]),
        multiply_add(a[1], b[1], sums[1]),
        multiply_add(a[2], b[2], sums[2]),
        multiply_add(a[3], b[3], sums[3]),
    )


@inlined
def _add_squares(gaps: Any, sums: Any) -> Any:
    return _add_products(gaps, gaps, sums)


@inlined
def _add_tile(xs: Any, ys: Any, sums: Any) -> Any:
    return (
        _add_squares(_gaps(ys, xs[0]), sums[0]),
        _add_squares(_gaps(ys, xs[1]), sums[1]),
        _add_squares(_gaps(ys, xs[2]), sums[2]),
        _add_squares(_gaps(ys, xs[3]), sums[3]),
    )


@inlined
def _tile(left: Any, rows: Any, right: Any, columns: Any, fresh: Any) -> Any:
    channels, lanes, zero = left.shape[1], lanes_of(left), splat(left, 0)
    zeros, masks = (zero, zero, zero, zero), (fresh, fresh, fresh, fresh)
    sums = zeros, zeros, zeros, zeros
    for channel in range(0, channels - lanes + 1, lanes):
        sums = _add_tile(_points(left, rows, channel), _points(right, columns, channel), sums)
    if channels % lanes:
        xs = _add_products(_points(left, rows, channels - lanes), masks, zeros)
        sums = _add_tile(xs, _add_products(_points(right, columns, channels - lanes), masks, zeros), sums)
    return sums_of(sums[0] + sums[1] + sums[2] + sums[3])


@inlined
def _has_weight(weights: Any, pitches: Any, rows: Any, column: int) -> bool:
    found = False
    for row in rows:
        found |= weights.flat[np.uintp(row * pitches[0] + column * pitches[1])] != 0
    return found


@inlined
def _live_span(weights: Any, pitches: Any, rows: Any, length: int) -> tuple[int, int]:
    """The steps of y between which these rows have all their weight. It is often a small part."""
    begin, end = 0, length
    while begin < end and not _has_weight(weights, pitches, rows, begin):
        begin += 1
    while begin < end and not _has_weight(weights, pitches, rows, end - 1):
        end -= 1
    return begin, end


@inlined
def _write_pulls(
    left: Any, rows: Any, right: Any, span: Any, channel: int, weights: Any, pitches: Any, gradient: Any
) -> None:
    """Two vectors of channels of each row."""
    channels, lanes, zero = left.shape[1], lanes_of(left), splat(left, 0)
    low, high = _points(left, rows, channel), _points(left, rows, channel + lanes)
    low_sums = high_sums = zero, zero, zero, zero
    for column in range(span[0], span[1]):
        at = column * pitches[1]
        shares = (
            load_alike(weights, at + rows[0] * pitches[0]),
            load_alike(weights, at + rows[1] * pitches[0]),
            load_alike(weights, at + rows[2] * pitches[0]),
            load_alike(weights, at + rows[3] * pitches[0]),
        )
        at = column * channels + channel
        low_sums = _add_products(shares, _gaps(low, load_run(right, at)), low_sums)
        high_sums = _add_products(shares, _gaps(high, load_run(right, at + lanes)), high_sums)
    for r in range(SIDE):
        store_run(gradient, rows[r] * channels + channel, low_sums[r] + low_sums[r])
        store_run(gradient, rows[r] * channels + channel + lanes, high_sums[r] + high_sums[r])
