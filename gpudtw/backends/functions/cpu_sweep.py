"""Sweeps on the CPU, with point costs from a function or from a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from gpudtw.backends.cpu.costs import fields_of, frozen
from gpudtw.backends.functions.compiling import compiled, least_accepted
from gpudtw.backends.functions.cpu_kernels import sweep_pairs
from gpudtw.backends.functions.sweeping import Log
from gpudtw.batch import Batch, Layout, Tables
from gpudtw.cost import Cost
from gpudtw.window import Window

CELLS_BETWEEN_TICKS = 1 << 23
NO_MOVES = np.empty((0, 0, 0), np.uint8)


@dataclass
class CpuSweep:
    x: Batch
    y: Batch
    tables: Tables
    penalty: np.floating
    source: tuple[int, np.ndarray, np.floating]
    refuse: Callable[[int, int], NoReturn]  # takes the places of two points whose cost was bad
    most_cells: float
    side: int = 1
    xp: Any = np

    def __call__(self, pairs: np.ndarray, waves: range, states: np.ndarray, costs: np.ndarray, log: Log) -> None:
        kept = NO_MOVES if log.moves is None else log.moves, log.first, states[:0] if log.table is None else log.table
        sides, span = (fields_of(self.x), fields_of(self.y)), (waves.start, waves.stop)
        row, column = sweep_pairs(self.source, *sides, pairs, span, self.penalty, states, costs, kept)
        if row >= 0:
            self.refuse(row, column)


def function_sweep(cost: Cost, x: Batch, y: Batch, tables: Tables) -> CpuSweep:
    dtype = x.values.dtype
    function = compiled(cost.point, dtype, x.channels)

    def refuse(row: int, column: int) -> NoReturn:
        function.refuse(x.values[row], y.values[column])

    source = function.loop.address, frozen(np.empty((0, 0), dtype)), least_accepted(dtype)
    return CpuSweep(x, y, tables, cost.penalty_in(dtype), source, refuse, CELLS_BETWEEN_TICKS * 2 / (x.channels + 1))


def matrix_sweep(matrix: np.ndarray, dtype: np.dtype, window: Window, cost: Cost) -> CpuSweep:
    """Of one pair, whose series have no channels. Costs are summed in `dtype`."""
    (n, m), radius, nothing = matrix.shape, window.radius(max(matrix.shape)), np.empty((0, 0), dtype)
    x, y = (Batch(nothing, *np.array([[0], [length], [radius]], np.int64)) for length in (n, m))
    tables = Tables.between(Layout.MATCHED, x, y)

    def refuse(row: int, column: int) -> NoReturn:
        raise ValueError(f"costs[{row}, {column}] is {matrix[row, column]}, but a point cost must be 0 or more.")

    source = 0, frozen(matrix), dtype.type(0)
    return CpuSweep(x, y, tables, cost.penalty_in(dtype), source, refuse, 8 * CELLS_BETWEEN_TICKS)
