"""The CPU backend: serial SIMD kernels that release the GIL, run over tiles by a pool of threads.

Numba's own threading layers abort under concurrent calls or after a fork, so they are not used.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from gpudtw.arrays import Array, Home, to_host_briefly
from gpudtw.backends.cpu import arrange, batched, bounds, soft, stretches, wavefront
from gpudtw.backends.cpu.recurrence import ROWS
from gpudtw.backends.cpu.vectors import REGISTER_BITS, lane_count
from gpudtw.backends.protocol import Aligner, Form, Query, Tick, TileLimits
from gpudtw.batch import Batch, Layout, Tables
from gpudtw.series import TINY
from gpudtw.softness import Derivatives

MOST_SCRATCH_VECTORS = 1 << 15  # beyond the caches, the wavefront is as fast and needs far less
CELLS_BETWEEN_TICKS = 1 << 29
PRUNED_WIDTH = 40  # in a shorter row, looking for cells to drop takes longer than computing them
NARROW_BAND = 20  # diagonals
SMALL_PAIR_CELLS = 1 << 26


def cell_rate(dtype: np.dtype, channels: int) -> float:
    """Roughly the cells a second of one core. It sizes tiles and picks the device, nothing more."""
    return 1.2e9 * lane_count(dtype) * 2 / (channels + 1)


class CpuBackend:
    name = f"cpu ({REGISTER_BITS}-bit vectors)"
    xp = np

    def tile_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        rate = cell_rate(dtype, channels)
        return TileLimits(rate * 2e-3, rate * 0.08, 1 << 16, (1 << 19) // channels, 24)

    def search_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        return TileLimits(cell_rate(dtype, channels) * 2e-3, np.inf, 1 << 20, (1 << 19) // channels, 3)

    def threads(self, allowed: int) -> int:
        return allowed

    def session(self) -> AbstractContextManager["CpuBackend"]:
        return nullcontext(self)

    def tile(self) -> AbstractContextManager[None]:
        return nullcontext()

    def receive(self, array: Array) -> np.ndarray:
        return to_host_briefly(array)

    def costs(self, x: Batch, y: Batch, layout: Layout, tick: Tick, cutoffs: Array = None) -> np.ndarray:
        dtype, tables = x.values.dtype, Tables.between(layout, x, y)
        if layout is Layout.MATCHED:
            pairs = np.repeat(np.arange(len(x), dtype=np.int32), 2).reshape(-1, 2)
            return _fill(np.empty(len(x), dtype), x, y, pairs, tables, tick, cutoffs)
        pairs = batched.matrix_order(len(x), len(y), layout is Layout.TRIANGLE, lane_count(dtype))
        costs = _fill(np.zeros((len(x), len(y)), dtype), x, y, pairs, tables, tick, cutoffs)
        return costs + costs.T if layout is Layout.TRIANGLE else costs

    def listed_costs(self, x: Batch, y: Batch, pairs: Array, tick: Tick, cutoffs: Array = None) -> np.ndarray:
        tables = Tables.between(Layout.RECTANGLE, x, y)._replace(pairs=len(pairs))
        return _fill(np.empty(len(pairs), x.values.dtype), x, y, pairs, tables, tick, cutoffs)

    def sliding_max(self, values: Array, reach: int) -> np.ndarray:
        rows = values.reshape(-1, values.shape[-1])
        return bounds.sliding_max(rows, min(reach, rows.shape[1] - 1)).reshape(values.shape)

    def gaps(self, x: Array, y: Array) -> np.ndarray:
        x, y = x.reshape(len(x), x.shape[1], -1), y.reshape(len(y), 2, -1)
        if x.shape[1] == 2 and len(y) < min(len(x), lane_count(x.dtype)):  # y would not fill the lanes
            return np.ascontiguousarray(bounds.gaps(y, x, None).T)
        return bounds.gaps(x, y, None if x.shape[1] == 2 else True)

    def listed_gaps(self, x: Array, y: Array, pairs: Array) -> np.ndarray:
        return bounds.listed_gaps(x.reshape(len(x), 2, -1), y.reshape(len(y), 2, -1), pairs)

    def keep_nearest(self, best: Array, indices: Array, rows: Array, columns: Array, distances: Array) -> None:
        arrange.keep_nearest(best, indices, *map(np.ascontiguousarray, (rows, columns, distances)))

    def moments(self, planes: Array, length: int) -> np.ndarray:
        return stretches.moments(planes, length)

    def stretch_bounds(
        self, planes: Array, moments: Array, terms: Array, order: Array, cutoff: float, bounds: Array
    ) -> None:
        stretches.add_bounds(planes, moments, terms, order, cutoff, bounds, None if terms.shape[1] == 2 else True)

    def stretch_costs(self, planes: Array, starts: Array, query: Query, cutoff: float, tick: Tick) -> np.ndarray:
        batch = query.batch
        channels, radius = None if batch.channels == 1 else batch.channels, int(batch.radii[0])
        tick(0)
        return stretches.costs(planes, starts, batch.values, query.envelope, channels, radius, query.normalize, cutoff)

    def place(self, block: Array, rows: np.ndarray, columns: np.ndarray, result: Array, form: Form, size: int) -> None:
        if form is Form.CONDENSED:
            arrange.place_condensed(block, rows, columns, result, size)
        else:
            arrange.place(block, rows, columns, result, form is Form.MIRRORED)

    def standardize(self, batch: Batch, result: Array) -> None:
        arrange.standardize(frozen(batch.values), batch.starts, batch.lengths, result)

    def soft(
        self,
        x: Batch,
        y: Batch,
        layout: Layout,
        gamma: float,
        home: Home,
        values: Array,
        wanted: Derivatives | None,
        tick: Tick,
    ) -> None:
        soft.soft(fields_of(x), fields_of(y), layout, Tables.between(layout, x, y), gamma, values, wanted, tick)

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        from gpudtw.backends.cpu.paths import CpuAligner  # it builds on this module

        return CpuAligner(x, owners, y)


def small_pair(x: np.ndarray, y: np.ndarray, radius: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Two unchecked (time, channels) series ready for a kernel, or None if they are long or their values need care."""
    if x.size * min(len(y), 2 * radius + 1 + abs(len(x) - len(y))) > SMALL_PAIR_CELLS:
        return None
    x, y = frozen(np.ascontiguousarray(x)), frozen(np.ascontiguousarray(y))
    return (x, y) if arrange.are_ordinary(x, y, TINY) else None


def _fill(
    costs: np.ndarray, x: Batch, y: Batch, pairs: np.ndarray, tables: Tables, tick: Tick, cutoffs: Array
) -> np.ndarray:
    """`costs` is a matrix, or a vector in the order of `pairs`."""
    stride = len(y) if costs.ndim == 2 else 0
    room = (tables.rows + tables.columns) * x.channels + tables.columns
    if room <= MOST_SCRATCH_VECTORS and batching_pays(tables, x.channels, lane_count(costs.dtype)):
        if cutoffs is None or min(tables.width, tables.columns) * x.channels < PRUNED_WIDTH:
            cutoffs = np.empty(0, costs.dtype)
        else:
            cutoffs = np.array(np.broadcast_to(cutoffs, costs.shape), order="C")
        channels = None if x.channels == 1 else x.channels
        batched.listed_costs(fields_of(x), fields_of(y), channels, pairs, stride, costs.ravel(), cutoffs.ravel())
        tick(len(pairs))
        return costs
    for number, (row, column) in enumerate(pairs.tolist()):
        radius = int(max(x.radii[row], y.radii[column]))
        costs[(row, column) if stride else number] = _pair_cost(series_of(x, row), series_of(y, column), radius, tick)
    return costs


def small_pair_cost(x: np.ndarray, y: np.ndarray, radius: int) -> float:
    """Their cost, or inf if they are not a `small_pair`."""
    if (pair := small_pair(x, y, radius)) is None:
        return np.inf
    (x, y), channels = pair, x.shape[1]
    whole_pair = batched.narrow_pair if _is_narrow(x, y, radius) else wavefront.whole_pair
    return whole_pair(x, y, None if channels == 1 else channels, radius)


def _is_narrow(x: np.ndarray, y: np.ndarray, radius: int) -> bool:
    return 2 * radius + abs(len(x) - len(y)) < min(NARROW_BAND, len(x))


def _pair_cost(x: np.ndarray, y: np.ndarray, radius: int, tick: Tick) -> float:
    """Sweeps a few strips at a time, so that a very long pair shows progress and heeds Ctrl-C."""
    if len(x) < len(y):
        x, y = y, x
    channels, lanes = x.shape[1], lane_count(x.dtype)
    x, y, depth = frozen(x), frozen(y), None if channels == 1 else channels
    if _is_narrow(x, y, radius):
        tick(1)
        return batched.narrow_pair(x, y, depth, radius)
    width, strip_rows, ring_size = wavefront.plan(len(x), len(y), radius, channels, lanes)
    ring, strip = np.empty(ring_size, x.dtype), width * lanes
    begin = -len(y) // strip * strip
    stride = strip * max(1, CELLS_BETWEEN_TICKS // (strip * strip_rows * channels))
    for left in range(begin, 0, stride):
        right = min(0, left + stride)
        cost = wavefront.sweep_strips(x, y, depth, radius, width, left, right, ring)
        tick((left - right) / begin)
    return cost


def batching_pays(tables: Tables, channels: int, lanes: int) -> bool:
    """Compare the two kernels by the columns of four rows that each would compute."""
    rows, columns = max(tables.rows, tables.columns), min(tables.rows, tables.columns)
    batched_work = -(-tables.pairs // lanes) * (tables.cells + rows * lanes) / ROWS
    width, strip_rows, _ = wavefront.plan(rows, columns, tables.radius, channels, lanes)
    passes = strip_rows / ROWS
    call = 1500 / channels
    return batched_work < tables.pairs * (call + columns / (width * lanes) * passes * (width + wavefront.PASS_COLUMNS))


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view. Numba would otherwise compile each kernel for writable input as well."""
    view = array.view()
    view.flags.writeable = False
    return view


def fields_of(batch: Batch) -> tuple[Any, ...]:
    return frozen(batch.values), batch.starts, batch.lengths, batch.radii


def series_of(batch: Batch, index: int) -> np.ndarray:
    return batch.values[batch.starts[index] : batch.starts[index] + batch.lengths[index]]
