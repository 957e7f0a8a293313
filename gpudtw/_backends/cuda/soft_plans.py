"""Chooses how many lanes share a soft-DTW pair, from a model of the time each choice would take."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpudtw._backends.cuda.cards import BLOCK, Capacity
from gpudtw._backends.cuda.source import instance
from gpudtw._backends.protocol import WorkShape

TILES = {4: (4, 8), 8: (4, 4)}  # rows and columns, by the bytes in a value
GROUPS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 21, 25, 32, 42, 64, 128)
INSTRUCTIONS = {4: 20, 8: 80}  # a cell, besides its point cost
OVERRUN = 2  # One strip cannot be cut, and may take this many times the time of a launch.
LONE_BLOCK = 1.4  # how much slower a block runs when no other hides its latency
# The extra time of a step if each lane had a pair of its own, so that no two accesses shared a sector.
SCATTERED_SEAMS, SCATTERED_BORDERS = 0.8, 2.5


class SoftPlan(NamedTuple):
    forward: str
    backward: str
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


def kernel_names(dtype: np.dtype, multichannel: bool, banded: bool, keep: bool) -> tuple[str, str]:
    shape = *TILES[dtype.itemsize], multichannel, banded
    return instance("soft_forward", dtype, *shape, keep), instance("soft_backward", dtype, *shape)


@lru_cache(maxsize=1024)
def choose(work: WorkShape, dtype: np.dtype, channels: int, keep: bool, card: Capacity) -> SoftPlan:
    rows, columns = TILES[dtype.itemsize]
    levels, stacks = -(-work.rows // rows), -(-work.columns // columns)
    height = min(levels, (work.width + columns - 3) // rows + 2)

    def steps(group: int) -> int:
        return -(-stacks // group) * (min(levels, height + (group - 1) * columns // rows) + 1) + stacks

    def time(group: int) -> float:
        blocks = -(-work.pairs // (BLOCK // group))
        scattered = SCATTERED_SEAMS * (group < stacks) + SCATTERED_BORDERS * keep
        return steps(group) * (1 + scattered / group) * max(-(-blocks // card.multiprocessors), LONE_BLOCK)

    group = min(GROUPS, key=time)
    strips, instructions = -(-stacks // group), INSTRUCTIONS[dtype.itemsize] + 2 * channels
    block_clocks = (
        steps(group) * rows * columns * card.cell_clocks(dtype, 2 * instructions, instructions) * (1 + keep / 2)
    )
    blocks_per_launch = min(card.launch_clocks / block_clocks, work.pairs)  # on each multiprocessor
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
    names = kernel_names(dtype, channels > 1, work.banded, keep)
    border_values = keep * height * stacks * (rows + columns + 1)
    return SoftPlan(
        *names, group, columns, stacks, height, seam_size, seam_size * (rows + 1), border_values, strips, *per_launch
    )
