"""Chooses how the moves of a set of tables are recorded, from a model of the clocks each way would take."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpudtw._backends.cuda.cards import Capacity
from gpudtw._backends.cuda.formulas import DEFINED
from gpudtw._backends.cuda.plans import LAUNCH_CLOCKS, LONE_WARP, ROWS, SCHEDULERS
from gpudtw._backends.protocol import WorkShape

MAX_MOVE_BYTES = 3 << 28
GROUPS = (1, 2, 4, 8, 16, 32)
HEIGHTS = (128, 256, 512, 1024, 2048)
CELL_CLOCKS = {4: 8.5, 8: 14.0}  # by the size of a sample
MASK_CLOCKS = {4: 3.0, 8: 18.0}
STEP_CLOCKS, STRIP_CLOCKS = 60, 400
SCATTER_CLOCKS = 240  # a step, where each lane loads and stores in a cache line of its own
LAG = 32 * ROWS  # rows from a strip's first lane to the next strip's


class PathPlan(NamedTuple):
    width: int  # columns a lane
    group: int  # lanes a pair
    height: int  # rows a launch in a relay, otherwise 0
    strips: int
    steps: int  # in a strip

    @property
    def strip_bytes(self) -> int:
        return self.steps * self.group * self.width * ROWS // 4

    @property
    def strip_columns(self) -> int:
        return self.width * self.group

    def pairs_at_once(self, pairs: int, budget: int) -> int:
        """Equal shares, so that no launch is left with a few."""
        launches = -(-pairs // max(1, budget // (self.strips * self.strip_bytes)))
        return -(-pairs // launches)


def lane_width(dtype: np.dtype, multichannel: bool, variant: int = 0) -> int:
    if variant & DEFINED:
        return 8 if dtype.itemsize == 4 else 4  # Features take registers too.
    return 8 if multichannel and dtype.itemsize == 8 else 16


def shaped(work: WorkShape, width: int, group: int, height: int) -> PathPlan:
    rows = min(work.rows, work.width + width * group) + ROWS - 1
    return PathPlan(width, group, height, -(-work.columns // (width * group)), -(-rows // ROWS) + group - 1)


@lru_cache(maxsize=1024)
def choose(work: WorkShape, dtype: np.dtype, channels: int, card: Capacity, budget: int, variant: int = 0) -> PathPlan:
    return min(candidates(work, dtype, channels, card, budget, variant))[1]


def candidates(
    work: WorkShape, dtype: np.dtype, channels: int, card: Capacity, budget: int, variant: int = 0
) -> Iterator[tuple[float, PathPlan]]:
    """Every plan that can do the job within `budget` bytes of moves, with the clocks it should take."""
    width, schedulers = lane_width(dtype, channels > 1, variant), SCHEDULERS * card.multiprocessors
    usual = CELL_CLOCKS[dtype.itemsize] + (channels > 1) * channels * dtype.itemsize
    cell = card.cell_clocks(dtype, usual, 2 * channels + 3)

    def step(plan: PathPlan) -> float:
        masked = min(1, 2 * (plan.strip_columns / ROWS + plan.group) / plan.steps) if work.banded else 0
        return ROWS * width * (cell + MASK_CLOCKS[dtype.itemsize] * masked) + STEP_CLOCKS + SCATTER_CLOCKS / plan.group

    def turns(warps: float) -> float:
        return max(-(-warps // schedulers), LONE_WARP)

    for plan in (shaped(work, width, group, 0) for group in GROUPS):
        if plan.strips * plan.strip_bytes <= budget:
            pairs = plan.pairs_at_once(work.pairs, budget)
            one_warp = plan.strips * (plan.steps * step(plan) + STRIP_CLOCKS)
            if (launch := one_warp * turns(pairs * plan.group / 32)) <= card.launch_clocks:
                yield launch / pairs, plan
    for plan in (shaped(work, width, 32, height) for height in HEIGHTS):
        pairs = plan.pairs_at_once(work.pairs, budget)
        busy = min(plan.strips, 1 + min(work.rows, work.width) // (plan.height + LAG))
        launch = plan.height / ROWS * step(plan) * turns(pairs * busy) + LAUNCH_CLOCKS / 4
        yield relay_launches(work.rows, plan.strips, plan.height) * max(launch, LAUNCH_CLOCKS) / pairs, plan
        if 2 * launch > card.launch_clocks:
            return


def relay_launches(rows: int, strips: int, height: int) -> int:
    return -(-(rows + (strips - 1) * (height + LAG) + LAG) // height)
