"""Costs on the CPU: a pair in each lane where there are many, otherwise a wavefront."""

from functools import lru_cache
from typing import Any

import numpy as np

from gpudtw._backends.cpu import batched, wavefront, wide
from gpudtw._backends.cpu.arguments import fields_of, frozen, series_at
from gpudtw._backends.cpu.cell import has_own_cell
from gpudtw._backends.cpu.recurrence import ROWS
from gpudtw._backends.cpu.vectors import lane_count
from gpudtw._backends.protocol import ProgressCallback, WorkShape
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch
from gpudtw.measures.band import band_width

MAX_SCRATCH_VECTORS = 1 << 15  # beyond the caches, the wavefront is as fast and needs far less
CELLS_BETWEEN_REPORTS = 1 << 29
BRIEF_WORK = 10_000  # columns of four rows. Saving so few would not repay compiling a second kernel.
PRUNED_WIDTH = 40  # in a shorter row, looking for cells to drop takes longer than computing them


def fill(
    costs: np.ndarray,
    x: Batch,
    y: Batch,
    variant: Any,
    pairs: np.ndarray,
    work: WorkShape,
    on_progress: ProgressCallback,
    cutoffs: Array,
) -> np.ndarray:
    """`costs` is a matrix, or a vector in the order of `pairs`."""
    stride = len(y) if costs.ndim == 2 else 0
    room = (work.rows + work.columns) * x.channels + work.columns
    is_wide = not has_own_cell(variant) and wide.pays(work.rows, work.columns, work.width, x.channels, costs.itemsize)
    if is_wide or (room <= MAX_SCRATCH_VECTORS and batching_pays(work, x.channels, lane_count(costs.dtype))):
        if cutoffs is None or min(work.width, work.columns) * x.channels < PRUNED_WIDTH:
            cutoffs = np.empty(0, costs.dtype)
        else:
            cutoffs = np.array(np.broadcast_to(cutoffs, costs.shape), order="C")
        sides, job = (fields_of(x), fields_of(y)), (variant, pairs, stride, costs.ravel(), cutoffs.ravel())
        if is_wide:
            wide.listed_costs(*sides, *job)
        else:
            batched.listed_costs(*sides, None if x.channels == 1 else x.channels, *job)
        on_progress(len(pairs))
        return costs
    for number, (row, column) in enumerate(pairs.tolist()):
        radius = int(max(x.radii[row], y.radii[column]))
        cost = _pair_cost(series_at(x, row), series_at(y, column), variant, radius, on_progress)
        costs[(row, column) if stride else number] = cost
    return costs


def _pair_cost(x: np.ndarray, y: np.ndarray, variant: Any, radius: int, on_progress: ProgressCallback) -> float:
    """Sweeps a few strips at a time, so that a very long pair shows progress and heeds Ctrl-C."""
    if len(x) < len(y):
        x, y = y, x
    channels, lanes = x.shape[1], lane_count(x.dtype)
    x, y, depth = frozen(x), frozen(y), None if channels == 1 else channels
    if batched.is_narrow(len(x), len(y), radius, channels):
        on_progress(1)
        return batched.narrow_pair(x, y, depth, variant, radius)
    width, strip_rows, ring_size = wavefront.plan(len(x), len(y), band_width(len(x), len(y), radius), channels, lanes)
    ring, strip = np.empty(ring_size, x.dtype), width * lanes
    begin = -len(y) // strip * strip
    stride = strip * max(1, CELLS_BETWEEN_REPORTS // (strip * strip_rows * channels))
    for left in range(begin, 0, stride):
        right = min(0, left + stride)
        cost = wavefront.sweep_strips(x, y, depth, variant, radius, width, left, right, ring)
        on_progress((left - right) / begin)
    return cost


@lru_cache(maxsize=1024)
def batching_pays(work: WorkShape, channels: int, lanes: int) -> bool:
    """Compare the two kernels by the columns of four rows that each would compute."""
    rows, columns = max(work.rows, work.columns), min(work.rows, work.columns)
    batched_work = -(-work.pairs // lanes) * (work.cells + rows * lanes) / ROWS
    width, strip_rows, _ = wavefront.plan(rows, columns, band_width(rows, columns, work.radius), channels, lanes)
    passes = strip_rows / ROWS
    call = 1500 / channels
    wavefront_work = work.pairs * (call + columns / (width * lanes) * passes * (width + wavefront.PASS_COLUMNS))
    return batched_work < wavefront_work + BRIEF_WORK / channels
