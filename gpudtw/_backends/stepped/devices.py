"""The stepped sweep on each device, and from each source of point costs."""

from typing import Any

import numpy as np

from gpudtw._backends.cpu.arguments import fields_of, frozen, series_at
from gpudtw._backends.cpu.vectors import lane_count
from gpudtw._backends.cuda.cards import Card
from gpudtw._backends.cuda.source import instance
from gpudtw._backends.stepped import cpu_kernels, point_tables
from gpudtw._backends.stepped.cpu_moves import compiled_moves
from gpudtw._backends.stepped.sweeping import Kept, State, Sweep
from gpudtw._backends.user_cost.compiling import compiled, least_accepted
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch
from gpudtw.measures.cost import Cost

GPU_SLOWDOWN = 20  # against the tuned kernels, by its instructions
LAUNCH_SECONDS = 0.1
TABLE_CELLS = 1 << 21  # of a function's point costs, at a time


class CpuSweep(Sweep):
    state_bytes, launch_cells, pair_cells = 1 << 19, 2.0**32, 2.0**32

    def __init__(self, cost: Cost, x: Batch, y: Batch) -> None:
        self.lanes = lane_count(x.values.dtype)
        super().__init__(cost, x, y)

    def launch(self, pairs: Array, columns: range, state: State, kept: Kept, matrix: Any = None) -> None:
        sides = (fields_of(self.x), fields_of(self.y)) if matrix is None else self.job
        moves = tuple(map(tuple, np.column_stack((self.rule.moves, self.rule.terms[:, 0] > 0)).tolist()))
        pattern = compiled_moves(moves, self.rule.tables, state.rings.shape[2] > self.rule.tables)
        span = columns.start, min(columns.stop, self.columns)
        cpu_kernels.sweep(*sides, matrix, pairs, tuple(self.rule), pattern, span, tuple(state), tuple(kept))


class MatrixSweep(CpuSweep):
    """One table of the caller's own point costs, which it sums in `dtype`."""

    def __init__(self, cost: Cost, matrix: np.ndarray, dtype: np.dtype, radius: int) -> None:
        x, y = (
            Batch(np.empty((0, 0), dtype), *np.array([[0], [length], [radius]], np.int64)) for length in matrix.shape
        )
        super().__init__(cost, x, y)
        self.matrix = frozen(matrix)
        window = self.rule.window_kind, float(radius if cost.region is None else self.rule.window_parameter)
        row, column = point_tables.first_unusable(self.matrix, *window)
        if row >= 0:
            raise ValueError(
                f"costs[{row}, {column}] is {matrix[row, column]}, but a point cost must be a number or inf."
            )

    def launch(self, pairs: Array, columns: range, state: State, kept: Kept, matrix: Any = None) -> None:
        super().launch(pairs, columns, state, kept, (self.matrix, 0, 0))


class FunctionSweep(CpuSweep):
    """A cost function fills a matrix for a few strips of one pair at a time."""

    def columns_at_once(self, pairs: int) -> int:
        return self.lanes * max(1, int(min(TABLE_CELLS / self.height, TABLE_CELLS**0.5)) // self.lanes)

    def launch(self, pairs: Array, columns: range, state: State, kept: Kept, matrix: Any = None) -> None:
        function = compiled(self.cost.point, self.dtype, self.x.channels)
        for number, (row, column) in enumerate(pairs.tolist()):
            x, y = frozen(series_at(self.x, row)), frozen(series_at(self.y, column))
            radius = (
                max(self.x.radii[row], self.y.radii[column]) if self.cost.region is None else self.rule.window_parameter
            )
            job = x, y, columns.start, columns.stop, self.rule.window_kind, float(radius)
            table, top, fault = point_tables.of_function(function.loop.address, least_accepted(self.dtype), *job)
            if fault[0] >= 0:
                function.refuse(x[fault[0]], y[fault[1]])
            own = slice(number, number + 1)
            parts = kept._replace(moves=kept.moves[own], last_rows=kept.last_rows[own])
            own_state = State(*(array[own] for array in state))
            super().launch(pairs[own], columns, own_state, parts, (frozen(table), top, columns.start))


class CudaSweep(Sweep):
    """A warp takes a pair."""

    lanes = 32

    def __init__(self, card: Card, cost: Cost, x: Batch, y: Batch) -> None:
        self.card, self.xp, self.state_bytes = card, card.cupy, card.memory // 64
        self.launch_cells = LAUNCH_SECONDS * 9 * card.cell_rate(x.values.dtype, 1) / GPU_SLOWDOWN
        self.pair_cells = self.launch_cells / (16 * card.multiprocessors)  # A lone warp mostly waits.
        super().__init__(cost, x, y)
        x_entries, y_entries = (
            self.xp.asarray(np.column_stack((b.starts, b.lengths, b.radii)).ravel()) for b in (x, y)
        )
        moves, terms, *numbers = self.rule._replace(window_parameter=np.float64(self.rule.window_parameter))
        self.sides = x.values, x_entries, y.values, y_entries, x.channels
        self.rule_on_card = self.xp.asarray(moves), self.xp.asarray(terms), len(moves), *numbers

    def launch(self, pairs: Array, columns: range, state: State, kept: Kept) -> None:
        rings, costs, ends = state
        kernel = instance("stepped", self.dtype, rings.shape[2] > self.rule.tables)
        job = *self.sides, pairs, len(pairs), *self.rule_on_card, columns.start, columns.stop
        outputs = (
            kept.moves,
            *kept.moves.shape[1:3],
            kept.cells,
            len(kept.cells),
            kept.last_rows,
            kept.last_rows.shape[1],
        )
        self.card.launch(
            kernel, len(pairs), *job, rings, rings.shape[1], costs, ends, *outputs, np.int64(kept.first_origin)
        )
        if columns.stop < self.columns:
            self.xp.cuda.get_current_stream().synchronize()  # A long queue would outlast Ctrl-C.
