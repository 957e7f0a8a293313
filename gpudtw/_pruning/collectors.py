"""What a pruned search keeps, and therefore how far a pair may be and still matter.

Their arrays live on the backend's device. Rows and columns are the caller's indices.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gpudtw._backends.protocol import Backend
from gpudtw._core.arrays import Array
from gpudtw._core.selection import NO_INDEX, distinct, kept, lower_at, ranked

Mapping: TypeAlias = Callable[[Array], Array]


def same(cutoffs: Array) -> Array:
    return cutoffs


class Collector(Protocol):
    wanted: int  # how many distances it keeps, if that is known

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = same) -> Array:
        """Distances above these are of no interest. The result broadcasts as the arguments do.

        `mapped` is an increasing function, applied while the arrays are still small.
        """

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        """How many pairs each row and each column of a tile needs before it has a finite cutoff.

        They are picked by their distances if `exact`, and otherwise by bounds, which takes more of them.
        """

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        """Take exact distances. A pair may come more than once; its least distance counts."""

    def add_upper_bounds(self, rows: Array, columns: Array, distances: Array) -> None:
        """Lower the cutoffs. The exact distance must follow for each pair that stays within them."""


class Nearest:
    """The k nearest columns of each row, by distance and then index.

    If `mutual`, rows and columns are one collection and each pair serves both its members.
    """

    def __init__(self, backend: Backend, count: int, k: int, dtype: np.dtype, mutual: bool) -> None:
        self.backend, self.k, self.mutual, self.wanted = backend, k, mutual, count * k
        self.xp = xp = backend.xp
        self.distances, self.indices = xp.full((count, k), np.inf, dtype), xp.full((count, k), NO_INDEX, np.int64)
        self._lock = threading.Lock()

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = same) -> Array:
        own = mapped(self.distances[:, -1][rows])
        return self.xp.maximum(own, mapped(self.distances[:, -1][columns])) if self.mutual else own

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        def needed(members: Array, others: Array) -> int:
            count = 2 * self.k - 1 + (0 if exact else min(3, len(others) // 32))
            return count if bool(self.xp.isinf(self.distances[:, -1][members]).any()) else 0

        return needed(rows, columns), needed(columns, rows) if self.mutual else 0

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        if self.mutual:
            rows, columns, distances = map(self.xp.concatenate, ((rows, columns), (columns, rows), (distances,) * 2))
        with self._lock:
            self.backend.keep_nearest(self.distances, self.indices, rows, columns, distances)

    add_upper_bounds = add


class Exclusion(NamedTuple):
    """Rows and columns are stretches of one recording. Those that start within `reach` of each other are no pair."""

    row_starts: np.ndarray
    column_starts: np.ndarray
    reach: int


class NearestApart(Nearest):
    """The nearest column of each row, of those that an `Exclusion` leaves."""

    def __init__(self, backend: Backend, exclusion: Exclusion, dtype: np.dtype, mutual: bool) -> None:
        super().__init__(backend, len(exclusion.row_starts), 1, dtype, mutual)
        self.row_starts, self.column_starts = map(backend.receive, exclusion[:2])
        self.reach = exclusion.reach

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = same) -> Array:
        cutoffs = super().cutoffs(rows, columns, mapped)
        down, across = self.row_starts[rows], self.column_starts[columns]
        if rows.ndim > columns.ndim:  # Most tiles lie wholly outside the reach.
            nearest = self.xp.maximum(down.min() - across.max(), across.min() - down.max())
            if bool(nearest > self.reach):
                return cutoffs
        return self.xp.where(
            (across < down - self.reach) | (across > down + self.reach), cutoffs, cutoffs.dtype.type(-1)
        )

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        are_apart = abs(self.row_starts[rows] - self.column_starts[columns]) > self.reach
        rows, columns, distances = kept(self.xp, are_apart, rows, columns, distances)
        if len(rows):
            super().add(rows, columns, distances)

    add_upper_bounds = add


class Within:
    """Every pair within a radius. `require_room` is told how many there are so far."""

    BYTES_PER_PAIR = 128  # at the peak of `ranked`, whose sorts make several copies
    wanted = 0

    def __init__(self, xp: Any, radius: np.floating, mutual: bool, require_room: Callable[[int], None]) -> None:
        self.xp, self.radius, self.mutual, self._require_room, self._count = xp, radius, mutual, require_room, 0
        self._found = [(xp.empty(0, np.int64), xp.empty(0, np.int64), xp.empty(0, radius.dtype))]

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = same) -> Array:
        return mapped(self.xp.full(rows.shape, self.radius, self.radius.dtype))

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        return 0, 0

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        rows, columns, distances = kept(self.xp, distances <= self.radius, rows, columns, distances)
        self._found += [(rows, columns, distances), (columns, rows, distances)][: 1 + self.mutual]
        self._count += len(rows) * (1 + self.mutual)
        self._require_room(self._count)

    def add_upper_bounds(self, rows: Array, columns: Array, distances: Array) -> None:
        """Nothing lowers a radius."""

    def ranked(self) -> tuple[Array, ...]:
        return ranked(self.xp, *map(self.xp.concatenate, zip(*self._found, strict=True)))


class Least:
    """A matrix of the least distance that each pair is given."""

    def __init__(self, xp: Any, shape: tuple[int, int], dtype: np.dtype) -> None:
        self.xp, self.distances, self.wanted = xp, xp.full(shape, np.inf, dtype), shape[0] * shape[1]
        self._lock = threading.Lock()

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = same) -> Array:
        return mapped(self.distances[rows, columns])

    def seeds(self, rows: Array, columns: Array, exact: bool) -> tuple[int, int]:
        return 0, 2 * len(distinct(self.xp, rows))

    def add(self, rows: Array, columns: Array, distances: Array) -> None:
        with self._lock:
            lower_at(self.xp, self.distances.reshape(-1), rows * self.distances.shape[1] + columns, distances)

    add_upper_bounds = add
