"""A cost's step pattern, ends and window, as the tables and numbers that the kernels take."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from gpudtw.measures.cost import Cost
from gpudtw.measures.regions import BAND
from gpudtw.measures.steps import Direction

STARTS_HERE = 7  # stands for the way into a path's first cell
NOWHERE = -1


class Rule(NamedTuple):
    """Table 0 holds the cost of the cheapest whole path to each cell. The others hold beginnings of ways."""

    moves: np.ndarray  # int32 rows of: the table that it reads, its direction, the table that it fills, the way it ends
    terms: np.ndarray  # its weight and its penalty
    tables: int
    open_begin: bool
    open_end: bool
    by_rows: int  # A cost is divided by n times this, plus the columns used times the next. By 1, if both are 0.
    by_columns: int
    window_kind: int
    window_parameter: float
    absolute: bool
    rooted: bool


@lru_cache(maxsize=64)
def rule_of(cost: Cost, dtype: np.dtype) -> Rule:
    measure: Any = cost.measure
    ways = measure.pattern.ways
    beginnings = list(dict.fromkeys(way[:length] for way in ways for length in range(len(way))))
    runs = sorted({*beginnings[1:], *ways}, key=lambda run: ways.index(run) if run in ways else NOWHERE)

    def number(run: Any, among: Any) -> int:
        return among.index(run) if run in among else NOWHERE

    moves = [(beginnings.index(run[:-1]), run[-1][0], number(run, beginnings), number(run, ways)) for run in runs]
    terms = [(run[-1][1], cost.parameter_in(dtype) * (run[-1][0] != Direction.DIAGONAL)) for run in runs]
    by_rows, by_columns = measure.pattern.divisor if measure.normalized else (0, 0)
    kind, parameter = (BAND, 0.0) if cost.region is None else (cost.region.kind, cost.region.parameter)
    return Rule(
        np.array(moves, np.int32),
        np.array(terms, dtype),
        len(beginnings),
        measure.open_begin,
        measure.open_end,
        by_rows,
        by_columns,
        kind,
        parameter,
        cost.absolute,
        cost.traits.roots_points,
    )


def ways_back(cost: Cost) -> np.ndarray:
    """For each way, its moves from the last to the first: how far each goes back in x and y, and whether it lands."""
    ways = cost.measure.pattern.ways  # type: ignore[attr-defined]
    table = np.zeros((len(ways), max(map(len, ways)), 3), np.int64)
    for number, way in enumerate(ways):
        table[number, : len(way)] = [(to != Direction.LEFT, to != Direction.UP, weight > 0) for to, weight in way[::-1]]
    return table
