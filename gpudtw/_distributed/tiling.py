"""The grid of tasks over a matrix of pairs. It follows from the input and the options alone.

Devices, threads and workers have no say, so a store that one machine began suits any other.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpudtw import _backends
from gpudtw._core.batch import Pairing
from gpudtw._distributed.blocks import SHARD_BYTES, Block, Blocks
from gpudtw._distributed.tasks import Shard
from gpudtw._engine.tiles import VECTOR, pairing_of
from gpudtw._inputs.collection import Collection
from gpudtw.measures.cost import SQUARED, Cost
from gpudtw.measures.window import Window

MIN_CELLS = 1 << 34  # a smaller task does not repay its round trip
MAX_CELLS = 1 << 38  # seconds on a core, which is all that an interruption loses
TILES = 512  # in a job between those limits: enough for workers to finish close together
PAIR_OVERHEAD = 200  # in cells
FUNCTION_CELL, STEPPED_CELL = 50, 8  # a cell under a cost function, and under a step pattern, in cells


@dataclass(frozen=True)
class Pairs:
    """Every x with every y."""

    x: Collection
    y: Collection
    window: Window
    rotations: bool
    cost: Cost = SQUARED

    @property
    def pairing(self) -> Pairing:
        return pairing_of(self.x, self.y, self.cost, self.rotations)

    @property
    def symmetric(self) -> bool:
        return self.pairing is Pairing.TRIANGLE

    def job(self, count: int | None = None) -> _backends.Job:
        """The size of all the pairs, or of so many."""
        count = self.pairing.count(len(self.x), len(self.y)) if count is None else count
        shifts = math.ceil(self.x.lengths.mean()) if self.rotations else 1
        return _backends.Job.of(self.x, self.y, count, self.window, shifts)

    def pairs_per_task(self, max_pairs: int, measured: float = 1) -> int:
        """How many pairs a task should take, if pruning leaves this share of their cells."""
        traits = self.cost.traits
        cells = (measured if traits.paddable else STEPPED_CELL if traits.scalable else FUNCTION_CELL) * (
            self.job(1).cells * (self.x.channels + 1) / 2 + PAIR_OVERHEAD
        )
        wanted = max(len(self.x) * len(self.y) / TILES, MIN_CELLS / cells)
        return max(1, int(min(wanted, MAX_CELLS / cells, max_pairs)))

    def tile_shape(self, pairs: int) -> tuple[int, int]:
        """The rows and columns of a tile of so many pairs. It is square, unless one side is too short for that."""
        most_rows, most_columns = _most_series(self.x), _most_series(self.y)
        if self.x is self.y:
            return (even_cut(len(self.x), min(most_rows, math.isqrt(pairs))),) * 2
        height = even_cut(len(self.x), min(most_rows, max(math.isqrt(pairs), pairs // most_columns)))
        return height, even_cut(len(self.y), min(most_columns, max(1, pairs // height)))


def even_cut(count: int, most: int) -> int:
    """A block size that fills whole vectors and leaves no sliver, since a store pads its last blocks."""
    unit = VECTOR if most >= 4 * VECTOR else 1
    if most >= count:
        return count
    blocks = -(-count // (most // unit * unit))
    return -(-count // (blocks * unit)) * unit


def _most_series(side: Collection) -> int:
    series_bytes = float(side.lengths.mean()) * side.channels * side.dtype.itemsize
    return max(1, min(len(side), int(SHARD_BYTES / series_bytes)))


class Tiling:
    def __init__(self, pairs: Pairs, tile_shape: tuple[int, int]) -> None:
        self.symmetric = pairs.symmetric
        self.rows = Blocks(pairs.x, tile_shape[0])
        self.columns = self.rows if pairs.x is pairs.y else Blocks(pairs.y, tile_shape[1])

    def missing(self, done: np.ndarray) -> np.ndarray:
        """Which tiles to compute. One task makes both a tile and its mirror image."""
        return np.triu(~(done & done.T)) if self.symmetric else ~done

    def ordered(self, wanted: np.ndarray) -> Iterator[tuple[int, int]]:
        """A pair of shards at a time, so that few are in use at once.

        Diagonal by diagonal, so that tasks in flight have different rows, and later ones inherit their cutoffs.
        """
        down, across = self.rows.blocks_per_shard, self.columns.blocks_per_shard
        for top, left in _by_diagonal(-(-len(self.rows) // down), -(-len(self.columns) // across)):
            part = wanted[top * down : (top + 1) * down, left * across : (left + 1) * across]
            for row, column in _by_diagonal(*part.shape):
                if part[row, column]:
                    yield top * down + row, left * across + column

    def blocks(self, row: int, column: int) -> tuple[Block, Block | None]:
        """None for columns that are the rows themselves."""
        return self.rows.block(row), None if self.rows is self.columns and row == column else self.columns.block(column)

    def shards(self, row: int, column: int) -> tuple[Shard, Shard]:
        return self.rows.shard(row), self.columns.shard(column)


def _by_diagonal(height: int, width: int) -> Iterator[tuple[int, int]]:
    return ((row, (row + shift) % width) for shift in range(width) for row in range(height))
