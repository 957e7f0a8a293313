"""Costs, paths and last rows from the stepped sweep, on either device and in bounded memory."""

from typing import Any, NamedTuple

import numpy as np

from gpudtw._backends import checkpoints
from gpudtw._backends.cpu.arguments import fields_of
from gpudtw._backends.protocol import Paths, ProgressCallback
from gpudtw._backends.stepped import cpu_kernels
from gpudtw._backends.stepped.cpu_kernels import RING_MARGIN
from gpudtw._backends.stepped.rule import rule_of, ways_back
from gpudtw._core.arrays import Array, to_host
from gpudtw._core.batch import Batch
from gpudtw.measures.cost import Cost

MAX_MOVE_BYTES = 1 << 28


class State(NamedTuple):
    """What carries some pairs from one run of columns to the next."""

    rings: Array  # (pairs, rows and margins, tables)
    costs: Array  # the least so far at which a path may end
    ends: Array  # its column


class Kept(NamedTuple):
    """What else a sweep leaves behind. An empty array keeps nothing."""

    moves: Array  # uint8 (pairs, strips, times, lanes): the way into each cell
    cells: Array  # the only pair's table
    last_rows: Array  # (pairs, columns, 2): each cell's cost, and where in y's values its path starts
    first_origin: int = 0  # is added to those


class Sweep:
    """The tables of some pairs of x and y. A subclass runs the kernel."""

    xp: Any = np
    lanes: int
    state_bytes: int  # of the pairs of one launch
    launch_cells: float  # of all its pairs, in cells of one channel
    pair_cells: float  # of each

    def __init__(self, cost: Cost, x: Batch, y: Batch) -> None:
        self.cost, self.x, self.y, self.dtype = cost, x, y, x.values.dtype
        self.rule, self.rows, self.columns = rule_of(cost, self.dtype), int(x.lengths.max()), int(y.lengths.max())
        self.job = fields_of(self._shapes(x)), fields_of(self._shapes(y))
        self.height = self.height_of(np.array([[x.lengths.argmax(), y.lengths.argmax()]], np.int32))
        empty = self.xp.empty
        self.nothing = Kept(empty((0, 0, 0, 0), np.uint8), empty((0, 0), self.dtype), empty((0, 0, 0), self.dtype))

    @staticmethod
    def _shapes(batch: Batch) -> Batch:
        return Batch(np.empty((0, 0)), batch.starts, batch.lengths, batch.radii)

    def launch(self, pairs: Array, columns: range, state: State, kept: Kept) -> None:
        raise NotImplementedError

    def height_of(self, pairs: np.ndarray) -> int:
        return cpu_kernels.strip_height(*self.job, pairs, tuple(self.rule), self.lanes)

    def new_state(self, count: int, tracks_origins: bool = False) -> State:
        shape = count, self.rows + 2 * RING_MARGIN, self.rule.tables * (1 + tracks_origins)
        return State(self.xp.empty(shape, self.dtype), self.xp.empty(count, self.dtype), self.xp.empty(count, np.int64))

    @property
    def column_cells(self) -> int:
        return self.height * (self.x.channels + 8)

    def pairs_at_once(self) -> int:
        room = self.state_bytes // ((self.rows + 2 * RING_MARGIN) * self.rule.tables * self.dtype.itemsize)
        return max(1, int(min(room, self.launch_cells // (self.column_cells * self.columns))))

    def columns_at_once(self, pairs: int) -> int:
        cells = min(self.pair_cells, self.launch_cells / pairs)
        return self.lanes * max(1, int(cells // (self.column_cells * self.lanes)))

    def advance(self, pairs: Array, columns: range, state: State, kept: Kept, on_progress: ProgressCallback) -> None:
        """`columns` starts with a strip. Progress is in pairs."""
        for first in range(0, len(columns), stride := self.columns_at_once(len(pairs))):
            self.launch(pairs, run := columns[first : first + stride], state, kept)
            on_progress(len(pairs) * len(run) / self.columns)

    def costs(self, pairs: Array, on_progress: ProgressCallback, kept: Kept | None = None) -> Array:
        result, share = self.xp.empty(len(pairs), self.dtype), min(len(pairs), self.pairs_at_once())
        state = self.new_state(share)
        for first in range(0, len(pairs), max(1, share)):
            part = pairs[first : first + share]
            self.advance(part, range(self.columns), state, kept or self.nothing, on_progress)
            result[first : first + share] = state.costs[: len(part)]
        return result


class SteppedAligner:
    def __init__(self, sweep: Sweep, owners: np.ndarray) -> None:
        self.sweep, self.pairs = sweep, np.column_stack((owners, np.arange(len(owners)))).astype(np.int32)

    def paths(self, on_progress: ProgressCallback) -> Paths:
        sweep, count, height = self.sweep, len(self.pairs), self.sweep.height_of(self.pairs)
        paths = Paths(np.empty(count, sweep.dtype), np.full((count, sweep.rows, 2), -1, np.int32))
        strips = range(0, sweep.columns, sweep.lanes)
        fitting = checkpoints.strips_that_fit(height * sweep.lanes, MAX_MOVE_BYTES)
        panel = min(len(strips), fitting, sweep.columns_at_once(1) // sweep.lanes)
        share = max(1, min(count, sweep.pairs_at_once(), fitting // panel))
        moves = sweep.xp.empty((share, panel, height, sweep.lanes), np.uint8)
        for first in range(0, count, share):
            part = slice(first, first + share)
            paths.costs[part] = self._trace(self.pairs[part], strips, moves, paths.crossings[part], on_progress)
            on_progress(len(self.pairs[part]))
        return paths

    def matched_sums(self, weights: Array, on_progress: ProgressCallback) -> tuple[Array, Array]:
        raise ValueError("Means need the plain steps of DTW.")

    def fill_table(self, table: Array, on_progress: ProgressCallback) -> None:
        table.fill(np.inf)
        self.sweep.costs(self.sweep.xp.asarray(self.pairs), on_progress, self.sweep.nothing._replace(cells=table))

    def _trace(
        self, pairs: np.ndarray, strips: range, moves: Array, spans: np.ndarray, on_progress: ProgressCallback
    ) -> np.ndarray:
        sweep, ways, cursors = self.sweep, ways_back(self.sweep.cost), np.empty((len(pairs), 2), np.int64)
        listed, state = sweep.xp.asarray(pairs), sweep.new_state(len(pairs))
        totals = np.empty(len(pairs), sweep.dtype)

        def advance(part: range, rings: Array) -> None:
            own = state._replace(rings=rings)
            sweep.advance(listed, range(part.start, part.stop), own, sweep.nothing, lambda _: on_progress(0))

        def trace(part: range, rings: Array) -> None:
            is_last = part[-1] == strips[-1]
            if is_last or cursors[:, 1].max() >= part.start:
                sweep.launch(
                    listed,
                    range(part.start, part.stop),
                    state._replace(rings=rings),
                    sweep.nothing._replace(moves=moves),
                )
                if is_last:  # The columns to its left have all been swept by now.
                    totals[:], cursors[:, 0], cursors[:, 1] = (
                        to_host(state.costs),
                        sweep.x.lengths[pairs[:, 0]] - 1,
                        to_host(state.ends),
                    )
                cpu_kernels.trace(
                    *sweep.job, pairs, tuple(sweep.rule), ways, part.start, to_host(moves), cursors, spans
                )
                on_progress(0)

        checkpoints.trace_back(strips, state.rings, moves.shape[1], MAX_MOVE_BYTES, advance, trace)
        return totals
