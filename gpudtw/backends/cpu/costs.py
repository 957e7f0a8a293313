"""Costs on the CPU: a pair in each lane where there are many, otherwise a wavefront."""

from typing import Any

import numpy as np

from gpudtw.arrays import Array
from gpudtw.backends.cpu import batched, wavefront, wide
from gpudtw.backends.cpu.recurrence import ROWS
from gpudtw.backends.cpu.vectors import lane_count
from gpudtw.backends.protocol import Tick
from gpudtw.batch import Batch, Tables

MOST_SCRATCH_VECTORS = 1 << 15  # beyond the caches, the wavefront is as fast and needs far less
CELLS_BETWEEN_TICKS = 1 << 29
PRUNED_WIDTH = 40  # in a shorter row, looking for cells to drop takes longer than computing them


def fill(
    costs: np.ndarray, x: Batch, y: Batch, variant: Any, pairs: np.ndarray, tables: Tables, tick: Tick, cutoffs: Array
) -> np.ndarray:
    """`costs` is a matrix, or a vector in the order of `pairs`."""
    stride = len(y) if costs.ndim == 2 else 0
    room = (tables.rows + tables.columns) * x.channels + tables.columns
    is_wide = wide.pays(tables.rows, tables.columns, tables.width, x.channels, costs.itemsize)
    if is_wide or (room <= MOST_SCRATCH_VECTORS and batching_pays(tables, x.channels, lane_count(costs.dtype))):
        if cutoffs is None or min(tables.width, tables.columns) * x.channels < PRUNED_WIDTH:
            cutoffs = np.empty(0, costs.dtype)
        else:
            cutoffs = np.array(np.broadcast_to(cutoffs, costs.shape), order="C")
        sides, job = (fields_of(x), fields_of(y)), (variant, pairs, stride, costs.ravel(), cutoffs.ravel())
        if is_wide:
            wide.listed_costs(*sides, *job)
        else:
            batched.listed_costs(*sides, None if x.channels == 1 else x.channels, *job)
        tick(len(pairs))
        return costs
    for number, (row, column) in enumerate(pairs.tolist()):
        radius = int(max(x.radii[row], y.radii[column]))
        cost = _pair_cost(series_of(x, row), series_of(y, column), variant, radius, tick)
        costs[(row, column) if stride else number] = cost
    return costs


def _pair_cost(x: np.ndarray, y: np.ndarray, variant: Any, radius: int, tick: Tick) -> float:
    """Sweeps a few strips at a time, so that a very long pair shows progress and heeds Ctrl-C."""
    if len(x) < len(y):
        x, y = y, x
    channels, lanes = x.shape[1], lane_count(x.dtype)
    x, y, depth = frozen(x), frozen(y), None if channels == 1 else channels
    if batched.is_narrow(len(x), len(y), radius, channels):
        tick(1)
        return batched.narrow_pair(x, y, depth, variant, radius)
    width, strip_rows, ring_size = wavefront.plan(len(x), len(y), radius, channels, lanes)
    ring, strip = np.empty(ring_size, x.dtype), width * lanes
    begin = -len(y) // strip * strip
    stride = strip * max(1, CELLS_BETWEEN_TICKS // (strip * strip_rows * channels))
    for left in range(begin, 0, stride):
        right = min(0, left + stride)
        cost = wavefront.sweep_strips(x, y, depth, variant, radius, width, left, right, ring)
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
