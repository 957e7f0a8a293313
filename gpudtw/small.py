"""The route of calls so small that setting up the general one would outlast them.

It takes plain host input and runs the same kernels, so it gives the same bits. Every function returns None
for anything else, including all bad input, and leaves that to the general route.
"""

import math
from typing import Any

import numpy as np

from gpudtw.backends.cpu import small as kernels
from gpudtw.backends.cpu import tracing, wide
from gpudtw.backends.cpu.cell import variant_of
from gpudtw.backends.cpu.costs import frozen
from gpudtw.backends.cpu.paths import pair_path
from gpudtw.backends.cpu.vectors import VECTOR_BYTES
from gpudtw.batch import Batch, Layout
from gpudtw.options import FLOAT64, Options, Window
from gpudtw.plain import MOST_VALUES, Side, even_layout, plain_array, plain_floats, plain_side
from gpudtw.reading import looks_swapped

MOST_VECTOR_CELLS = 1 << 19  # beyond this, pruning and threads repay their set-up
MOST_PAIR_CELLS = 1 << 26  # still quick to heed Ctrl-C
MOST_ITERATIONS = 300  # likewise
MOST_TABLE_CELLS = 1 << 20
MOST_LANE_PATH_CELLS = 1 << 12  # beyond this, one path is quicker along anti-diagonals
MOST_ENVELOPE_VALUES = 1 << 15
PAIR_OVERHEAD = 40  # cells of a vector


def pair(x: Any, y: Any, options: Options) -> tuple[np.ndarray, np.ndarray, int | None, int] | None:
    """Two series whose values remain to be checked, their channels (None for one), and their radius."""
    if not options.modest:
        return None
    if not (type(x) is type(y) is np.ndarray and x.dtype is y.dtype is FLOAT64 and options.dtype is None):
        x, y = plain_array(x, options), plain_array(y, options)
        if x is None or y is None or x.dtype != y.dtype:
            return None
    x_shape, y_shape, channels = x.shape, y.shape, None
    if len(x_shape) != 1 or len(y_shape) != 1:
        if len(x_shape) != 2 or x_shape[1:] != y_shape[1:]:
            return None
        channels = None if x_shape[1] == 1 else x_shape[1]
        if channels and (options.independent or looks_swapped(channels, min(len(x), len(y)))):
            return None
    n, m = x_shape[0], y_shape[0]
    radius = options.window.radius(n if n > m else m)
    if (
        not 0 < x.size * m <= MOST_PAIR_CELLS
        and not 0 < x.size * min(m, 2 * radius + 1 + abs(n - m)) <= MOST_PAIR_CELLS
    ):
        return None
    return np.ascontiguousarray(x), np.ascontiguousarray(y), channels, radius


def distance(x: Any, y: Any, options: Options) -> float | None:
    if (both := pair(x, y, options)) is None:
        return None
    (x, y, channels, radius), cost = both, options.cost
    result = kernels.pair_distance(x, y, channels, variant_of(cost), radius, cost.rooted)
    return result if result < math.inf else None


def distance_over_rotations(x: Any, y: Any, options: Options) -> float | None:
    if (both := pair(x, y, options)) is None or len(x) * both[0].size > MOST_VALUES:
        return None
    steps = np.arange(len(x))
    column = matrix(both[0].take(steps[:, None] + steps, axis=0, mode="wrap"), both[1][None], options)
    return None if column is None else float(column.min())


def cost_matrix(x: Any, y: Any, options: Options) -> np.ndarray | None:
    if options.independent or (both := pair(x, y, options)) is None or len(x) * len(y) > MOST_TABLE_CELLS:
        return None
    table = kernels.pair_table(*both[:3], variant_of(options.cost), both[3])
    return table if table.size else None


def alignment(x: Any, y: Any, options: Options) -> tuple[float, np.ndarray] | None:
    if options.independent or (both := pair(x, y, options)) is None:
        return None
    (x, y, channels, radius), cost = both, options.cost
    n, m = len(x), len(y)
    x, y = x.reshape(n, -1), y.reshape(m, -1)
    if n * m <= MOST_LANE_PATH_CELLS or (x.shape[1] >= wide.LEAST_CHANNELS and n * m <= MOST_TABLE_CELLS):
        sides = x, even_layout(1, n, radius), y, even_layout(1, m, radius)
        costs, steps, _ = kernels.paths(*sides, channels, variant_of(cost), m)
        return (cost.as_distance(costs[0]), steps) if len(costs) else None
    if not kernels.are_ordinary(frozen(x), frozen(y)):
        return None
    crossings = np.zeros((1, n + 1), np.int32)
    total = pair_path(x, y, variant_of(cost), radius, crossings[0], lambda _: None)
    return cost.as_distance(x.dtype.type(total)), tracing.steps_of(crossings, np.array([n]))[0]


def alignments(X: Any, Y: Any, options: Options) -> list[tuple[float, np.ndarray]] | None:
    if options.independent or (job := _job(X, Y, Layout.MATCHED, options)) is None:
        return None
    x, y, channels = job
    costs, steps, ends = kernels.paths(*x[:2], *y[:2], channels, variant_of(options.cost), y.longest)
    totals, stops = options.cost.as_distances(costs).tolist(), ends.tolist()
    return [(total, steps[start:stop]) for total, start, stop in zip(totals, [0, *stops], stops, strict=False)] or None


def matrix(X: Any, Y: Any, options: Options) -> np.ndarray | None:
    """Of the caller's collections, or of checked ones. Without Y, of X with itself."""
    return _distances(X, Y, Layout.TRIANGLE if Y is None else Layout.RECTANGLE, options)


def matched(X: Any, Y: Any, options: Options) -> np.ndarray | None:
    row = _distances(X, Y, Layout.MATCHED, options)
    return None if row is None else row[0]


def nearest(X: Any, Y: Any, k: int, options: Options) -> tuple[np.ndarray, np.ndarray] | None:
    distances = matrix(X, Y, options)
    if distances is None or k > distances.shape[1] - (Y is None):
        return None
    return kernels.least_in_rows(distances, k, Y is None)


def average(X: Any, start: Any, max_iter: int, tol: float, options: Options) -> tuple[np.ndarray, float, int] | None:
    """Unweighted DBA, from a series."""
    if options.independent or max_iter > MOST_ITERATIONS or (start := plain_array(start, options)) is None:
        return None
    if not 0 < start.ndim < 3 or (job := _job(start[None], X, Layout.RECTANGLE, options)) is None:
        return None
    x, y, channels = job
    order = y.layout if y.shortest == y.longest else y.layout.take(y.layout[1].argsort(kind="stable"), axis=1)
    longest = max(x.longest, y.longest)
    band = 2 * (options.window.radius(longest) + longest - min(x.longest, y.shortest)) + 1
    series, cost, iterations = kernels.average(*x[:2], y.values, order, channels, band, max_iter, tol)
    flat = (np.ndim(X[0]) + 1 if type(X) is list else X.ndim) == 2
    return (series[:, 0] if flat else series, cost, iterations) if cost < math.inf else None


def batches(X: Any, Y: Any, options: Options, effort: float) -> tuple[Batch, Batch] | None:
    """With checked values, and of one length on each side. Without Y they are one object."""
    job = _job(X, Y, Layout.TRIANGLE if Y is None else Layout.RECTANGLE, options, effort)
    if job is None or any(side.shortest < side.longest for side in job[:2]):
        return None
    if not kernels.are_ordinary(frozen(job[0].values), frozen(job[1].values)):
        return None
    x = job[0].batch()
    return x, x if Y is None else job[1].batch()


def envelope(X: Any, window: Window) -> tuple[np.ndarray, np.ndarray] | None:
    if (array := plain_floats(X)) is None or array.ndim > 2 or array.size > MOST_ENVELOPE_VALUES:
        return None
    length = array.shape[-1]
    ends = kernels.envelope(np.ascontiguousarray(array).reshape(-1, length), min(window.radius(length), length - 1))
    return (ends[0].reshape(array.shape), ends[1].reshape(array.shape)) if ends[0].size else None


def _distances(X: Any, Y: Any, layout: Layout, options: Options) -> np.ndarray | None:
    if (job := _job(X, Y, layout, options)) is None:
        return None
    (x, y, channels), rest = job, (variant_of(options.cost), int(layout), options.cost.rooted)
    if not options.independent or channels is None:
        result = kernels.distances(x.values, x.layout, y.values, y.layout, channels, *rest)
        return result if result.size else None
    planes = zip(*(np.ascontiguousarray(side.values.T)[:, :, None] for side in (x, y)), strict=True)
    parts = [kernels.distances(left, x.layout, right, y.layout, None, *rest) for left, right in planes]
    return sum(parts[1:], parts[0]) if all(part.size for part in parts) else None


def _job(X: Any, Y: Any, layout: Layout, options: Options, effort: float = 1) -> tuple[Side, Side, int | None] | None:
    """`effort` is the time of a cell, in cells of a distance."""
    if not options.modest or _is_large_list(X, Y, layout, options) or (x := plain_side(X, options)) is None:
        return None
    if (y := x if layout is Layout.TRIANGLE else plain_side(Y, options)) is None:
        return None
    values, channels = x.values, x.values.shape[1]
    if values.dtype != y.values.dtype or channels != y.values.shape[1]:
        return None
    if layout is Layout.MATCHED and x.series != y.series:
        return None
    spread, pairs = x.longest - x.shortest + y.longest - y.shortest, layout.count(x.series, y.series)
    work = _work(pairs, x.longest, y.longest, spread, options, values.itemsize) * (channels + 1) / 2
    return (x, y, channels if channels > 1 else None) if work * effort <= MOST_VECTOR_CELLS else None


def _work(pairs: int, n: int, m: int, spread: int, options: Options, itemsize: int) -> int:
    band = 2 * options.window.radius(n if n > m else m) + 5 + spread + abs(n - m)
    return (pairs * itemsize // VECTOR_BYTES + 1) * (n * (m if m < band else band) + PAIR_OVERHEAD)


def _is_large_list(X: Any, Y: Any, layout: Layout, options: Options) -> bool:
    """Told from its first series, to spare converting it twice."""
    Y = X if Y is None else Y
    if not (type(X) is type(Y) is list and X and Y and type(X[0]) is type(Y[0]) is list):
        return False
    work = _work(layout.count(len(X), len(Y)), len(X[0]), len(Y[0]), 0, options, FLOAT64.itemsize)
    return work > MOST_VECTOR_CELLS or len(X) * len(X[0]) + len(Y) * len(Y[0]) > MOST_VALUES
