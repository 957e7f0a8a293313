"""Plans soft-DTW on the CPU: how pairs share vectors, and how much room they need.

Every plan gives the same bits; only the time differs.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from gpudtw.backends.cpu import batched, soft_tables
from gpudtw.backends.cpu.soft_rows import LAG_BITS, STRIPS_AT_ONCE, Shape
from gpudtw.backends.cpu.soft_tables import NOTES, Room
from gpudtw.backends.cpu.vectors import VECTOR_BYTES, lane_count
from gpudtw.backends.protocol import Tick
from gpudtw.batch import Layout, Tables
from gpudtw.softness import Derivatives

STRIP_STEPS = 4  # starting a strip takes about as long as this many steps
CACHE_BYTES = 1 << 22  # lines that outgrow it are slower
KEPT_BYTES = 1 << 19  # each doubling of shares and checkpoints beyond it slows the backward pass
STEPS_BETWEEN_TICKS = 1 << 23


def soft(
    x: Any, y: Any, layout: Layout, tables: Tables, gamma: float, values: Any, wanted: Derivatives | None, tick: Tick
) -> None:
    """`x` and `y` are (values, starts, lengths, radii)."""
    dtype, channels = values.dtype, x[0].shape[1]
    x, y = (*x, soft_tables.peaks(*x[:3])), (*y, soft_tables.peaks(*y[:3]))
    if layout is Layout.MATCHED:
        order = np.arange(len(values)) if tables.spread == 1 else np.lexsort((y[2], x[2]))
        pairs = order.astype(np.int32).repeat(2).reshape(-1, 2)
    else:
        pairs = batched.matrix_order(len(x[2]), len(y[2]), layout is Layout.TRIANGLE, lane_count(dtype))
    listed, first = np.empty(len(pairs), dtype), 0
    for count, shape in plan(tables, dtype, channels, wanted is not None):
        part = slice(first, first + count)
        _run(x, y, pairs[part], gamma, shape, tables, listed[part], wanted, tick)
        first += count
    if layout is Layout.MATCHED:
        values[order] = listed
    else:
        values[pairs[:, 0], pairs[:, 1]] = listed
    if layout is Layout.TRIANGLE:
        values[pairs[:, 1], pairs[:, 0]] = listed


def _run(
    x: Any,
    y: Any,
    pairs: np.ndarray,
    gamma: float,
    shape: Shape,
    tables: Tables,
    values: np.ndarray,
    wanted: Derivatives | None,
    tick: Tick,
) -> None:
    """Calls the kernel for a few vectors, or a few stages of one, so that a long job heeds Ctrl-C."""
    channels, stages = x[0].shape[1], shape.segments * (1 if wanted is None else 2)
    room = tuple(_room(shape, values.dtype, channels, wanted is not None))
    unwanted = np.empty((0, 0, 0), values.dtype)
    stages_a_call = max(1, STEPS_BETWEEN_TICKS // (shape.segment * shape.width * (1 + channels // 16)))
    pairs_a_call = shape.pairs * max(1, stages_a_call // stages)
    for first in range(0, len(pairs), pairs_a_call):
        own, reach = slice(first, first + pairs_a_call), tables.columns
        for stage in range(0, stages, stages_a_call):
            stop = min(stages, stage + stages_a_call)
            arguments = x, y, pairs[own], gamma, shape, room, (stage, stop, reach), values[own]
            if wanted is None:
                soft_tables.soft_values(*arguments)
            else:
                results = tuple(unwanted if array is None else array for array in wanted)
                reach = soft_tables.soft_derivatives(*arguments, results)
            tick(len(pairs[own]) * (stop - stage) / stages)


@lru_cache(maxsize=1024)
def plan(tables: Tables, dtype: np.dtype, channels: int, backwards: bool) -> list[tuple[int, Shape]]:
    """How many pairs take each shape: one for whole vectors, and maybe another for the pairs left over."""
    shapes = list(_shapes(tables, lane_count(dtype)))

    def steps(shape: Shape, pairs: int) -> float:
        if backwards:  # fewer pairs in a vector keep less, which also bounds the memory of long ones
            kept = shape.pairs * shape.width * (3 * shape.segment * shape.group + 2 * shape.segments) * dtype.itemsize
            each = 1 + 0.1 * math.log2(1 + kept / KEPT_BYTES)
        else:
            lines = (channels + 2) * shape.pairs * shape.width * dtype.itemsize
            each = (1 + 0.1 * (shape.group > 1)) * (1 + 0.3 * (lines > CACHE_BYTES))
        return -(-pairs // shape.pairs) * -(-tables.rows // shape.group) * (shape.width * each + STRIP_STEPS)

    main = min(shapes, key=lambda shape: steps(shape, shape.pairs) / shape.pairs)
    rest = tables.pairs % main.pairs
    last = min(shapes, key=lambda shape: steps(shape, rest))
    if last == main or rest in (0, tables.pairs):
        return [(tables.pairs, last if rest else main)]
    return [(tables.pairs - rest, main), (rest, last)]


def _shapes(tables: Tables, lanes: int) -> Iterator[Shape]:
    # A vector visits the union of its pairs' bands, which is at most twice as wide as the widest.
    band = tables.width if tables.spread == 1 else 2 * tables.width
    for group in (1 << bits for bits in range(lanes.bit_length())):
        pairs, lag_bits, strips = lanes // group, LAG_BITS * (group > 1), -(-tables.rows // group)
        trail = (group - 1) << lag_bits
        width = min(tables.columns, band + group) + trail
        phase_size, kept_size = (((steps >> lag_bits) + group + 3) * pairs for steps in (tables.columns + trail, width))
        line_size = (-(-(phase_size << lag_bits) // lanes) | 1) * lanes  # odd, so that channels spread over the cache
        segment = STRIPS_AT_ONCE * math.ceil(math.sqrt(strips / group / 2) / STRIPS_AT_ONCE)
        segments = -(-strips // segment)
        yield Shape(group, pairs, lag_bits, trail, phase_size, line_size, width, segment, segments, kept_size)


def _room(shape: Shape, dtype: np.dtype, channels: int, backwards: bool) -> Room:
    lanes, line = lane_count(dtype), shape.line_size
    costs = (channels > 1) * STRIPS_AT_ONCE * (shape.width + STRIPS_AT_ONCE * shape.group) * lanes
    sizes = [NOTES * lanes, shape.segments * shape.segment * channels * lanes, channels * line, line, line, costs]
    checkpoints = -(-(2 * shape.segments * shape.kept_size << shape.lag_bits) // lanes) * lanes
    sizes += [
        backwards * size for size in (checkpoints, 3 * shape.segment * shape.width * lanes, line, channels * line)
    ]
    memory = np.empty(sum(sizes) + lanes, dtype)
    edges = list(accumulate(sizes, initial=-memory.ctypes.data % VECTOR_BYTES // dtype.itemsize))
    memory[: edges[3]] = 0
    return Room(*(memory[first:end] for first, end in pairwise(edges)))
