"""Costs and paths from a sweep of anti-diagonals, on either device and in bounded memory."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from gpudtw.arrays import Array, to_host
from gpudtw.backends import checkpoints
from gpudtw.backends.functions.cpu_kernels import trace_waves
from gpudtw.backends.protocol import Paths, Tick
from gpudtw.batch import Batch, Tables

MOST_STATE_BYTES = 1 << 26
MOST_MOVE_BYTES = 1 << 27


class Log(NamedTuple):
    """What a sweep leaves behind, besides costs."""

    moves: Array = None  # uint8 (pairs, anti-diagonals from `first`, cells from each one's first column)
    first: int = 0
    table: Array = None  # the only pair's accumulated costs


NO_LOG = Log()


class Sweep(Protocol):
    """Advances tables by waves. A wave is an anti-diagonal of square tiles, which on the CPU are single cells."""

    xp: Any
    x: Batch
    y: Batch
    tables: Tables
    side: int  # of a tile
    most_cells: float  # between two ticks

    def __call__(self, pairs: Array, waves: range, states: Array, costs: Array, log: Log) -> None:
        """`states` carries each pair to the next call. Its cost is written in its last wave."""


def costs(sweep: Sweep, pairs: Array, tick: Tick, log: Log = NO_LOG) -> Array:
    result, share = sweep.xp.empty(len(pairs), sweep.x.values.dtype), _pairs_at_once(sweep)
    for first in range(0, len(pairs), share):
        part = slice(first, first + share)
        _advance(sweep, pairs[part], _waves(sweep), _states(sweep, len(pairs[part])), result[part], log, tick)
    return result


class SweptAligner:
    def __init__(self, sweep: Sweep, owners: np.ndarray) -> None:
        self.sweep, self.pairs = sweep, np.empty((len(owners), 2), np.int32)
        self.pairs[:, 0], self.pairs[:, 1] = owners, np.arange(len(owners))

    def paths(self, tick: Tick) -> Paths:
        sweep, count, breadth = self.sweep, len(self.pairs), _breadth(self.sweep.tables)
        paths = Paths(np.empty(count, sweep.x.values.dtype), np.zeros((count, sweep.tables.rows + 1), np.int32))
        panel = min(len(_waves(sweep)), checkpoints.strips_that_fit(sweep.side * breadth, MOST_MOVE_BYTES))
        height = min((panel + 1) * sweep.side, sweep.tables.rows + sweep.tables.columns) - 1
        share = min(count, _pairs_at_once(sweep), max(1, MOST_MOVE_BYTES // (height * breadth)))
        moves = sweep.xp.empty((share, height, breadth), np.uint8)
        for first in range(0, count, share):
            part = slice(first, first + share)
            paths.costs[part] = self._trace(self.pairs[part], panel, moves, paths.crossings[part], tick)
            tick(len(self.pairs[part]))
        return paths

    def matched_sums(self, weights: Array, tick: Tick) -> tuple[Array, Array]:
        raise ValueError("Means minimise only the squared cost.")

    def fill_table(self, table: Array, tick: Tick) -> None:
        costs(self.sweep, self.sweep.xp.asarray(self.pairs), tick, Log(table=table))

    def _trace(self, pairs: np.ndarray, panel: int, moves: Array, crossings: np.ndarray, tick: Tick) -> np.ndarray:
        sweep, x, y = self.sweep, self.sweep.x, self.sweep.y
        listed, totals = sweep.xp.asarray(pairs), sweep.xp.full(len(pairs), np.inf, x.values.dtype)
        sides, cursors = (x.lengths, x.radii, y.lengths, y.radii), np.full((len(pairs), 2), -1)

        def advance(waves: range, states: Array, log: Log = NO_LOG) -> None:
            _advance(sweep, listed, waves, states, totals, log, lambda _: tick(0))

        def trace(waves: range, states: Array) -> None:
            advance(waves, states, Log(moves, waves.start * sweep.side))
            trace_waves(*sides, pairs, to_host(totals), to_host(moves), sweep.side, waves.start, cursors, crossings)

        checkpoints.trace_back(_waves(sweep), _states(sweep, len(pairs)), panel, MOST_MOVE_BYTES, advance, trace)
        return to_host(totals)


def _advance(sweep: Sweep, pairs: Array, waves: range, states: Array, costs: Array, log: Log, tick: Tick) -> None:
    stride = len(waves)
    if len(pairs) * sweep.tables.cells > sweep.most_cells:
        stride = max(1, int(sweep.most_cells // (len(pairs) * sweep.side * _breadth(sweep.tables))))
    for first in range(0, len(waves), stride):
        run = waves[first : first + stride]
        sweep(pairs, run, states, costs, log)
        tick(len(pairs) * len(run) / len(waves))


def _waves(sweep: Sweep) -> range:
    return range((sweep.tables.rows - 1) // sweep.side + (sweep.tables.columns - 1) // sweep.side + 1)


def _breadth(tables: Tables) -> int:
    """The most cells on an anti-diagonal."""
    return min(tables.rows, tables.columns, (tables.width + 1) // 2)


def _state_size(tables: Tables) -> int:
    return min(tables.width, tables.rows + tables.columns) + 4


def _states(sweep: Sweep, count: int) -> Array:
    return sweep.xp.empty((count, _state_size(sweep.tables)), sweep.x.values.dtype)


def _pairs_at_once(sweep: Sweep) -> int:
    room = MOST_STATE_BYTES // (_state_size(sweep.tables) * sweep.x.values.dtype.itemsize)
    return max(1, int(min(room, sweep.most_cells // sweep.tables.cells)))
