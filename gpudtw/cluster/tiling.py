"""The grid of tasks over a matrix of pairs. It follows from the input and the options alone.

Devices, threads and workers have no say, so a store that one machine began suits any other.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpudtw import backends
from gpudtw.batch import Layout, Tables
from gpudtw.cluster.blocks import SHARD_BYTES, Block, Blocks
from gpudtw.cluster.tasks import Shard
from gpudtw.cost import SQUARED, Cost
from gpudtw.series import Collection
from gpudtw.tiles import VECTOR
from gpudtw.window import Window

LEAST_CELLS = 1 << 34  # a smaller task does not repay its round trip
MOST_CELLS = 1 << 38  # seconds on a core, which is all that an interruption loses
TILES = 512  # in a job between those limits: enough for workers to finish close together
PAIR_OVERHEAD = 200  # in cells
FUNCTION_CELL = 50  # a cell under a cost function, in cells


@dataclass(frozen=True)
class Pairs:
    """Every x with every y."""

    x: Collection
    y: Collection
    window: Window
    rotations: bool
    cost: Cost = SQUARED

    @property
    def symmetric(self) -> bool:
        return self.x is self.y and self.cost.built_in and not self.rotations

    @property
    def cells(self) -> int:
        """Of a typical pair."""
        rows, columns = (np.array([math.ceil(side.lengths.mean())]) for side in (self.x, self.y))
        tables = Tables.of(Layout.RECTANGLE, rows, columns, self.window.radius(int(max(rows[0], columns[0]))))
        return tables.cells * (tables.rows if self.rotations else 1)

    def job(self) -> backends.Job:
        count = (Layout.TRIANGLE if self.symmetric else Layout.RECTANGLE).count(len(self.x), len(self.y))
        return backends.Job.between(float(count) * self.cells, count, self.x, self.y)

    def a_task(self, most_pairs: int, measured: float = 1) -> int:
        """How many pairs a task should take, if pruning leaves this share of their cells."""
        cells = (measured if self.cost.built_in else FUNCTION_CELL) * (
            self.cells * (self.x.channels + 1) / 2 + PAIR_OVERHEAD
        )
        wanted = max(len(self.x) * len(self.y) / TILES, LEAST_CELLS / cells)
        return max(1, int(min(wanted, MOST_CELLS / cells, most_pairs)))

    def tile_shape(self, pairs: int) -> tuple[int, int]:
        """Square, unless one side is too short for that."""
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
        down, across = self.rows.a_shard, self.columns.a_shard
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
