"""Whole small jobs, each in one call from Python: the check of values, the usual kernels, and the root.

A collection comes as (steps, channels) values and a layout of three rows: starts, lengths and radii.
Where the values need care, the result is empty or inf.
"""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic, register_jitable

from gpudtw.backends.cpu import batched, bounds, tracing, wavefront, wide
from gpudtw.backends.cpu.vectors import lanes_of
from gpudtw.batch import Layout
from gpudtw.jit import kernel
from gpudtw.series import TINY

HUGE = 1e12  # below this, no cost of a small job overflows


@kernel
def pair_distance(x: Any, y: Any, channels: int | None, variant: Any, radius: int, rooted: bool) -> float:
    """Of two (time,) or (time, channels) series."""
    left, right = _series(x), _series(y)
    if not are_ordinary(left, right):
        return np.inf
    if len(left) < len(right):
        left, right = right, left
    if channels is not None and _is_wide(len(left), len(right), radius, left):
        cost = wide.pair_cost(left, right, variant, radius, np.inf, None)
    elif batched.is_narrow(len(left), len(right), radius, left.shape[1]):
        cost = batched.narrow_pair(left, right, channels, variant, radius)
    else:
        cost = wavefront.whole_pair(left, right, channels, variant, radius)
    return math.sqrt(x.dtype.type(cost)) if rooted else x.dtype.type(cost)


@kernel
def pair_table(x: Any, y: Any, channels: int | None, variant: Any, radius: int) -> np.ndarray:
    left, right = _series(x), _series(y)
    if not are_ordinary(left, right):
        return np.empty((0, 0), x.dtype)
    table = np.full((len(x), len(y)), np.inf, x.dtype)
    batched.narrow_pair(left, right, channels, variant, radius, table)
    return table


@kernel
def distances(
    x: Any, x_layout: Any, y: Any, y_layout: Any, channels: int | None, variant: Any, layout: int, rooted: bool
) -> np.ndarray:
    """A matrix, which for matched pairs has one row."""
    rows, columns = _fields(x, x_layout), _fields(y, y_layout)
    if not are_ordinary(rows[0], columns[0]):
        return np.empty((0, 0), x.dtype)
    height, width = x_layout.shape[1], y_layout.shape[1]
    if layout == Layout.MATCHED:
        pairs, height, stride = np.empty((width, 2), np.int32), 1, 0
        for number in range(width):
            pairs[number, 0] = pairs[number, 1] = number
    else:
        pairs, stride = batched.matrix_order(height, width, layout == Layout.TRIANGLE, lanes_of(x)), width
    result = np.zeros((height, width), x.dtype)
    flat = result.ravel()
    if channels is not None and _is_wide(rows[2].max(), columns[2].max(), columns[3].max(), x):
        wide.listed_costs(rows, columns, variant, pairs, stride, flat, flat[:0])
    else:
        batched.listed_costs(rows, columns, channels, variant, pairs, stride, flat, flat[:0])
    for k in range(len(flat) if rooted else 0):
        flat[k] = math.sqrt(flat[k])
    for row in range(height if layout == Layout.TRIANGLE else 0):
        for column in range(row):
            result[row, column] = result[column, row]
    return result


@kernel
def paths(x: Any, x_layout: Any, y: Any, y_layout: Any, channels: int | None, variant: Any, band: int) -> Any:
    """The costs of matched pairs, and what `steps_of` gives."""
    rows, columns = _fields(x, x_layout), _fields(y, y_layout)
    count = len(rows[2]) if are_ordinary(rows[0], columns[0]) else 0
    costs, crossings = np.empty(count, x.dtype), np.zeros((count, batched.longest_of(rows[2]) + 1), np.int32)
    if channels is not None and _is_wide(rows[2].max(), band, columns[3].max(), x):
        wide.owned_paths(rows, np.arange(count), columns, variant, costs, crossings)
    else:
        tracing.owned_paths(rows, np.arange(count), columns, channels, variant, band, costs, crossings)
    steps, ends = tracing.steps_of(crossings, rows[2][:count])
    return costs, steps, ends


@kernel
def average(
    x: Any, x_layout: Any, y: Any, y_layout: Any, channels: int | None, band: int, max_iter: int, tol: float
) -> Any:
    """DBA from the series x, as refinement.py does it: the average, its cost and the iterations."""
    values, members, count = x.copy(), _fields(y, y_layout), y_layout.shape[1]
    rows = _fields(values, x_layout)
    if not are_ordinary(rows[0], members[0]):
        return values, np.inf, 0
    owners, weights, costs, before = np.zeros(count, np.int64), np.ones(count), np.empty(count, x.dtype), np.nan
    for done in range(max_iter):
        crossings, sums = np.zeros((count, len(x) + 1), np.int32), np.zeros((1, len(x), x.shape[1] + 1))
        if channels is not None and _is_wide(len(x), members[2].max(), members[3].max(), x):
            wide.owned_paths(rows, owners, members, None, costs, crossings)
        else:
            tracing.owned_paths(rows, owners, members, channels, None, band, costs, crossings, (weights, sums))
        cost = _total(costs)
        if tol > 0 and abs(before - cost) <= tol * cost:
            return values, cost, done
        tracing.add_matches(rows[2], owners, members, channels, crossings, weights, sums)
        for step in range(len(x)):
            for channel in range(x.shape[1]):
                values[step, channel] = sums[0, step, channel] / sums[0, step, -1]
        before = cost
    last = distances(values, x_layout, y, y_layout, channels, None, np.intp(Layout.RECTANGLE.value), np.bool_(False))
    return values, _total(last.ravel()) if last.size else np.inf, max_iter


@kernel
def envelope(rows: np.ndarray, reach: int) -> Any:
    if not are_ordinary(_series(rows), _series(rows)):
        return rows[:0].copy(), rows[:0].copy()
    return -bounds.sliding_max(-rows, reach), bounds.sliding_max(rows.copy(), reach)


@kernel
def least_in_rows(matrix: np.ndarray, k: int, skip_diagonal: bool) -> Any:
    """Each row's k least entries and their columns, the lowest column first on a tie."""
    best, indices = np.full((len(matrix), k), np.inf, matrix.dtype), np.empty((len(matrix), k), np.int64)
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            entry, place = matrix[row, column], k - 1
            if entry < best[row, place] and not (skip_diagonal and row == column):
                while place and entry < best[row, place - 1]:
                    best[row, place], indices[row, place] = best[row, place - 1], indices[row, place - 1]
                    place -= 1
                best[row, place], indices[row, place] = entry, column
    return best, indices


@kernel
def are_ordinary(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the values are all below HUGE, and not all tiny."""
    unusable, sizeable = False, False
    for values in (x.ravel(), y.ravel()):
        for k in range(np.uintp(len(values))):
            unusable |= not abs(values[k]) < HUGE
            sizeable |= abs(values[k]) >= TINY
    return sizeable and not unusable


@register_jitable
def _is_wide(rows: int, columns: int, radius: int, values: Any) -> bool:
    return wide.pays(rows, columns, 2 * radius + 1 + abs(rows - columns), values.shape[1], values.itemsize)


@register_jitable
def _total(costs: np.ndarray) -> float:
    total = 0.0
    for cost in costs:
        total += cost
    return total


@register_jitable
def _fields(values: Any, layout: Any) -> Any:
    return _series(values), layout[0], layout[1], layout[2]


@register_jitable
def _series(values: Any) -> Any:
    return _read_only(values.reshape(len(values), values.size // len(values)))


@intrinsic
def _read_only(_: Any, array: Any) -> Any:
    """As the kernels are compiled for. Doing this in Python would take as long as a short pair."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if context.enable_nrt:
            context.nrt.incref(builder, array, args[0])
        return args[0]

    return array.copy(readonly=True)(array), emit
