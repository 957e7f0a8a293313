"""Chooses how many lanes share a soft-DTW pair, from a model of the time each choice would take."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpudtw._backends.cuda.cards import BLOCK, Capacity
from gpudtw._backends.cuda.source import instance
from gpudtw._backends.protocol import WorkShape

ONE_CHANNEL, PLANES, TABLES = range(3)  # as in kernels/soft_sweep.cuh
TILES = {4: (4, 8), 8: (4, 4)}  # rows and columns, by the bytes in a value
GROUPS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 21, 25, 32, 42, 64, 128)
INSTRUCTIONS = {4: 20, 8: 80}  # a cell, besides its point cost
OVERRUN = 2  # One strip cannot be cut, and may take this many times the time of a launch.
LONE_BLOCK = 1.4  # how much slower a block runs when no other hides its latency
# The extra time of a step if each lane had a pair of its own, so that no two accesses shared a sector.
SCATTERED_SEAMS, SCATTERED_BORDERS = 0.8, 2.5
SPREAD_LAG, SPREAD_STEP = 12, 1.2  # the steps by which a block follows another, and how much slower each is


class SoftPlan(NamedTuple):
    forward: str
    backward: str
    source: int
    spreads: bool  # Each strip of a pair has a block of its own.
    group: int  # lanes a pair
    columns: int  # in a tile
    stacks: int  # tiles across a table
    height: int  # tiles of one stack that meet the band
    seam_size: int  # edges that pass between strips
    seam_values: int  # a pair
    border_values: int  # a pair
    strips: int
    strips_per_launch: int
    pairs_per_launch: int


def kernel_names(dtype: np.dtype, source: int, banded: bool, spreads: bool, keep: bool) -> tuple[str, str]:
    shape = *TILES[dtype.itemsize], source, banded, spreads
    return instance("soft_forward", dtype, *shape, keep), instance("soft_backward", dtype, *shape)


@lru_cache(maxsize=1024)
def choose(work: WorkShape, dtype: np.dtype, channels: int, keep: bool, card: Capacity) -> SoftPlan:
    """With no `channels`, point costs come from tables."""
    rows, columns = TILES[dtype.itemsize]
    levels, stacks = -(-work.rows // rows), -(-work.columns // columns)
    height = min(levels, (work.width + columns - 3) // rows + 2)

    def steps(group: int) -> int:
        return -(-stacks // group) * (min(levels, height + (group - 1) * columns // rows) + 1) + stacks

    def time(group: int) -> float:
        blocks = -(-work.pairs // (BLOCK // group))
        scattered = SCATTERED_SEAMS * (group < stacks) + SCATTERED_BORDERS * keep
        return steps(group) * (1 + scattered / group) * max(-(-blocks // card.multiprocessors), LONE_BLOCK)

    instructions = INSTRUCTIONS[dtype.itemsize] + 2 * channels
    step_clocks = rows * columns * card.cell_clocks(dtype, 2 * instructions, instructions) * (1 + keep / 2)
    group, spread_strips = min(GROUPS, key=time), -(-stacks // BLOCK)
    waves = max(-(-work.pairs * spread_strips // card.multiprocessors), LONE_BLOCK)
    spread_time = (levels + stacks + SPREAD_LAG * spread_strips) * SPREAD_STEP * waves
    spreads = spread_strips > 1 and spread_time < min(time(group), card.launch_clocks / step_clocks)
    group = BLOCK if spreads else group
    strips = -(-stacks // group)
    blocks_per_launch: float = work.pairs  # on each multiprocessor
    if not spreads:
        blocks_per_launch = min(card.launch_clocks / (steps(group) * step_clocks), work.pairs)
    if blocks_per_launch * strips < 1 / OVERRUN:
        raise ValueError(
            f"Soft-DTW of {work.rows:,} steps in {dtype} would outlast the watchdog of this GPU, which also drives a "
            'display. Pass a narrower window, or device="cpu".'
        )
    per_launch = (
        max(1, int(min(1, blocks_per_launch) * strips)),
        max(1, int(blocks_per_launch)) * card.multiprocessors * (BLOCK // group),
    )
    seam_size = levels if group < stacks else 0
    source = (TABLES, ONE_CHANNEL, PLANES)[min(channels, 2)]
    names = kernel_names(dtype, source, work.banded, spreads, keep)
    border_values = keep * height * stacks * (rows + columns + 1)
    return SoftPlan(
        *names,
        source,
        spreads,
        group,
        columns,
        stacks,
        height,
        seam_size,
        seam_size * (rows + 1),
        border_values,
        strips,
        *per_launch,
    )
