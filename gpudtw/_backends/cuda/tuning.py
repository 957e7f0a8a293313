"""Lets a card choose among plans. A long job times each on one of its first tiles, and keeps the fastest.

Every plan gives the same bits, so no work is repeated, and a slow plan costs only its one tile.
"""

import time
from collections.abc import Callable, Hashable
from functools import lru_cache

from gpudtw._backends.cuda.cards import Card
from gpudtw._backends.cuda.plans import KernelPlan

LONG_JOB_SECONDS = 3.0  # A shorter job would not repay compiling several plans.
TIMED_SECONDS = 2e-3  # The time of a shorter launch says little about its plan.


def launch_fastest(
    card: Card, kind: Hashable, plans: tuple[KernelPlan, ...], pairs: int, launch: Callable[[KernelPlan], None]
) -> None:
    """`kind` is equal for tiles that take about as long as each other."""
    with card.timing:  # While a plan is timed, no other thread may add a tile to the card's work.
        seconds = _seconds_per_pair(card, kind)
        if untried := [plan for plan in plans if plan not in seconds]:
            seconds[untried[0]] = _timed(card, untried[0], launch) / pairs
        else:
            launch(min(plans, key=seconds.__getitem__))


@lru_cache(maxsize=256)
def _seconds_per_pair(card: Card, kind: Hashable) -> dict[KernelPlan, float]:
    return {}


def _timed(card: Card, plan: KernelPlan, launch: Callable[[KernelPlan], None]) -> float:
    card.kernel(plan.kernel)
    card.cupy.cuda.Device(card.index).synchronize()
    start = time.perf_counter()
    launch(plan)
    card.cupy.cuda.get_current_stream().synchronize()
    return time.perf_counter() - start
