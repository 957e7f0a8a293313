"""Chooses the kernel and its shape for a set of tables, by counting the instructions each would issue.

Every choice gives the same bits; only the time differs.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpudtw.backends.cuda.source import instance
from gpudtw.batch import Tables

CHUNK = ROWS = 4  # as in kernels/packed.cuh and kernels/strip.cuh
LONGEST_SERIES = 1 << 28  # positions within a series are 32-bit
GROUPS = (1, 2, 3, 4, 5, 6, 8, 10, 16, 32)  # those that leave at most two lanes of a warp idle
SCHEDULERS = 4  # in a multiprocessor; each issues one instruction of one warp a clock
LONE_WARP = 2.5  # clocks an instruction when no other warp hides its latency
LAUNCH_CLOCKS = 25_000
WORTH_COMPILING = 2e9  # cells; smaller jobs share a few kernels rather than compile the best fit


class Plan(NamedTuple):
    family: str
    kernel: str
    width: int  # columns or diagonals a lane
    group: int  # lanes a pair
    height: int = 0  # rows a launch, in a relay


class Shapes(NamedTuple):
    """The widths that fit in registers without spilling."""

    strips: tuple[int, ...]
    band: tuple[int, ...]
    relay: int
    band_steps: int


def shapes(dtype: np.dtype, multichannel: bool) -> Shapes:
    single = dtype.itemsize == 4
    if multichannel:
        return Shapes((8, 16) if single else (8,), (8, 16) if single else (8,), 8, 4)
    if single:
        return Shapes((8, 12, 16, 20, 24, 28, 32, 36, 40), (8, 16, 24, 32, 40), 16, 8)
    return Shapes((8, 12, 16, 20, 24), (8, 16, 24), 8, 8)


@lru_cache(maxsize=1024)
def choose(tables: Tables, dtype: np.dtype, channels: int, multiprocessors: int) -> Plan:
    return min(candidates(tables, dtype, channels, multiprocessors))[1]


def candidates(tables: Tables, dtype: np.dtype, channels: int, multiprocessors: int) -> Iterator[tuple[float, Plan]]:
    """Every plan that can do the job, with the clocks it should take."""
    multichannel, sizes = channels > 1, shapes(dtype, channels > 1)
    cell = (3 if dtype.itemsize == 4 else 8) + (2.3 * channels - 1 if multichannel else 0)
    fitted = tables.pairs * tables.cells > WORTH_COMPILING and tables.spread == 1

    def clocks(instructions: float, warps: int) -> float:
        return instructions * max(-(-warps // (SCHEDULERS * multiprocessors)), LONE_WARP)

    def strip_step(width: int) -> float:
        return ROWS * width * cell + 36

    for width in sizes.strips:
        if not fitted and width & (width - 1):
            continue
        kernel = instance("strips", dtype, width, multichannel, tables.banded)
        for group in GROUPS:
            strip = width * group
            strips = -(-tables.columns // strip)
            steps = min(tables.rows, tables.width + strip) / ROWS + group
            masked = min(steps, 2 * (strip / ROWS + group)) if tables.banded else 0
            ring = 1 + (strips > 1) * 6 / strip
            instructions = strips * (steps * strip_step(width) * ring + masked * ROWS * width * 1.7 + 4 * width + 80)
            yield clocks(instructions, -(-tables.pairs // (32 // group))), Plan("strips", kernel, width, group)

    # A band starts on a diagonal that is a multiple of CHUNK.
    equal = tables.width == 2 * tables.radius + 1 and tables.spread == 1
    diagonals = tables.width + (-tables.radius % CHUNK if equal else CHUNK - 1)
    for width in sizes.band if tables.banded else ():
        if (group := -(-diagonals // width)) <= 32:
            kernel = instance("band", dtype, width, sizes.band_steps, multichannel, int(not multichannel))
            steps = (tables.rows + tables.columns) / 2 + sizes.band_steps
            instructions = steps * (width * (cell + 1 / sizes.band_steps) + 8) + 6 * width + 150
            yield clocks(instructions, -(-tables.pairs // (32 // group))), Plan("band", kernel, width, group)

    if tables.pairs < SCHEDULERS * multiprocessors:
        width = sizes.relay
        kernel = instance("relay", dtype, width, multichannel, tables.banded)
        for height in (128, 256, 512, 1024, 2048):
            strips, launches = relay_schedule(tables, width, height)
            busy = min(strips, 1 + min(tables.rows, tables.width) // (height + 32 * ROWS))
            launch = clocks(height / ROWS * strip_step(width), tables.pairs * busy)
            yield launches * max(launch + LAUNCH_CLOCKS / 4, LAUNCH_CLOCKS), Plan("relay", kernel, width, 32, height)


def relay_schedule(tables: Tables, width: int, height: int) -> tuple[int, int]:
    """The strips of a pair, and the launches until the last one ends."""
    strips = -(-tables.columns // (32 * width))
    return strips, -(-(tables.rows + CHUNK + strips * (height + 32 * ROWS) - height) // height)
