"""The route of calls so small that setting up the general one would outlast them.

It takes plain host input and runs the same kernels, so it gives the same bits. Every function returns None
for anything else, including all bad input, and leaves that to the general route.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpudtw.backends.cpu import small as kernels
from gpudtw.backends.cpu import tracing, wide
from gpudtw.backends.cpu.cell import variant_of
from gpudtw.backends.cpu.costs import frozen
from gpudtw.backends.cpu.paths import pair_path
from gpudtw.backends.cpu.vectors import VECTOR_BYTES
from gpudtw.batch import Layout
from gpudtw.options import FLOAT32, FLOAT64, Options
from gpudtw.series import Collection, looks_swapped

MOST_VECTOR_CELLS = 1 << 18  # about as long as the general route takes to set up
MOST_PAIR_CELLS = 1 << 26  # still quick to heed Ctrl-C
MOST_TABLE_CELLS = 1 << 20
MOST_LANE_PATH_CELLS = 1 << 12  # beyond this, one path is quicker along anti-diagonals
MOST_VALUES = 1 << 16  # that are worth converting on the chance
PAIR_OVERHEAD = 40  # cells of a vector


class _Side(NamedTuple):
    values: np.ndarray  # (steps, channels)
    layout: np.ndarray  # starts, lengths, radii
    series: int
    shortest: int
    longest: int


def pair(x: Any, y: Any, options: Options) -> tuple[np.ndarray, np.ndarray, int | None, int] | None:
    """Two series whose values remain to be checked, their channels (None for one), and their radius."""
    if not options.modest:
        return None
    if not (type(x) is type(y) is np.ndarray and x.dtype is y.dtype is FLOAT64 and options.dtype is None):
        x, y = _plain(x, options), _plain(y, options)
        if x is None or y is None or x.dtype != y.dtype:
            return None
    x_shape, y_shape, channels = x.shape, y.shape, None
    if len(x_shape) != 1 or len(y_shape) != 1:
        if len(x_shape) != 2 or x_shape[1:] != y_shape[1:] or not _channels_suit(x_shape[1], len(x), len(y), options):
            return None
        channels = x_shape[1] if x_shape[1] > 1 else None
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
        sides = x, _even_layout(1, n, radius), y, _even_layout(1, m, radius)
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


def _job(X: Any, Y: Any, layout: Layout, options: Options) -> tuple[_Side, _Side, int | None] | None:
    if not options.modest or (x := _side(X, options)) is None:
        return None
    if (y := x if layout is Layout.TRIANGLE else _side(Y, options)) is None:
        return None
    dtype, channels = x.values.dtype, x.values.shape[1]
    if dtype != y.values.dtype or channels != y.values.shape[1] or (layout is Layout.MATCHED and x.series != y.series):
        return None
    band = 2 * options.window.radius(max(x.longest, y.longest)) + 5 + x.longest - x.shortest + y.longest - y.shortest
    cells = x.longest * min(y.longest, band + abs(x.longest - y.longest)) * (channels + 1) // 2 + PAIR_OVERHEAD
    vectors = layout.count(x.series, y.series) * dtype.itemsize // VECTOR_BYTES + 1
    return (x, y, channels if channels > 1 else None) if vectors * cells <= MOST_VECTOR_CELLS else None


def _side(value: Any, options: Options) -> _Side | None:
    if type(value) is Collection:
        if value.scale != 1 or value.offset is not None or len(value) > MOST_VALUES:
            return None
        padded = type(value.source) is np.ndarray and value.source.shape[1] != value.lengths.min()
        value = None if padded or value.source[0].dtype != value.dtype else value.source
    if type(value) is list and value and type(value[0]) is np.ndarray:
        return _ragged_side(value, options)
    array = _plain(value, options)
    if array is None or not 0 < array.size <= MOST_VALUES or not 2 <= array.ndim <= 3:
        return None
    count, length = array.shape[:2]
    if array.ndim == 3 and array.shape[2] > 1 and (length == 1 or looks_swapped(array.shape[2], length)):
        return None
    values = np.ascontiguousarray(array).reshape(count * length, -1)
    return _Side(values, _even_layout(count, length, options.window.radius(length)), count, length, length)


def _ragged_side(series: list[Any], options: Options) -> _Side | None:
    first = series[0]
    if len(series) > MOST_VALUES >> 6 or not 1 <= first.ndim <= 2:
        return None
    if not all(type(each) is np.ndarray and each.dtype == first.dtype and each.ndim == first.ndim for each in series):
        return None
    lengths, starts, channels = list(map(len, series)), [0], first.shape[1] if first.ndim == 2 else 1
    for length in lengths:
        starts.append(starts[-1] + length)
    if not (min(lengths) and 0 < starts[-1] * channels <= MOST_VALUES) or looks_swapped(channels, max(lengths)):
        return None
    if first.ndim == 2 and any(each.shape[1] != channels for each in series):
        return None
    if (values := _plain(np.concatenate(series), options)) is None:
        return None
    layout = np.array([starts[:-1], lengths, list(map(options.window.radius, lengths))], np.int64)
    return _Side(np.ascontiguousarray(values).reshape(-1, channels), layout, len(series), min(lengths), max(lengths))


@lru_cache(maxsize=32)
def _even_layout(count: int, length: int, radius: int) -> np.ndarray:
    return np.array([np.arange(count) * length, np.full(count, length), np.full(count, radius)], np.int64)


def _channels_suit(channels: int, n: int, m: int, options: Options) -> bool:
    return channels == 1 or not (options.independent or looks_swapped(channels, min(n, m)))


def _plain(value: Any, options: Options) -> np.ndarray | None:
    """As an array of the dtype to compute in, if it is NumPy's, pandas', or a list of numbers or of such lists."""
    if type(value) is list:
        value = _from_numbers(value)
    elif type(value).__name__ in ("Series", "DataFrame") and type(value).__module__.startswith("pandas"):
        value = value.to_numpy() if value.size <= MOST_VALUES else None
    if type(value) is not np.ndarray:
        return None
    if value.dtype.kind in "iu" and value.size <= MOST_VALUES:
        value = value.astype(FLOAT64)
    suits = value.dtype in (FLOAT64, FLOAT32) if options.dtype is None else value.dtype == options.dtype
    return value if suits else None


def _from_numbers(items: list[Any]) -> np.ndarray | None:
    rows = items if items and type(items[0]) is list else [items]
    if len(rows) * len(rows[0]) > MOST_VALUES:
        return None
    for row in rows:
        if type(row) is not list or len(row) != len(rows[0]) or not set(map(type, row)) <= {int, float}:
            return None
    return np.array(items)
