"""What the backends work on: batches of series, and sets of pairs between two batches."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from gpudtw.arrays import Array, namespace
from gpudtw.extremes import least_and_most


@dataclass(slots=True)
class Batch:
    """Series as stretches of one (steps, channels) array. Only `values` may be on a GPU."""

    values: Array
    starts: np.ndarray
    lengths: np.ndarray
    radii: np.ndarray
    packed: Any = field(default=None, init=False)  # a backend's own layout, kept for repeated use

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    def is_stack(self, steps: int) -> bool:
        """Whether the series start every `steps` steps, in order, and fill the values."""
        stacked = np.arange(0, len(self.values), steps)
        return len(self.values) == len(self) * steps and not np.count_nonzero(self.starts != stacked)

    def part(self, span: slice) -> "Batch":
        if span.stop - span.start == len(self):
            return self
        return Batch(self.values, self.starts[span], self.lengths[span], self.radii[span])

    def by_path(self, independent: bool) -> list["Batch"]:
        """One batch for each warping path of a pair."""
        return [self.channel(index) for index in range(self.channels)] if independent else [self]

    def select(self, indices: slice | np.ndarray) -> "Batch":
        """Some of the series, over the same values."""
        return Batch(self.values, self.starts[indices], self.lengths[indices], self.radii[indices])

    def channel(self, index: int) -> "Batch":
        values = self.values[:, index : index + 1]
        return replace(self, values=namespace(values).ascontiguousarray(values))


class Layout(IntEnum):
    """Which pairs to compute. kernels/pairs.cuh has the same numbers."""

    RECTANGLE = 0  # every x with every y
    TRIANGLE = 1  # x is y: each pair once, giving a symmetric matrix
    MATCHED = 2  # x[i] with y[i]

    def count(self, x_count: int, y_count: int) -> int:
        if self is Layout.TRIANGLE:
            return x_count * (x_count - 1) // 2
        return x_count if self is Layout.MATCHED else x_count * y_count


class Tables(NamedTuple):
    """Upper bounds on the DTW tables of a set of pairs, from which work is planned."""

    pairs: int
    rows: int
    columns: int
    radius: int
    width: int  # diagonals in the widest band
    banded: bool
    spread: float  # the largest ratio between two lengths on one side

    @staticmethod
    def of(layout: Layout, x_lengths: np.ndarray, y_lengths: np.ndarray, radius: int) -> "Tables":
        (x_least, rows), (y_least, columns) = least_and_most(x_lengths), least_and_most(y_lengths)
        if layout is Layout.MATCHED and (x_least < rows or y_least < columns):
            difference = int(np.abs(x_lengths - y_lengths).max())
        else:
            difference = max(rows - y_least, columns - x_least)
        return Tables(
            layout.count(len(x_lengths), len(y_lengths)),
            rows,
            columns,
            radius,
            2 * radius + 1 + difference,
            radius < max(rows, columns),
            max(rows / x_least, columns / y_least),
        )

    @staticmethod
    def between(layout: Layout, x: Batch, y: Batch) -> "Tables":
        return Tables.of(layout, x.lengths, y.lengths, max(least_and_most(x.radii)[1], least_and_most(y.radii)[1]))

    @staticmethod
    def owned(x: Batch, owners: np.ndarray, y: Batch) -> "Tables":
        """Of the pairs x[owners[p]], y[p]."""
        return Tables.between(Layout.MATCHED, x.select(owners), y)

    @property
    def cells(self) -> int:
        """In one table."""
        return min(self.rows * self.columns, min(self.rows, self.columns) * self.width)
