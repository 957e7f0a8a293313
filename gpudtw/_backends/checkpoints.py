"""Traces a path whose moves do not fit in memory, by computing parts of its table again.

A table is a row of strips, and a ring holds the column that one strip hands to the next.
"""

from collections.abc import Callable
from typing import TypeAlias

from gpudtw._core.arrays import Array

# Takes some strips and the ring to their left, which it overwrites with the one to their right.
Sweep: TypeAlias = Callable[[range, Array], None]
MIN_COPIES = 4


def strips_that_fit(strip_bytes: int, budget: int) -> int:
    return max(1, budget // strip_bytes)


def trace_back(strips: range, ring: Array, panel: int, budget: int, advance: Sweep, trace: Sweep) -> None:
    """Call `trace` on runs of at most `panel` strips, from the right.

    Copies of the ring take a quarter of `budget` bytes. If that is too few for one a panel, the parts
    between them are cut in the same way.
    """
    if len(strips) <= panel:
        trace(strips, ring)
        return
    panels = -(-len(strips) // panel)
    size = panel * -(-panels // max(MIN_COPIES, budget // 4 // ring.nbytes))
    parts, rings = [strips[first : first + size] for first in range(0, len(strips), size)], [ring]
    for part in parts[:-1]:
        rings.append(rings[-1].copy())
        advance(part, rings[-1])
    for part in reversed(parts):
        trace_back(part, rings.pop(), panel, budget, advance, trace)
