"""Launches the soft-DTW kernels. Nothing here waits for the card, and memory comes from the caller's allocator."""

from typing import Any

import numpy as np

from gpudtw._backends.cuda import soft_plans
from gpudtw._backends.cuda.cards import BLOCK, WARPS_PER_BLOCK, Card
from gpudtw._backends.cuda.soft_plans import ONE_CHANNEL, TABLES
from gpudtw._backends.cuda.soft_sides import layout_of, nothing
from gpudtw._backends.cuda.source import instance
from gpudtw._backends.protocol import WorkShape
from gpudtw._core.arrays import Array, is_out_of_memory
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.softness import Derivatives, in_base_two

SCRATCH_SHARE = 16  # a launch takes up to this fraction of the card's memory, unless one pair needs more
INT32 = np.dtype(np.int32)


def soft(
    card: Card,
    x: Batch,
    y: Batch,
    pairing: Pairing,
    gamma: float,
    location: ArrayLocation,
    values: Array,
    wanted: Derivatives | None,
    tables: Array,
) -> None:
    dtype, work, channels = values.dtype, WorkShape.between(pairing, x, y), x.channels if tables is None else 0
    plan = soft_plans.choose(work, dtype, channels, wanted is not None, card.capacity)
    x_layout = layout_of(card, location, x)
    y_layout = x_layout if y is x else layout_of(card, location, y)
    if plan.source == TABLES:
        sides = tables, *x_layout, tables.shape[1], tables, *y_layout, tables.shape[2]
    elif plan.source == ONE_CHANNEL:
        sides = x.values, *x_layout, 0, y.values, *y_layout, 0
    else:
        sides = _as_planes(card, location, x, x_layout, y, y_layout, work, plan.columns)
    most = min(work.pairs, plan.pairs_per_launch)
    count, scratch = _scratch(card, location, most, plan.seam_values + plan.border_values, values)
    seams, borders = (scratch, scratch[count * plan.seam_values :] if plan.seam_values else scratch)
    progress = location.empty((1 + count * plan.strips,), INT32) if plan.spreads else nothing(card, INT32)
    job = *sides, channels, pairing, len(y), work.pairs, values, *in_base_two(gamma, dtype), card.multiprocessors
    sweep = plan.group, plan.seam_size, plan.height, plan.stacks, seams, borders, progress
    passes = [(plan.forward, ()), *([] if wanted is None else [(plan.backward, _results(wanted, values))])]
    if wanted is not None and wanted.alignment is not None:
        wanted.alignment.fill(0)
    for first in range(0, work.pairs, count):
        pairs = min(count, work.pairs - first)
        blocks = pairs * plan.strips if plan.spreads else -(-pairs // (BLOCK // plan.group))
        for kernel, results in passes:
            if plan.spreads:
                progress.fill(0)
            for strip in range(0, plan.strips, plan.strips_per_launch):
                share = first, pairs, strip, strip + plan.strips_per_launch
                card.launch(kernel, blocks * WARPS_PER_BLOCK, *job, *sweep, *share, *results)


def _as_planes(
    card: Card,
    location: ArrayLocation,
    x: Batch,
    x_layout: tuple[Any, ...],
    y: Batch,
    y_layout: tuple[Any, ...],
    work: WorkShape,
    columns: int,
) -> tuple[Any, ...]:
    """Each side's planes, layout and span."""
    x_span, y_span = work.rows + -work.rows % columns, work.columns + -work.columns % columns
    x_steps, y_steps, channels = len(x) * x_span, 0 if y is x else len(y) * y_span, x.channels
    x_planes = location.empty(((x_steps + y_steps) * channels,), x.values.dtype)
    y_planes = x_planes if y is x else x_planes[x_steps * channels :]
    sides = x.values, *x_layout, len(x), x_span, x_planes, y.values, *y_layout, len(y), y_span, y_planes
    warps = -(-max(x_steps, y_steps) // 32)
    card.launch(instance("soft_planes", x.values.dtype), warps, *sides, channels, layers=1 if y is x else 2)
    return x_planes, *x_layout, x_span, y_planes, *y_layout, y_span


def _scratch(card: Card, location: ArrayLocation, pairs: int, each: int, unused: Array) -> tuple[int, Array]:
    """How many pairs a launch takes, and `each` values for every one. A crowded card gets fewer."""
    if each == 0:
        return pairs, unused
    launches = -(-pairs // max(1, card.memory // SCRATCH_SHARE // (each * unused.dtype.itemsize)))
    count = -(-pairs // launches)
    while True:
        try:
            return count, location.empty((count * each,), unused.dtype)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            if count == 1:
                raise MemoryError(
                    f"Soft-DTW needs {each * unused.dtype.itemsize:,} bytes for one pair, which do not fit in "
                    f"the memory of GPU {card.index}. A window makes the table smaller."
                ) from error
            count = -(-count // 2)


def _results(wanted: Derivatives, unused: Array) -> tuple[Any, ...]:
    x, y = ((unused, 0) if array is None else (array, array.shape[1]) for array in (wanted.x, wanted.y))
    return *x, *y, *((unused, 0, 0) if wanted.alignment is None else (wanted.alignment, *wanted.alignment.shape[1:]))
