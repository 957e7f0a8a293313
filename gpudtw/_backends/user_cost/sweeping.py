"""Costs and paths from a sweep of anti-diagonals, on either device and in bounded memory."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from gpudtw._backends import checkpoints
from gpudtw._backends.protocol import Paths, ProgressCallback, WorkShape
from gpudtw._backends.user_cost.cpu_kernels import trace_waves
from gpudtw._core.arrays import Array, to_host
from gpudtw._core.batch import Batch

MAX_STATE_BYTES = 1 << 26
MAX_MOVE_BYTES = 1 << 27


class MoveRecorder(NamedTuple):
    """What a sweep leaves behind, besides costs."""

    moves: Array = None  # uint8 (pairs, anti-diagonals from `first`, cells from each one's first column)
    first: int = 0
    table: Array = None  # the only pair's accumulated costs


NO_RECORDER = MoveRecorder()


class Sweep(Protocol):
    """Advances tables by waves. A wave is an anti-diagonal of square tiles, which on the CPU are single cells."""

    xp: Any
    x: Batch
    y: Batch
    work: WorkShape
    side: int  # of a tile
    max_cells: float  # between two reports of progress

    def __call__(self, pairs: Array, waves: range, states: Array, costs: Array, move_recorder: MoveRecorder) -> None:
        """`states` carries each pair to the next call. Its cost is written in its last wave."""


def costs(
    sweep: Sweep, pairs: Array, on_progress: ProgressCallback, move_recorder: MoveRecorder = NO_RECORDER
) -> Array:
    result, share = sweep.xp.empty(len(pairs), sweep.x.values.dtype), _pairs_at_once(sweep)
    for first in range(0, len(pairs), share):
        part = slice(first, first + share)
        _advance(
            sweep,
            pairs[part],
            _waves(sweep),
            _states(sweep, len(pairs[part])),
            result[part],
            move_recorder,
            on_progress,
        )
    return result


class SweptAligner:
    def __init__(self, sweep: Sweep, owners: np.ndarray) -> None:
        self.sweep, self.pairs = sweep, np.empty((len(owners), 2), np.int32)
        self.pairs[:, 0], self.pairs[:, 1] = owners, np.arange(len(owners))

    def paths(self, on_progress: ProgressCallback) -> Paths:
        sweep, count, breadth = self.sweep, len(self.pairs), _breadth(self.sweep.work)
        paths = Paths(np.empty(count, sweep.x.values.dtype), np.zeros((count, sweep.work.rows + 1), np.int32))
        panel = min(len(_waves(sweep)), checkpoints.strips_that_fit(sweep.side * breadth, MAX_MOVE_BYTES))
        height = min((panel + 1) * sweep.side, sweep.work.rows + sweep.work.columns) - 1
        share = min(count, _pairs_at_once(sweep), max(1, MAX_MOVE_BYTES // (height * breadth)))
        moves = sweep.xp.empty((share, height, breadth), np.uint8)
        for first in range(0, count, share):
            part = slice(first, first + share)
            paths.costs[part] = self._trace(self.pairs[part], panel, moves, paths.crossings[part], on_progress)
            on_progress(len(self.pairs[part]))
        return paths

    def matched_sums(self, weights: Array, on_progress: ProgressCallback) -> tuple[Array, Array]:
        raise ValueError("Means minimise only the squared cost.")

    def fill_table(self, table: Array, on_progress: ProgressCallback) -> None:
        costs(self.sweep, self.sweep.xp.asarray(self.pairs), on_progress, MoveRecorder(table=table))

    def _trace(
        self, pairs: np.ndarray, panel: int, moves: Array, crossings: np.ndarray, on_progress: ProgressCallback
    ) -> np.ndarray:
        sweep, x, y = self.sweep, self.sweep.x, self.sweep.y
        listed, totals = sweep.xp.asarray(pairs), sweep.xp.full(len(pairs), np.inf, x.values.dtype)
        sides, cursors = (x.lengths, x.radii, y.lengths, y.radii), np.full((len(pairs), 2), -1)

        def advance(waves: range, states: Array, move_recorder: MoveRecorder = NO_RECORDER) -> None:
            _advance(sweep, listed, waves, states, totals, move_recorder, lambda _: on_progress(0))

        def trace(waves: range, states: Array) -> None:
            advance(waves, states, MoveRecorder(moves, waves.start * sweep.side))
            trace_waves(*sides, pairs, to_host(totals), to_host(moves), sweep.side, waves.start, cursors, crossings)

        checkpoints.trace_back(_waves(sweep), _states(sweep, len(pairs)), panel, MAX_MOVE_BYTES, advance, trace)
        return to_host(totals)


def _advance(
    sweep: Sweep,
    pairs: Array,
    waves: range,
    states: Array,
    costs: Array,
    move_recorder: MoveRecorder,
    on_progress: ProgressCallback,
) -> None:
    stride = len(waves)
    if len(pairs) * sweep.work.cells > sweep.max_cells:
        stride = max(1, int(sweep.max_cells // (len(pairs) * sweep.side * _breadth(sweep.work))))
    for first in range(0, len(waves), stride):
        run = waves[first : first + stride]
        sweep(pairs, run, states, costs, move_recorder)
        on_progress(len(pairs) * len(run) / len(waves))


def _waves(sweep: Sweep) -> range:
    return range((sweep.work.rows - 1) // sweep.side + (sweep.work.columns - 1) // sweep.side + 1)


def _breadth(work: WorkShape) -> int:
    """The most cells on an anti-diagonal."""
    return min(work.rows, work.columns, (work.width + 1) // 2)


def _state_size(work: WorkShape) -> int:
    return min(work.width, work.rows + work.columns) + 4


def _states(sweep: Sweep, count: int) -> Array:
    return sweep.xp.empty((count, _state_size(sweep.work)), sweep.x.values.dtype)


def _pairs_at_once(sweep: Sweep) -> int:
    room = MAX_STATE_BYTES // (_state_size(sweep.work) * sweep.x.values.dtype.itemsize)
    return max(1, int(min(room, sweep.max_cells // sweep.work.cells)))
