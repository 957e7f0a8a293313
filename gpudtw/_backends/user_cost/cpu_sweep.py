"""Sweeps on the CPU, with point costs from a function or from a matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from gpudtw._backends.cpu.arguments import fields_of, frozen
from gpudtw._backends.protocol import WorkShape
from gpudtw._backends.user_cost.compiling import compiled, least_accepted
from gpudtw._backends.user_cost.cpu_kernels import sweep_pairs
from gpudtw._backends.user_cost.sweeping import MoveRecorder
from gpudtw._core.batch import Batch, Pairing
from gpudtw.measures.cost import Cost
from gpudtw.measures.window import Window

CELLS_BETWEEN_REPORTS = 1 << 23
NO_MOVES = np.empty((0, 0, 0), np.uint8)


@dataclass
class CpuSweep:
    x: Batch
    y: Batch
    work: WorkShape
    penalty: np.floating
    source: tuple[int, np.ndarray, np.floating]
    refuse: Callable[[int, int], NoReturn]  # takes the places of two points whose cost was bad
    max_cells: float
    side: int = 1
    xp: Any = np

    def __call__(
        self, pairs: np.ndarray, waves: range, states: np.ndarray, costs: np.ndarray, move_recorder: MoveRecorder
    ) -> None:
        kept = (
            NO_MOVES if move_recorder.moves is None else move_recorder.moves,
            move_recorder.first,
            states[:0] if move_recorder.table is None else move_recorder.table,
        )
        sides, span = (fields_of(self.x), fields_of(self.y)), (waves.start, waves.stop)
        row, column = sweep_pairs(self.source, *sides, pairs, span, self.penalty, states, costs, kept)
        if row >= 0:
            self.refuse(row, column)


def function_sweep(cost: Cost, x: Batch, y: Batch, work: WorkShape) -> CpuSweep:
    dtype = x.values.dtype
    function = compiled(cost.point, dtype, x.channels)

    def refuse(row: int, column: int) -> NoReturn:
        function.refuse(x.values[row], y.values[column])

    source = function.loop.address, frozen(np.empty((0, 0), dtype)), least_accepted(dtype)
    return CpuSweep(x, y, work, cost.parameter_in(dtype), source, refuse, CELLS_BETWEEN_REPORTS * 2 / (x.channels + 1))


def matrix_sweep(matrix: np.ndarray, dtype: np.dtype, window: Window, cost: Cost) -> CpuSweep:
    """The sweep of one table of point costs, which it sums in `dtype`."""
    (n, m), radius, nothing = matrix.shape, window.radius(max(matrix.shape)), np.empty((0, 0), dtype)
    x, y = (Batch(nothing, *np.array([[0], [length], [radius]], np.int64)) for length in (n, m))
    work = WorkShape.between(Pairing.MATCHED, x, y)

    def refuse(row: int, column: int) -> NoReturn:
        raise ValueError(f"costs[{row}, {column}] is {matrix[row, column]}, but a point cost must be 0 or more.")

    source = 0, frozen(matrix), dtype.type(0)
    return CpuSweep(x, y, work, cost.parameter_in(dtype), source, refuse, 8 * CELLS_BETWEEN_REPORTS)
