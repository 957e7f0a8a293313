"""Picks pairs out of a matrix of bounds or distances. A pair is its int32 (row, column) in the matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpudtw._core.arrays import Array
from gpudtw._core.batch import Pairing
from gpudtw._core.selection import distinct, kept


@dataclass(frozen=True)
class Grid:
    xp: Any
    pairing: Pairing
    rows: Array  # the caller's index of each row
    columns: Array
    skip_self: bool  # whether a row's own series may be among the columns of a rectangle, and must be passed over
    top: int  # the place of its first row on the plan's side
    left: int

    def part(self, pairing: Pairing, rows: slice, columns: slice) -> "Grid":
        corner = self.top + rows.start, self.left + columns.start
        return Grid(self.xp, pairing, self.rows[rows], self.columns[columns], self.skip_self, *corner)

    def pairs(self, positions: Array) -> Array:
        pairs = self.xp.empty((len(positions), 2), np.int32)
        pairs[:, 0] = down = positions // len(self.columns)
        pairs[:, 1] = positions - down * len(self.columns)
        return pairs

    def members(self, pairs: Array) -> tuple[Array, Array]:
        return self.rows[pairs[:, 0]], self.columns[pairs[:, 1]]

    def places(self, pairs: Array) -> Array:
        places = pairs.copy()
        places[:, 0] += self.top
        places[:, 1] += self.left
        return places

    def where(self, mask: Array) -> Array:
        """The flat positions where the mask holds, of pairs that belong to the search. The mask is changed."""
        if self.pairing is Pairing.TRIANGLE:
            steps = self.xp.arange(len(self.rows), dtype=np.int32)
            mask &= steps[:, None] < steps
        elif self.skip_self:
            mask &= self.rows[:, None] != self.columns
        return self.xp.flatnonzero(mask)

    def lowest(self, matrix: Array, per_row: int, per_column: int) -> Array:
        """The flat position of the lowest entry in each of so many stretches of every row and column.

        That is cheap, and nearly the best.
        """
        xp, (height, width), found = self.xp, matrix.shape, [self.xp.empty(0, np.int64)]
        if self.pairing is Pairing.TRIANGLE:
            matrix.reshape(-1)[:: width + 1], per_column = np.inf, 0
        if groups := min(per_row, width):
            size = width // groups
            lowest = matrix[:, : groups * size].reshape(height, groups, size).argmin(axis=2)
            found.append((lowest + xp.arange(groups) * size + xp.arange(height)[:, None] * width).reshape(-1))
        if groups := min(per_column, height):
            size = height // groups
            lowest = matrix[: groups * size].reshape(groups, size, width).argmin(axis=1)
            found.append(((lowest + xp.arange(groups)[:, None] * size) * width + xp.arange(width)).reshape(-1))
        positions = xp.concatenate(found)
        down, across = positions // width, positions % width
        if self.pairing is Pairing.TRIANGLE:
            positions = xp.minimum(down, across) * width + xp.maximum(down, across)
        if self.skip_self or self.pairing is Pairing.TRIANGLE:
            (positions,) = kept(xp, self.rows[down] != self.columns[across], positions)
        return distinct(xp, positions)
