"""Sweeps on a GPU: numba.cuda compiles the kernel, and CuPy launches it on its own memory and stream."""

from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from gpudtw._backends.cuda.cards import Card
from gpudtw._backends.cuda.probe import require_known_cost, unusable
from gpudtw._backends.protocol import WorkShape
from gpudtw._backends.user_cost import sweeping
from gpudtw._backends.user_cost.compiling import COMPILING, compiled, first_cause, least_accepted, on_numbers
from gpudtw._backends.user_cost.sweeping import MoveRecorder
from gpudtw._core import gpu_library
from gpudtw._core.arrays import Array, is_out_of_memory
from gpudtw._core.batch import Batch, Pairing
from gpudtw.measures.cost import Cost
from gpudtw.measures.cost_function import CostFunction

BLOCK = 128  # threads
SPAN = 16  # the most cells of a thread between two barriers
MIN_GROUP = 2
TRACED_GROUP = 16  # the moves of a wave must fit in memory, however long the pair
THREADS_PER_MULTIPROCESSOR = 1024  # enough to keep it busy
SECONDS_BETWEEN_REPORTS = 0.1

ALLOWED_ON_GPU = (
    "There it may use arithmetic, if, loops, the math module and 64 KB of tables, but whole arrays only in plain "
    'arithmetic on a few channels. device="cpu" has no such limit.'
)


class CudaSweep:
    def __init__(self, card: Card, cost: Cost, x: Batch, y: Batch, work: WorkShape, rate: float, tracing: bool) -> None:
        self.xp, self.x, self.y, self.work, dtype = card.cupy, x, y, work, x.values.dtype
        self.function = compiled(cost.point, dtype, x.channels)
        self.kernel = _loaded(card, cost.point, dtype, x.channels)
        self.terms = cost.parameter_in(dtype), least_accepted(dtype)
        self.group = _group(work, min(BLOCK, TRACED_GROUP) if tracing else BLOCK, card.multiprocessors)
        self.side, self.max_cells = SPAN * self.group, rate * SECONDS_BETWEEN_REPORTS
        x_entries, y_entries = (self.xp.asarray(np.column_stack((b.starts, b.lengths, b.radii))) for b in (x, y))
        self.sides = x.values, x_entries.reshape(-1), y.values, y_entries.reshape(-1)

    def __call__(self, pairs: Array, waves: range, states: Array, costs: Array, move_recorder: MoveRecorder) -> None:
        xp, work, side, report = self.xp, self.work, self.side, self.xp.asarray(np.array([-1, 0], np.int64))
        if waves.start == 0:
            states.fill(np.inf)
        moves = xp.empty((1, 0, 0), np.uint8) if move_recorder.moves is None else move_recorder.moves
        table = costs[:0] if move_recorder.table is None else move_recorder.table
        job = *self.sides, pairs, np.int32(len(pairs)), *self.terms, states, np.int32(states.shape[1]), costs, report
        kept = moves, *map(np.int32, (*moves.shape[1:], move_recorder.first)), table, np.int64(table.size)
        tiles, steps = _tiles(work, side), min(side, work.rows) + min(side, work.columns) - 1
        blocks = -(-len(pairs) * tiles * self.group // BLOCK)
        for wave in waves:
            shape = map(np.int32, (wave, tiles, self.group.bit_length() - 1, steps))
            self.kernel((blocks,), (BLOCK,), (*job, *kept, *shape))
        fault, finished = report.get().tolist()
        if fault >= 0:
            self.function.refuse(self.x.values[fault >> 32].get(), self.y.values[fault & 0xFFFFFFFF].get())
        if finished != len(waves) * blocks * BLOCK:
            raise ValueError(f'The cost {self.function.name} raised an error on the GPU. device="cpu" will show it.')


def _tiles(work: WorkShape, side: int) -> int:
    """The most that one pair has in a wave."""
    diagonals = (work.width + 2 * side - 3) // side + 1  # of tiles that the band touches; a wave has every other one
    return min(-(-work.rows // side), -(-work.columns // side), (diagonals + 1) // 2)


def _group(work: WorkShape, most: int, multiprocessors: int) -> int:
    """The threads of a tile: enough for the table or the band, and more while the card has idle ones."""
    group = MIN_GROUP
    while group < most:
        idle = work.pairs * _tiles(work, SPAN * group) * group < multiprocessors * THREADS_PER_MULTIPROCESSOR
        if not idle and SPAN * group >= min(work.rows, work.columns, 2 * work.width):
            break
        group *= 2
    return group


def require_usable(card: Card, function: Any, dtype: np.dtype, channels: int) -> None:
    """A RuntimeError says how to mend numba-cuda, and a TypeError how to mend the function."""
    with COMPILING:
        if (error := _verdict(card)) is not None:
            raise RuntimeError(
                f"A cost function on a GPU needs numba-cuda, under a NumPy older than 2.5, and that failed: "
                f'{first_cause(error)}. {gpu_library.install_advice("functions")} Or pass device="cpu".'
            ) from error
        if isinstance(outcome := _assembled(card, function, dtype, channels), Exception):
            raise TypeError(
                f"Numba cannot compile the cost {function.name} for a GPU: {first_cause(outcome)}. {ALLOWED_ON_GPU}"
            ) from outcome


@cache
def _assembled(card: Card, function: CostFunction, dtype: np.dtype, channels: int) -> Any:
    """A cubin and a name, or the error, since failing to compile is slow too."""
    on_cpu = compiled(function, dtype, channels)

    def attempt(python: FunctionType) -> Any:
        try:
            from gpudtw._backends.user_cost import cuda_kernel

            kernel = cuda_kernel.build(python, dtype, channels, BLOCK, SPAN)
            return cuda_kernel.assemble(kernel, dtype, card.index, card.capability)
        except Exception as error:
            return error

    outcome = attempt(on_cpu.python)
    if isinstance(outcome, Exception) and (plain := on_numbers(on_cpu.one, dtype, channels)):
        return attempt(plain.py_func)  # numba.cuda lacks even np.sqrt
    return outcome


@cache
def _loaded(card: Card, function: CostFunction, dtype: np.dtype, channels: int) -> Any:
    """The kernel, loaded on this card, which must be current."""
    with COMPILING:
        if isinstance(outcome := _assembled(card, function, dtype, channels), Exception):
            raise outcome
        module = card.cupy.cuda.Module()
        module.load(outcome[0])
        return module.get_function(outcome[1])


def _squared_gap(a: np.ndarray, b: np.ndarray) -> float:
    return (a[0] - b[0]) ** 2


@cache
def _verdict(card: Card) -> Exception | None:
    """Why the kernel does not give a known cost, if it does not."""

    def launch(both: Batch) -> float:
        work = WorkShape.between(Pairing.TRIANGLE, both, both)
        sweep = CudaSweep(card, Cost(CostFunction.of(_squared_gap)), both, both, work, 1e9, tracing=False)
        return sweeping.costs(sweep, card.cupy.asarray(np.array([[0, 1]], np.int32)), lambda _: None).get()[0]

    try:
        require_known_cost(card, launch)
    except Exception as error:
        if is_out_of_memory(error):  # This may pass, so it is not remembered.
            raise unusable(f"cuda:{card.index}", error) from error
        return error
    return None
