"""Chooses the kernel and its shape for a set of tables, from a model of the clocks each would take.

Every choice gives the same bits; only the time differs.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpudtw._backends.cuda.cards import Capacity
from gpudtw._backends.cuda.formulas import DEFINED, FORMULAS
from gpudtw._backends.cuda.source import instance
from gpudtw._backends.protocol import WorkShape

CHUNK = ROWS = 4  # as in kernels/packed.cuh and kernels/strip.cuh
MAX_GPU_STEPS = 1 << 28  # positions within a series are 32-bit
GROUPS = (1, 2, 3, 4, 5, 6, 8, 10, 16, 32)  # those that leave at most two lanes of a warp idle
SCHEDULERS = 4  # in a multiprocessor; each issues one instruction of one warp a clock
LONE_WARP = 2  # how much slower a warp runs when no other hides its latency
CACHED_RING_BYTES = 2048  # a thread
ANY_WALLS = -1  # see kernels/band.cu
LAUNCH_CLOCKS = 25_000
SHORTLIST, NEARLY_AS_FAST = 3, 1.3  # A long job times up to so many plans, within this factor of the best.
WORTH_COMPILING = 2e9  # cells; smaller jobs share a few kernels rather than compile the best fit


class KernelPlan(NamedTuple):
    family: str
    kernel: str
    width: int  # columns or diagonals a lane
    group: int  # lanes a pair
    height: int = 0  # rows a launch, in a relay


class Shapes(NamedTuple):
    """The widths that are worth their overhead and fit in registers."""

    strips: tuple[int, ...]
    band: tuple[int, ...]
    relay: int
    band_steps: int
    shared_rows: tuple[int, ...] = ()


def shapes(dtype: np.dtype, multichannel: bool, variant: int = 0) -> Shapes:
    single = dtype.itemsize == 4
    if variant & DEFINED:  # The walls of band.cu hold only where every move pays the gap.
        widths = ((8,) if single else (4,)) if multichannel else (24, 32) if single else (8, 12)
        return Shapes(widths, (), widths[0], 0)
    if multichannel:
        return Shapes((8, 16, 24) if single else (8,), (8, 16) if single else (8,), 8, 4)
    if single:
        return Shapes(tuple(range(24, 65, 4)), (6, 10, 14, *range(16, 57, 2)), 32, 8, (32, 48))
    return Shapes((20, 24, 28, 32), (6, *range(10, 33, 2)), 20, 8, (32,))


@lru_cache(maxsize=1024)
def choose(work: WorkShape, dtype: np.dtype, channels: int, card: Capacity, variant: int) -> KernelPlan:
    clocks, plan = min(candidates(work, dtype, channels, card, variant))
    if clocks > card.launch_clocks:  # Only a relay can cut a pair into several launches.
        return min(_Planner(work, dtype, channels, card, variant).relay())[1]
    return plan


@lru_cache(maxsize=1024)
def shortlist(
    work: WorkShape, dtype: np.dtype, channels: int, card: Capacity, variant: int, fills_warps: bool = True
) -> tuple[KernelPlan, ...]:
    """The plans for a matrix that are worth timing: the model's choice, its next best, and those it cannot judge.

    The last need the matrix to have columns enough to leave few lanes idle.
    """
    by_kernel: dict[str, KernelPlan] = {}
    ranked = sorted(candidates(work, dtype, channels, card, variant))
    for clocks, plan in ranked:
        if len(by_kernel) < SHORTLIST and clocks <= min(card.launch_clocks, NEARLY_AS_FAST * ranked[0][0]):
            by_kernel.setdefault(plan.kernel, plan)
    untimed = _Planner(work, dtype, channels, card, variant).shared_rows() if fills_warps else ()
    return tuple(dict.fromkeys([choose(work, dtype, channels, card, variant), *by_kernel.values(), *untimed]))


def candidates(
    work: WorkShape, dtype: np.dtype, channels: int, card: Capacity, variant: int
) -> Iterator[tuple[float, KernelPlan]]:
    """Every plan that can do the job, with the clocks it should take."""
    planner = _Planner(work, dtype, channels, card, variant)
    yield from planner.strips()
    if work.banded:
        yield from planner.band()
    if work.pairs < planner.schedulers:
        yield from planner.relay()


class _Planner:
    def __init__(self, work: WorkShape, dtype: np.dtype, channels: int, card: Capacity, variant: int) -> None:
        self.work, self.dtype, self.multichannel, self.variant = work, dtype, channels > 1, variant
        self.shapes, self.schedulers = shapes(dtype, channels > 1, variant), SCHEDULERS * card.multiprocessors
        usual = (4.1 if dtype.itemsize == 4 else 11.5) * (1 + 0.8 * channels if channels > 1 else 1)
        self.cell, self.launch_clocks = (
            card.cell_clocks(dtype, usual, 2.1 * channels + (channels > 1)),
            card.launch_clocks,
        )
        self.cell *= FORMULAS[variant].effort if variant & DEFINED else 1
        self.fitted = work.pairs * work.cells > WORTH_COMPILING and work.spread == 1

    def clocks(self, one_warp: float, warps: int) -> float:
        return one_warp * max(-(-warps // self.schedulers), LONE_WARP)

    def warps(self, group: int) -> int:
        return -(-self.work.pairs // (32 // group))

    def strip_step(self, width: int) -> float:
        return ROWS * width * self.cell + 11 * self.dtype.itemsize

    def strips(self) -> Iterator[tuple[float, KernelPlan]]:
        work = self.work
        for width in self.shapes.strips:
            if not self.fitted and width not in (4, 8, 16, 24, 32):
                continue
            kernel = instance("strips", self.dtype, width, self.multichannel, work.banded, self.variant)
            for group in GROUPS:
                strip = width * group
                strips, rows = -(-work.columns // strip), min(work.rows, work.width + strip)
                steps = rows / ROWS + group - 1
                masked = min(steps, 2 * (strip / ROWS + group)) if work.banded else 0
                clocks = strips * (steps * self.strip_step(width) + masked * ROWS * width * 2 + 4 * width + 150)
                if strips > 1:  # Rings are nearly free until those of the running warps outgrow the caches.
                    clocks *= max(1 + 0.5 / strip, rows * self.dtype.itemsize / group / CACHED_RING_BYTES)
                yield self.clocks(clocks, self.warps(group)), KernelPlan("strips", kernel, width, group)

    def shared_rows(self) -> Iterator[KernelPlan]:
        """No card has timed this layout, so it has no model. It needs enough pairs to give every lane its own."""
        work, turns = self.work, self.work.pairs / 32 / self.schedulers
        clocks = (turns + LONE_WARP) * work.cells * self.cell
        if not work.banded and turns >= LONE_WARP and clocks <= self.launch_clocks:
            widths = sorted(self.shapes.shared_rows, key=lambda width: (-work.columns % width, -width))
            for width in widths[:2]:
                yield KernelPlan("shared_rows", instance("shared_rows", self.dtype, width, self.variant), width, 1)

    def band(self) -> Iterator[tuple[float, KernelPlan]]:
        work, steps = self.work, self.shapes.band_steps
        alike = work.spread == 1 and work.width == 2 * work.radius + 1
        below = -work.radius % CHUNK if alike else CHUNK - 1  # a band's first diagonal is a multiple
        for width in self.shapes.band:
            group, shuffles = -(-(below + work.width) // width), width % (2 * CHUNK) == 0
            if group > (32 if shuffles else 1) or not (self.fitted or shuffles or width < 16):
                continue
            walls = ANY_WALLS
            if alike and self.fitted:
                beside = (below - 1, below + work.width)
                walls = sum({1 << diagonal % width for diagonal in beside if 0 <= diagonal < group * width})
            kernel = instance("band", self.dtype, width, steps, self.multichannel, walls, self.variant)
            step = width * (self.cell + 1 / steps + 0.5 * (walls == ANY_WALLS)) + 4 + 4 * shuffles
            clocks = ((work.rows + work.columns) / 2 + steps) * step + 6 * width + 150
            yield self.clocks(clocks, self.warps(group)), KernelPlan("band", kernel, width, group)

    def relay(self) -> Iterator[tuple[float, KernelPlan]]:
        work, width = self.work, self.shapes.relay
        kernel = instance("relay", self.dtype, width, self.multichannel, work.banded, self.variant)
        for height in (128, 256, 512, 1024, 2048):
            strips, launches = relay_schedule(work, width, height)
            busy = min(strips, 1 + min(work.rows, work.width) // (height + 32 * ROWS))
            launch = self.clocks(height / ROWS * self.strip_step(width), work.pairs * busy)
            yield (
                launches * max(launch + LAUNCH_CLOCKS / 4, LAUNCH_CLOCKS),
                KernelPlan("relay", kernel, width, 32, height),
            )
            if 2 * launch > self.launch_clocks:
                return


def relay_schedule(work: WorkShape, width: int, height: int) -> tuple[int, int]:
    """The strips of a pair, and the launches until the last one ends."""
    strips = -(-work.columns // (32 * width))
    return strips, -(-(work.rows + CHUNK + strips * (height + 32 * ROWS) - height) // height)
