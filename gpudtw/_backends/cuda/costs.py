"""Packs batches on a GPU and launches the wavefront kernels on them."""

from typing import Any, NamedTuple

import numpy as np

from gpudtw._backends.cuda import plans, tuning
from gpudtw._backends.cuda.cards import WARPS_PER_BLOCK, Card
from gpudtw._backends.cuda.plans import CHUNK, ROWS, KernelPlan
from gpudtw._backends.cuda.source import channels_in, instance, variant_of
from gpudtw._backends.protocol import ProgressCallback, Query, WorkShape
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch, Pairing
from gpudtw.measures.cost import SQUARED, Cost

ENTRY = np.dtype([("start", np.int64), ("length", np.int32), ("radius", np.int32)])
LISTED = 3  # the pairing after those of `Pairing`
LAUNCHES_BETWEEN_REPORTS = 128


class Packed(NamedTuple):
    """A batch in the layout of kernels/packed.cuh."""

    samples: Array
    entries: Array


def pack(card: Card, batch: Batch) -> Packed:
    if batch.packed is not None:
        return batch.packed
    count, dtype = len(batch), batch.values.dtype
    sizes = _plane_size(batch.lengths) * batch.channels
    ends = np.cumsum(sizes)
    table = np.empty(3 * count, np.int64)  # one upload for both the entries and the starts
    entries = table[: 2 * count].view(ENTRY)
    entries["start"], entries["length"], entries["radius"] = ends - sizes, batch.lengths, batch.radii
    table[2 * count :] = batch.starts
    uploaded = card.cupy.asarray(table)
    packed = Packed(card.cupy.empty(int(ends[-1]), dtype), uploaded[: 2 * count].reshape(count, 2))
    layers = min(1024, 1 + int(ends[-1]) // count // 2048)
    arguments = batch.values, uploaded[2 * count :], packed.entries, count, batch.channels, packed.samples
    card.launch(instance("pack", dtype), count, *arguments, layers=layers)
    batch.packed = packed
    return packed


def costs(
    card: Card,
    cost: Cost,
    x: Batch,
    y: Batch,
    pairing: Pairing,
    on_progress: ProgressCallback,
    cutoffs: Array = None,
    tunes: bool = False,
) -> Array:
    shape = (len(x),) if pairing is Pairing.MATCHED else (len(x), len(y))
    result = (card.cupy.zeros if pairing is Pairing.TRIANGLE else card.cupy.empty)(shape, x.values.dtype)
    pairs = pairing, card.cupy.empty(0, np.int32)
    work, tunes = WorkShape.between(pairing, x, y), tunes and cutoffs is None and pairing is not Pairing.MATCHED
    return _fill(card, cost, result, x, pack(card, y), pairs, work, on_progress, cutoffs, tunes)


def listed_costs(
    card: Card, cost: Cost, x: Batch, y: Batch, pairs: Array, on_progress: ProgressCallback, cutoffs: Array
) -> Array:
    work = WorkShape.between(Pairing.RECTANGLE, x, y)._replace(pairs=len(pairs))
    result = card.cupy.empty(len(pairs), x.values.dtype)
    return _fill(card, cost, result, x, pack(card, y), (LISTED, pairs), work, on_progress, cutoffs)


def stretch_costs(
    card: Card, planes: Array, moments: Array, starts: Array, query: Query, cutoff: float, on_progress: ProgressCallback
) -> Array:
    """Packed straight from the recording, since a table of so many series would be slow to build on the host."""
    cupy, count, x = card.cupy, len(starts), query.batch
    work = WorkShape.between(Pairing.RECTANGLE, x, x)._replace(pairs=count)
    size = _plane_size(work.rows) * x.channels
    packed = Packed(cupy.empty(count * size, planes.dtype), cupy.empty((count, 2), np.int64))
    source = planes, *planes.shape, planes if moments is None else moments, moments is not None
    arguments = *source, starts, count, work.rows, work.radius, query.normalize, *packed
    card.launch(instance("pack_stretches", planes.dtype), count * x.channels, *arguments)
    pairs = Pairing.RECTANGLE, cupy.empty(0, np.int32)
    result, cutoffs = cupy.empty(count, planes.dtype), cupy.full(1, planes.dtype.type(cutoff), planes.dtype)
    return _fill(card, SQUARED, result, x, packed, pairs, work, on_progress, cutoffs)


def _plane_size(length: Any) -> Any:
    return (length + 2 * CHUNK - 1) & -CHUNK


def _fill(
    card: Card,
    cost: Cost,
    result: Array,
    x: Batch,
    y: Packed,
    pairs: tuple[int, Array],
    work: WorkShape,
    on_progress: ProgressCallback,
    cutoffs: Array,
    tunes: bool = False,
) -> Array:
    if x.channels > 1:  # The kernel then swaps the sides; see Job::pair in kernels/pairs.cuh.
        work = work._replace(rows=work.columns, columns=work.rows)
    pairing, listed = pairs
    limits = False, result
    if cutoffs is not None:
        limits = True, card.cupy.ascontiguousarray(card.cupy.broadcast_to(cutoffs, result.shape))
    sides = *pack(card, x), *y, x.channels, cost.parameter_in(result.dtype)
    job = *sides, pairing, len(y.entries), work.pairs, listed, *limits, result
    # Planned for a round number of pairs, so that lists of similar sizes share a plan.
    rough = work._replace(pairs=work.pairs & -(1 << max(0, work.pairs.bit_length() - 3)))
    variant = variant_of(cost, x.channels)
    kind = rough, result.dtype, (channels := channels_in(x.channels, variant)), card.capacity, variant

    def launch(plan: KernelPlan) -> None:
        if plan.family == "shared_rows":
            _shared_rows(card, plan, work, job, None if pairing == Pairing.TRIANGLE else len(x), len(y.entries))
            on_progress(work.pairs)
        else:
            _LAUNCHERS[plan.family](card, plan, work, job, on_progress)

    seconds = work.pairs * work.cells / card.cell_rate(result.dtype, channels)
    if tunes and work.spread == 1 and seconds >= tuning.TIMED_SECONDS:  # Tiles of unequal series are all unlike.
        fills_warps = -len(y.entries) % 32 <= len(y.entries) // 4
        tuning.launch_fastest(card, (kind, pairing), plans.shortlist(*kind, fills_warps), work.pairs, launch)
    else:
        launch(plans.choose(*kind))
    return result


def _band(card: Card, plan: KernelPlan, work: WorkShape, job: tuple[Any, ...], on_progress: ProgressCallback) -> None:
    card.launch(plan.kernel, -(-work.pairs // (32 // plan.group)), *job, plan.group)
    on_progress(work.pairs)


def _strips(card: Card, plan: KernelPlan, work: WorkShape, job: tuple[Any, ...], on_progress: ProgressCallback) -> None:
    warps, rings, ring_size = _with_rings(card, plan, work, job[0].dtype, -(-work.pairs // (32 // plan.group)))
    card.launch(plan.kernel, warps, *job, plan.group, rings, ring_size)
    on_progress(work.pairs)


def _shared_rows(
    card: Card, plan: KernelPlan, work: WorkShape, job: tuple[Any, ...], rows: int | None, columns: int
) -> None:
    """`rows` is None for a triangle."""
    runs = -(-columns // 32)
    turns = 16 * runs * (runs + 1) if rows is None else rows * runs
    warps, rings, ring_size = _with_rings(card, plan, work, job[0].dtype, turns)
    card.launch(plan.kernel, warps, *job, turns, rings, ring_size)


def _with_rings(card: Card, plan: KernelPlan, work: WorkShape, dtype: np.dtype, warps: int) -> tuple[int, Array, int]:
    """The warps to launch for the work of so many, their rings, and the size of one."""
    strip, per_warp, ring_size = plan.width * plan.group, 32 // plan.group, 0
    if strip < work.columns:  # Warps then take turns, so that only the running ones need rings.
        # A warp visits the union of its pairs' bands, which is at most twice as wide as the widest.
        ring_size = ring_length(min(work.rows, 2 * work.width + strip), plan.group)
        affordable = card.memory // 32 // (ring_size * per_warp * dtype.itemsize)
        warps = max(1, min(warps, card.resident_warps(plan.kernel), affordable))
    warps += -warps % WARPS_PER_BLOCK
    return warps, card.cupy.empty(warps * per_warp * ring_size, dtype), ring_size


def _relay(card: Card, plan: KernelPlan, work: WorkShape, job: tuple[Any, ...], on_progress: ProgressCallback) -> None:
    dtype, ring_size = job[0].dtype, ring_length(work.rows, 32)
    strips, launches = plans.relay_schedule(work, plan.width, plan.height)
    rings = card.cupy.empty(work.pairs * ring_size, dtype)
    fronts = card.cupy.empty(work.pairs * strips * 32 * (plan.width + ROWS + 1), dtype)
    for first in range(0, launches, LAUNCHES_BETWEEN_REPORTS):
        if first:
            card.cupy.cuda.get_current_stream().synchronize()  # A long queue would outlast Ctrl-C.
        numbers = range(first, min(launches, first + LAUNCHES_BETWEEN_REPORTS))
        for number in numbers:
            card.launch(
                plan.kernel,
                work.pairs * strips,
                *job,
                strips,
                number,
                plan.height,
                rings,
                ring_size,
                fronts,
            )
        on_progress(work.pairs * len(numbers) / launches)


def ring_length(rows: int, group: int) -> int:
    """A power of two with room for the rows, and for those that lanes pass as they start and stop."""
    return 1 << (rows + (group + 2) * ROWS).bit_length()


_LAUNCHERS = {"band": _band, "strips": _strips, "relay": _relay}
