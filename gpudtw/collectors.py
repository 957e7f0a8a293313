"""What a pruned search keeps, and therefore how far a pair may be and still matter.

Their arrays live on the backend's device. Rows and columns are the caller's indices.
"""

import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

from gpudtw.arrays import Array

NOBODY = np.iinfo(np.int64).max


Mapping: TypeAlias = Callable[[Array], Array]


def _same(cutoffs: Array) -> Array:
    return cutoffs


class Collector(Protocol):
    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = _same) -> Array:
        """Distances above these are of no interest. The result broadcasts as the arguments do.

        `mapped` is an increasing function, applied while the arrays are still small.
        """

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        """How many pairs each row and each column of a tile needs before it has a finite cutoff.

        They are picked by their distances if `exact`, and otherwise by bounds, which takes more of them.
        """

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        """Take exact distances. A pair may come more than once; its least distance counts."""


class Nearest:
    """The k nearest columns of each row, by distance and then index.

    If `mutual`, rows and columns are one collection and each pair serves both its members.
    """

    def __init__(self, xp: Any, count: int, k: int, dtype: np.dtype, mutual: bool) -> None:
        self.xp, self.k, self.mutual = xp, k, mutual
        self.distances, self.indices = xp.full((count, k), np.inf, dtype), xp.full((count, k), NOBODY, np.int64)
        self._lock = threading.Lock()

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = _same) -> Array:
        own = mapped(self.distances[:, -1][rows])
        return self.xp.maximum(own, mapped(self.distances[:, -1][columns])) if self.mutual else own

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        count = 2 * self.k + (-1 if exact else 2)

        def needed(members: Array) -> int:
            return count if bool(self.xp.isinf(self.distances[:, -1][members]).any()) else 0

        return needed(rows), needed(columns) if self.mutual else 0

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        xp = self.xp
        if self.mutual:
            rows, columns, distances = map(xp.concatenate, ((rows, columns), (columns, rows), (distances, distances)))
        rows, columns, distances = kept(xp, distances <= self.distances[:, -1][rows], rows, columns, distances)
        if len(rows) == 0:
            return
        with self._lock:
            if self.k == 1:
                self._add_nearest(rows, columns, distances)
            else:
                self._merge(rows, columns, distances)

    def _add_nearest(self, rows: Array, columns: Array, distances: Array) -> None:
        """Two scatters in place of the sorts."""
        xp, best, index = self.xp, self.distances.reshape(-1), self.indices.reshape(-1)
        index[kept(xp, distances < best[rows], rows)[0]] = NOBODY
        lower_at(xp, best, rows, distances)
        rows, columns = kept(xp, distances == best[rows], rows, columns)
        lower_at(xp, index, rows, columns)

    def _merge(self, rows: Array, columns: Array, distances: Array) -> None:
        xp, touched = self.xp, distinct(self.xp, rows)
        rows = xp.concatenate((xp.repeat(touched, self.k), rows))
        columns = xp.concatenate((self.indices[touched].reshape(-1), columns))
        distances = xp.concatenate((self.distances[touched].reshape(-1), distances))
        rows, columns, distances = ranked(xp, rows, columns, distances)
        best = xp.searchsorted(rows, touched)[:, None] + xp.arange(self.k)
        self.distances[touched], self.indices[touched] = distances[best], columns[best]


class Within:
    """Every pair within a radius."""

    def __init__(self, xp: Any, radius: np.floating, mutual: bool) -> None:
        self.xp, self.radius, self.mutual = xp, radius, mutual
        self._found = [(xp.empty(0, np.int64), xp.empty(0, np.int64), xp.empty(0, radius.dtype))]

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = _same) -> Array:
        return mapped(self.xp.full(rows.shape, self.radius, self.radius.dtype))

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        return 0, 0

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        rows, columns, distances = kept(self.xp, distances <= self.radius, rows, columns, distances)
        self._found += [(rows, columns, distances), (columns, rows, distances)][: 1 + self.mutual]

    def ranked(self) -> tuple[Array, ...]:
        return ranked(self.xp, *map(self.xp.concatenate, zip(*self._found, strict=True)))


class Least:
    """A matrix of the least distance that each pair is given."""

    def __init__(self, xp: Any, shape: tuple[int, int], dtype: np.dtype) -> None:
        self.xp, self.distances = xp, xp.full(shape, np.inf, dtype)
        self._lock = threading.Lock()

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = _same) -> Array:
        return mapped(self.distances[rows, columns])

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        return 0, 2 * len(distinct(self.xp, rows))

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        with self._lock:
            lower_at(self.xp, self.distances.reshape(-1), rows * self.distances.shape[1] + columns, distances)


def kept(xp: Any, mask: Array, *arrays: Array) -> tuple[Array, ...]:
    """Each array where the mask holds. A GPU is waited for once, not once an array."""
    (positions,) = mask.nonzero()
    return tuple(array.take(positions, axis=0) for array in arrays)


def lower_at(xp: Any, array: Array, positions: Array, values: Array) -> None:
    """`minimum.at` for values that are not negative, and so order like their bits.

    CuPy has none for int64, and its one for float64 rounds to float32.
    """
    bits = f"u{array.dtype.itemsize}"
    xp.minimum.at(array.view(bits), positions, values.view(bits))


def distinct(xp: Any, numbers: Array) -> Array:
    """Sorted. NumPy's `unique` hashes first, which takes ten times as long."""
    numbers = xp.sort(numbers)
    return xp.concatenate((numbers[:1], *kept(xp, numbers[1:] != numbers[:-1], numbers[1:])))


def ranked(xp: Any, rows: Array, columns: Array, distances: Array) -> tuple[Array, ...]:
    """Each pair once, sorted by row, distance and column."""

    def sort(*keys: Array) -> tuple[Array, ...]:
        order = xp.lexsort(xp.stack([key.astype(np.int64) for key in keys]))
        return rows[order], columns[order], distances[order]

    def bits() -> Array:  # which order like the distances
        return distances.view(f"i{distances.dtype.itemsize}")

    rows, columns, distances = sort(bits(), columns, rows)
    fresh = columns == NOBODY
    fresh[:1] = True
    fresh[1:] |= (rows[1:] != rows[:-1]) | (columns[1:] != columns[:-1])
    rows, columns, distances = kept(xp, fresh, rows, columns, distances)
    return sort(columns, bits(), rows)
