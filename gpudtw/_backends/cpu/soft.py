"""Plans soft-DTW on the CPU: how pairs share vectors, and how much room they need.

Every plan gives the same bits; only the time differs.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from gpudtw._backends.cpu import batched, soft_cells, soft_tables
from gpudtw._backends.cpu.arguments import fields_of, frozen
from gpudtw._backends.cpu.soft_rows import LAG_BITS, STRIPS_AT_ONCE, Shape
from gpudtw._backends.cpu.soft_tables import Scratch, SoftBatch
from gpudtw._backends.cpu.vectors import VECTOR_BYTES, lane_count
from gpudtw._backends.protocol import ProgressCallback, WorkShape
from gpudtw._core.batch import Batch, Pairing
from gpudtw.measures.softness import Derivatives

STRIP_STEPS = 4  # starting a strip takes about as long as this many steps
CACHE_BYTES = 1 << 22  # lines that outgrow it are slower
KEPT_BYTES = 1 << 19  # each doubling of shares and checkpoints beyond it slows the backward pass
STEPS_BETWEEN_REPORTS = 1 << 23


def soft(
    x: Batch,
    y: Batch,
    pairing: Pairing,
    work: WorkShape,
    gamma: float,
    values: Any,
    wanted: Derivatives | None,
    on_progress: ProgressCallback,
    tables: Any = None,
) -> None:
    dtype, channels = values.dtype, x.channels if tables is None else 0
    sides = _with_peaks(x, y, tables)
    for array in wanted or ():
        if array is not None:
            array.fill(0)
    if pairing is Pairing.MATCHED:
        order = np.arange(len(values)) if work.spread == 1 else np.lexsort((y.lengths, x.lengths))
        pairs = order.astype(np.int32).repeat(2).reshape(-1, 2)
    else:
        pairs = batched.matrix_order(len(x), len(y), pairing is Pairing.TRIANGLE, lane_count(dtype))
    listed, first = np.empty(len(pairs), dtype), 0
    for count, shape in plan(work, dtype, channels, wanted is not None):
        part = slice(first, first + count)
        _run(sides[0], sides[1], pairs[part], gamma, shape, work, listed[part], wanted, on_progress)
        first += count
    if pairing is Pairing.MATCHED:
        values[order] = listed
    else:
        values[pairs[:, 0], pairs[:, 1]] = listed
    if pairing is Pairing.TRIANGLE:
        values[pairs[:, 1], pairs[:, 0]] = listed


def _with_peaks(x: Batch, y: Batch, tables: Any) -> list[SoftBatch]:
    sides, none = [fields_of(x), fields_of(y)], frozen(np.empty((0, 0, 0), x.values.dtype))
    if tables is None:
        return [SoftBatch._make((*fields, soft_tables.peaks(*fields[:3]), none)) for fields in sides]
    gaps, no_values = soft_cells.table_peaks(*sides, frozen(tables)), none.reshape(0, 0)
    return [
        SoftBatch(no_values, x.starts, x.lengths, x.radii, gaps, frozen(tables)),
        SoftBatch(no_values, y.starts, y.lengths, y.radii, np.zeros(len(y)), none),
    ]


def _run(
    x: SoftBatch,
    y: SoftBatch,
    pairs: np.ndarray,
    gamma: float,
    shape: Shape,
    work: WorkShape,
    values: np.ndarray,
    wanted: Derivatives | None,
    on_progress: ProgressCallback,
) -> None:
    """Calls the kernel for a few vectors, or a few stages of one, so that a long job heeds Ctrl-C."""
    channels, stages = x.values.shape[1], shape.segments * (1 if wanted is None else 2)
    scratch = tuple(_scratch(shape, values.dtype, channels, wanted is not None))
    unwanted = np.empty((0, 0, 0), values.dtype)
    stages_per_call = max(1, STEPS_BETWEEN_REPORTS // (shape.segment * shape.width * (1 + channels // 16)))
    pairs_per_call = shape.pairs * max(1, stages_per_call // stages)
    for first in range(0, len(pairs), pairs_per_call):
        own, reach = slice(first, first + pairs_per_call), work.columns
        for stage in range(0, stages, stages_per_call):
            stop = min(stages, stage + stages_per_call)
            arguments = tuple(x), tuple(y), pairs[own], gamma, shape, scratch, (stage, stop, reach), values[own]
            if wanted is None:
                soft_tables.soft_values(*arguments)
            else:
                results = tuple(unwanted if array is None else array for array in wanted)
                reach = soft_tables.soft_derivatives(*arguments, results)
            on_progress(len(pairs[own]) * (stop - stage) / stages)


@lru_cache(maxsize=1024)
def plan(work: WorkShape, dtype: np.dtype, channels: int, backwards: bool) -> list[tuple[int, Shape]]:
    """How many pairs take each shape: one for whole vectors, and maybe another for the pairs left over."""
    shapes = list(_shapes(work, lane_count(dtype)))

    def steps(shape: Shape, pairs: int) -> float:
        if backwards:  # Fewer pairs in a vector keep less, which also bounds the memory of long ones.
            kept = shape.pairs * shape.width * (3 * shape.segment * shape.group + 2 * shape.segments) * dtype.itemsize
            each = 1 + 0.1 * math.log2(1 + kept / KEPT_BYTES)
        else:
            lines = (channels + 2) * shape.pairs * shape.width * dtype.itemsize
            each = (1 + 0.1 * (shape.group > 1)) * (1 + 0.3 * (lines > CACHE_BYTES))
        return -(-pairs // shape.pairs) * -(-work.rows // shape.group) * (shape.width * each + STRIP_STEPS)

    main = min(shapes, key=lambda shape: steps(shape, shape.pairs) / shape.pairs)
    rest = work.pairs % main.pairs
    last = min(shapes, key=lambda shape: steps(shape, rest))
    if last == main or rest in (0, work.pairs):
        return [(work.pairs, last if rest else main)]
    return [(work.pairs - rest, main), (rest, last)]


def _shapes(work: WorkShape, lanes: int) -> Iterator[Shape]:
    # A vector visits the union of its pairs' bands, which is at most twice as wide as the widest.
    band = work.width if work.spread == 1 else 2 * work.width
    for group in (1 << bits for bits in range(lanes.bit_length())):
        pairs, lag_bits, strips = lanes // group, LAG_BITS * (group > 1), -(-work.rows // group)
        trail = (group - 1) << lag_bits
        width = min(work.columns, band + group) + trail
        phase_size, kept_size = (((steps >> lag_bits) + group + 3) * pairs for steps in (work.columns + trail, width))
        line_size = (-(-(phase_size << lag_bits) // lanes) | 1) * lanes  # odd, so that channels spread over the cache
        segment = STRIPS_AT_ONCE * math.ceil(math.sqrt(strips / group / 2) / STRIPS_AT_ONCE)
        segments = -(-strips // segment)
        yield Shape(group, pairs, lag_bits, trail, phase_size, line_size, width, segment, segments, kept_size)


def _scratch(shape: Shape, dtype: np.dtype, channels: int, backwards: bool) -> Scratch:
    lanes, line = lane_count(dtype), shape.line_size
    costs = (channels != 1) * STRIPS_AT_ONCE * (shape.width + STRIPS_AT_ONCE * shape.group) * lanes
    sizes = [lanes] * 7 + [
        max(1, shape.segments * shape.segment * channels) * lanes,
        channels * line,
        line,
        line,
        costs,
    ]
    checkpoints = -(-(2 * shape.segments * shape.kept_size << shape.lag_bits) // lanes) * lanes
    sizes += [
        backwards * size
        for size in (checkpoints, lanes * lanes, 3 * shape.segment * shape.width * lanes, line, channels * line)
    ]
    memory = np.empty(sum(sizes) + lanes, dtype)
    edges = list(accumulate(sizes, initial=-memory.ctypes.data % VECTOR_BYTES // dtype.itemsize))
    memory[: edges[Scratch._fields.index("mantissas")]] = 0
    return Scratch(*(memory[first:end] for first, end in pairwise(edges)))
