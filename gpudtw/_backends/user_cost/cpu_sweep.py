"""Sweeps on the CPU, with point costs from a function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from gpudtw._backends.cpu.arguments import fields_of
from gpudtw._backends.protocol import WorkShape
from gpudtw._backends.user_cost.compiling import compiled, least_accepted
from gpudtw._backends.user_cost.cpu_kernels import sweep_pairs
from gpudtw._backends.user_cost.sweeping import MoveRecorder
from gpudtw._core.batch import Batch
from gpudtw.measures.cost import Cost

CELLS_BETWEEN_REPORTS = 1 << 23
NO_MOVES = np.empty((0, 0, 0), np.uint8)


@dataclass
class CpuSweep:
    x: Batch
    y: Batch
    work: WorkShape
    penalty: np.floating
    source: tuple[int, np.floating]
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

    source = function.loop.address, least_accepted(dtype)
    return CpuSweep(x, y, work, cost.parameter_in(dtype), source, refuse, CELLS_BETWEEN_REPORTS * 2 / (x.channels + 1))
