"""Launches the soft-DTW kernels. Nothing here waits for the card, and memory comes from the caller's allocator."""

from typing import Any

import numpy as np

from gpudtw._backends.cuda import soft_plans
from gpudtw._backends.cuda.cards import BLOCK, WARPS_PER_BLOCK, Card
from gpudtw._backends.cuda.costs import ENTRY
from gpudtw._backends.cuda.source import instance
from gpudtw._backends.protocol import WorkShape
from gpudtw._core.arrays import Array, is_out_of_memory
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.softness import Derivatives, in_base_two

SCRATCH_SHARE = 16  # a launch takes up to this fraction of the card's memory, unless one pair needs more


def soft(
    card: Card,
    x: Batch,
    y: Batch,
    pairing: Pairing,
    gamma: float,
    location: ArrayLocation,
    values: Array,
    wanted: Derivatives | None,
) -> None:
    dtype, work = x.values.dtype, WorkShape.between(pairing, x, y)
    plan = soft_plans.choose(work, dtype, x.channels, wanted is not None, card.capacity)
    left = _side(card, location, x, work.rows, plan.columns)
    right = left if y is x else _side(card, location, y, work.columns, plan.columns)
    count, scratch = _scratch(
        card, location, min(work.pairs, plan.pairs_per_launch), plan.seam_values + plan.border_values, values
    )
    seams, borders = (scratch[: count * plan.seam_values], scratch[count * plan.seam_values :])
    job = *left, *right, x.channels, pairing, len(y), work.pairs, values
    lanes = *in_base_two(gamma, dtype), card.multiprocessors, plan.group
    sweep = *lanes, plan.seam_size, seams, plan.height, plan.stacks, borders
    passes = [(plan.forward, ()), *([] if wanted is None else [(plan.backward, _results(wanted, values))])]
    for first in range(0, work.pairs, count):
        pairs = min(count, work.pairs - first)
        warps = -(-pairs // (BLOCK // plan.group)) * WARPS_PER_BLOCK
        for kernel, results in passes:
            for strip in range(0, plan.strips, plan.strips_per_launch):
                card.launch(kernel, warps, *job, *sweep, first, pairs, strip, strip + plan.strips_per_launch, *results)


def _side(card: Card, location: ArrayLocation, batch: Batch, longest: int, columns: int) -> tuple[Any, ...]:
    """The samples; the entries, stride, length and radius of kernels/soft_side.cuh; and the span of a plane."""
    count, dtype = len(batch), batch.values.dtype
    stride = int(batch.starts[-1]) // max(1, count - 1)
    if (batch.lengths == longest).all() and (batch.starts == np.arange(count) * stride).all():
        entries, shape = card.cupy.empty((0, 2), np.int64), (np.int64(stride), longest, int(batch.radii[0]))
    else:
        table = np.empty(count, ENTRY)
        table["start"], table["length"], table["radius"] = batch.starts, batch.lengths, batch.radii
        entries, shape = location.upload(table.view(np.int64).reshape(count, 2)), (np.int64(0), 0, 0)
    if batch.channels == 1:
        return batch.values, entries, *shape, 0
    span = longest + -longest % columns
    planes = location.empty((count, batch.channels, span), dtype)
    arguments = batch.values, entries, *shape, count, batch.channels, span, planes
    card.launch(instance("soft_planes", dtype), -(-count * span // 32), *arguments)
    return planes, entries, *shape, span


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
