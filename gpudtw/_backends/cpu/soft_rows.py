"""The soft-DTW recurrence along a strip of rows, forwards and backwards.

A cell holds the summed weight of its paths, exp(-value / gamma), as mantissa * 2 ** -halvings. The
halvings are a whole number in a float, so nothing underflows, and float32 resolves gamma however
large the total is. A cell takes one exponential, of its own cost, and no logarithm.

A vector holds `pairs` pairs and, for each, `group` adjacent rows: a strip. Each row runs `lag`
columns behind the one above. Whatever is stored by column is so laid out that a step's cells are
adjacent, and the vector slides along it in place: each row finds what the row above has left.
"""

from typing import Any, NamedTuple

import numpy as np

from gpudtw._backends.cpu.soft_vectors import (
    keep_branch,
    nearest_whole,
    split_exponent,
    two_to_fraction,
    two_to_whole,
    where_above,
)
from gpudtw._backends.cpu.vectors import (
    any_within,
    infinite_outside,
    lanes_of,
    load_alike,
    load_run,
    multiply_add,
    smaller,
    splat,
    store_run,
)
from gpudtw._core.jit import inlined

LAG_BITS = 2  # a row that runs closer behind would wait for the stores of the one above
LAG = 1 << LAG_BITS
STRIPS_AT_ONCE = 4  # whose channels are summed together, to share the loads of y


class Shape(NamedTuple):
    """How a vector is shared, and the sizes that follow. Sizes count elements."""

    group: int
    pairs: int
    lag_bits: int  # the lag is 1 << lag_bits
    trail: int  # columns from a strip's first row to its last
    phase_size: int  # holds every lag-th column
    line_size: int  # holds every column
    width: int  # the most steps in a strip
    segment: int  # strips between checkpoints
    segments: int
    kept_size: int  # of one phase in a checkpoint


@inlined
def place(shape: Shape, step: int) -> int:
    """Where a step's vector starts in a line. Its last row comes first, and is at column step - trail."""
    phase = step & ((1 << shape.lag_bits) - 1)
    return phase * shape.phase_size + ((step >> shape.lag_bits) + 1) * shape.pairs


@inlined
def lane_of(shape: Shape, row: int, pair: int) -> int:
    """The lane that holds a pair's row of the current strip."""
    return (shape.group - 1 - row) * shape.pairs + pair


@inlined
def _faintest(like: Any) -> float:
    """Smaller weights and flows count as this and as 0. Their products stay clear of subnormals, which are slow."""
    return -50.0 if like.itemsize == 4 else -120.0


@inlined
def samples(x: Any, index: int, alike: bool) -> Any:
    """Where all lanes have the same series, it is stored once."""
    return load_alike(x, index) if alike else load_run(x, index * lanes_of(x))


@inlined
def sum_channels(shape: Shape, span: Any, x: Any, alike: bool, strip: int, y: Any, channels: int, costs: Any) -> None:
    """The point costs of STRIPS_AT_ONCE strips from `strip` on, step by step."""
    (begin, end), lanes = span, lanes_of(costs)
    for step in range(begin, end):
        at = place(shape, step)
        first = second = third = fourth = splat(costs, 0)
        for channel in range(channels):
            column, row = load_run(y, at + channel * shape.line_size), strip * channels + channel
            first = _add_square(samples(x, row, alike) - column, first)
            second = _add_square(samples(x, row + channels, alike) - column, second)
            third = _add_square(samples(x, row + 2 * channels, alike) - column, third)
            fourth = _add_square(samples(x, row + 3 * channels, alike) - column, fourth)
        at = (step - begin) * STRIPS_AT_ONCE * lanes
        store_run(costs, at, first)
        store_run(costs, at + lanes, second)
        store_run(costs, at + 2 * lanes, third)
        store_run(costs, at + 3 * lanes, fourth)


@inlined
def _add_square(gap: Any, total: Any) -> Any:
    return multiply_add(gap, gap, total)


@inlined
def fill_strip(
    shape: Shape, span: Any, points: Any, rows: Any, band: Any, line: Any, origin: Any, shares: Any | None
) -> None:
    """Replace the row above with the strip's last. With `shares`, record what part of a cell each neighbour gave.

    `points` is (x, y, costs, where they start, their stride or 0 if they are unused, sharpness). Lanes
    where `rows`
    is 0 are past their table's end, and change nothing. `origin` bounds the first corner's halvings.
    """
    (begin, end), (x, y, costs, first_cost, stride, sharpness), (mantissas, halvings) = span, points, line
    banded, top, lowest, diagonals = band
    lanes, zero, floor = lanes_of(y), splat(y, 0), splat(y, _faintest(y) - 14)
    left, left_halvings = splat(y, 1), splat(y, np.inf)
    corner = load_run(mantissas, place(shape, begin - 1))
    corner_halvings = smaller(origin, load_run(halvings, place(shape, begin - 1)))
    for step in range(begin, end):
        at = place(shape, step)
        if stride:
            scaled = load_run(costs, first_cost + (step - begin) * stride) * sharpness
            whole = nearest_whole(scaled)
            fraction = where_above(whole - scaled, floor, whole - scaled, zero)  # An infinite cost has none.
        else:
            gap = x - load_run(y, at)
            scaled = gap * gap * sharpness
            whole = nearest_whole(scaled)
            fraction = whole - scaled
        weight = two_to_fraction(fraction)
        if banded:
            whole = infinite_outside(whole, step - top, lowest, diagonals)

        up, up_halvings = load_run(mantissas, at), load_run(halvings, at)
        least = smaller(smaller(corner_halvings, up_halvings), left_halvings)
        from_corner = corner * _aligned(least - corner_halvings, floor)
        up_factor, left_factor = _aligned(least - up_halvings, floor), _aligned(least - left_halvings, floor)
        total = multiply_add(left, left_factor, multiply_add(up, up_factor, from_corner))
        if shares is not None:
            each, first_share = splat(y, 1) / total, 3 * lanes * (step - begin)
            store_run(shares, first_share, from_corner * each)
            store_run(shares, first_share + lanes, up * up_factor * each)
            store_run(shares, first_share + 2 * lanes, left * left_factor * each)
        left, left_halvings = total * weight, least + whole
        mantissa, doublings = split_exponent(left)
        cell_halvings = left_halvings - doublings
        corner, corner_halvings = up, up_halvings
        store_run(mantissas, at, where_above(rows, zero, mantissa, up))
        store_run(halvings, at, where_above(rows, zero, cell_halvings, up_halvings))
        if step & (LAG - 1) == 0:  # Normalising is most of the wait for the cell to the left.
            keep_branch()
            left, left_halvings = mantissa, cell_halvings


@inlined
def _aligned(exponent: Any, floor: Any) -> Any:
    return two_to_whole(where_above(exponent, floor, exponent, floor))


@inlined
def drain_strip(shape: Shape, span: Any, rows: Any, shares: Any, flows: Any) -> tuple[int, int]:
    """Pass the flow into a strip on to the row above. Returns the span of steps that carry any.

    A cell's flow is its expected alignment, and replaces its first share.
    """
    (begin, end), lanes, zero = span, lanes_of(flows), splat(flows, 0)
    faint = where_above(rows, zero, two_to_whole(splat(flows, _faintest(flows))), splat(flows, np.inf))
    to_left = to_corner = zero
    first, last = end, begin - 1
    for step in range(end - 1, begin - 1, -1):
        at, first_share = place(shape, step), 3 * lanes * (step - begin)
        from_below = load_run(flows, at)
        through = from_below + to_left
        if any_within(faint, through):
            first, last = step, max(last, step)
        through = where_above(through, faint, through, zero)
        upwards = multiply_add(through, load_run(shares, first_share + lanes), to_corner)
        store_run(flows, at, where_above(rows, zero, upwards, from_below))
        to_corner, to_left = (
            through * load_run(shares, first_share),
            through * load_run(shares, first_share + 2 * lanes),
        )
        store_run(shares, first_share, through)
    at = place(shape, begin - 1)
    store_run(flows, at, load_run(flows, at) + to_corner)
    return first, last + 1


@inlined
def add_pulls(shape: Shape, span: Any, begin: int, shares: Any, x: Any, y: Any, y_pulls: Any) -> Any:
    """Add each cell's flow times its gap, in one channel, to its column. Returns the sums of the rows."""
    x_pulls = splat(y, 0)
    for step in range(span[1] - 1, span[0] - 1, -1):
        at, flow = place(shape, step), load_run(shares, 3 * lanes_of(y) * (step - begin))
        gap = x - load_run(y, at)
        x_pulls = multiply_add(flow, gap, x_pulls)
        store_run(y_pulls, at, multiply_add(flow, gap, load_run(y_pulls, at)))
    return x_pulls
