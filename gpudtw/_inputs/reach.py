"""Refuses, before any work, series that a step pattern or a window leaves no path between."""

from typing import Any

import numpy as np

from gpudtw._core.jit import kernel
from gpudtw._inputs.collection import Collection
from gpudtw.measures.cost import Cost
from gpudtw.measures.regions import rows_of


def refuse_unjoinable(x: Collection, y: Collection, cost: Cost, matched: bool) -> None:
    """Of all pairs, those of the most unlike lengths decide."""
    if matched:
        rows = columns = np.arange(len(x))
    else:
        rows = np.array([x.lengths.argmin(), x.lengths.argmax()])
        columns = np.array([y.lengths.argmax(), y.lengths.argmin()])
    shapes = list(zip(x.lengths[rows].tolist(), y.lengths[columns].tolist(), strict=True))
    for n, m in dict.fromkeys(shapes):
        if rule := rule_against(n, m, cost):
            first = shapes.index((n, m))
            names = [
                side.name_of(own[first]) if len(side) > 1 else side.name for side, own in ((x, rows), (y, columns))
            ]
            raise ValueError(f"No path joins {names[0]} ({n} steps) and {names[1]} ({m} steps): {rule}.")


def rule_against(n: int, m: int, cost: Cost) -> str | None:
    measure: Any = cost.measure
    if not measure.pattern.can_join(n, m, measure.open_begin or measure.open_end):
        return f"step={measure.step!r} limits the slope"
    if cost.region is None or measure.open_begin or measure.open_end:
        return None
    # A path may pass over a column only by a move of weight 0.
    skips = any(weight == 0 for way in measure.pattern.ways for _, weight in way)
    is_whole = _is_connected(n, m, cost.region.kind, cost.region.parameter, skips)
    return None if is_whole else f"window={cost.region!r} is too narrow for them"


@kernel
def _is_connected(n: int, m: int, kind: int, parameter: float, skips: bool) -> bool:
    reached = -1
    for column in range(m):
        first, last = rows_of(column, n, m, kind, parameter)
        if first > reached + 1 or (first > last and not skips):
            return False
        reached = last
    return reached == n - 1
