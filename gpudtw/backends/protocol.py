"""The primitives that each backend supplies. Everything above them is written once."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gpudtw.arrays import Array, Home
from gpudtw.batch import Batch, Layout
from gpudtw.cost import Cost
from gpudtw.softness import Derivatives

# Reports pairs finished, or a fraction of one. It raises when the call has been cancelled.
Tick: TypeAlias = Callable[[float], None]


class TileLimits(NamedTuple):
    least_cells: float  # a smaller tile does not repay its overhead
    most_cells: float  # a larger one delays Ctrl-C
    most_pairs: int
    most_steps: int  # on one side
    tiles_a_thread: int  # enough that threads finish close together


class Form(IntEnum):
    """How a block lands in a result. kernels/place.cu has the same numbers."""

    PLAIN = 0
    MIRRORED = 1  # also at the transposed place
    CONDENSED = 2  # in the order of SciPy's pdist
    UPPER = 3  # as CONDENSED, but entries below the diagonal are dropped instead of mirrored


class Query(NamedTuple):
    """What a subsequence search looks for, on one warping path."""

    batch: Batch  # one series, already normalised if the stretches are to be
    envelope: Array  # (2, channels, steps), as in gpudtw/intervals.py
    normalize: bool


class Paths(NamedTuple):
    """Warping paths in a fixed shape.

    crossings[pair, i] is the sum of the columns on either side of the step from row i - 1 to row i,
    so row i matches columns (crossings[i] + 1) // 2 to crossings[i + 1] // 2. A pair whose cost
    overflows has only zeros.
    """

    costs: Array
    crossings: Array  # int32, (pairs, the most rows + 1)


class Aligner(Protocol):
    """Fixed pairs, which may be aligned again after the values of their rows have changed in place."""

    def paths(self, tick: Tick) -> Paths: ...

    def matched_sums(self, weights: Array, tick: Tick) -> tuple[Array, Array]:
        """The costs, and for each step of each x the weighted sum of the samples that it matches, then of their number.

        The sums are float64, (len(x), the most rows, channels + 1), and are taken in a fixed order.
        """

    def fill_table(self, table: Array, tick: Tick) -> None:
        """Write the only pair's accumulated costs. Cells outside the band become inf or stay as they are."""


class Backend(Protocol):
    name: str
    cost: Cost  # in the units of the batches

    @property
    def xp(self) -> Any:
        """NumPy or CuPy."""

    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        """Roughly the cells a second of one core or card. It sizes tiles and picks the device, nothing more."""

    def search_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        """For tiles that are bounded before any cost is computed, and so can be much larger."""

    def tile_limits(self, dtype: np.dtype, channels: int) -> TileLimits: ...

    def threads(self, allowed: int) -> int:
        """How many tiles to run at once."""

    def session(self) -> AbstractContextManager["Backend"]:
        """A backend whose tiles may share arrays on the device, as long as the context lasts."""

    def tile(self) -> AbstractContextManager[None]:
        """Wraps the work on one tile, in the thread that does it."""

    def receive(self, array: Array) -> Array:
        """`array` on this backend's device."""

    def costs(self, x: Batch, y: Batch, layout: Layout, tick: Tick, cutoffs: Array = None) -> Array:
        """The costs of the cheapest paths: a vector for MATCHED, otherwise (len(x), len(y)).

        `cutoffs` broadcasts to the result. A cost above its cutoff may come out as any value above it.
        """

    def listed_costs(self, x: Batch, y: Batch, pairs: Array, tick: Tick, cutoffs: Array = None) -> Array:
        """As `costs`, for the (row, column) pairs in an int32 array."""

    def sliding_max(self, values: Array, reach: int) -> Array:
        """The largest value within `reach` steps along the last axis, in linear time."""

    def gaps(self, x: Array, y: Array) -> Array:
        """The summed costs of the gaps between each x's and each y's intervals. See gpudtw/intervals.py."""

    def listed_gaps(self, x: Array, y: Array, pairs: Array) -> Array:
        """As `gaps`, for the (row, column) pairs in an int32 array."""

    def keep_nearest(self, best: Array, indices: Array, rows: Array, columns: Array, distances: Array) -> None:
        """Merge candidates into (rows, k) arrays sorted by distance, then index. A column stays once a row."""

    def moments(self, planes: Array, length: int) -> Array:
        """How to z-normalise each stretch of (channels, time) float64 planes. See gpudtw/scanning.py."""

    def stretch_bounds(
        self, planes: Array, moments: Array, terms: Array, order: Array, cutoff: float, bounds: Array
    ) -> None:
        """Add one pass of `terms`, in `order`, to the bounds that are within the cutoff."""

    def stretch_costs(self, planes: Array, starts: Array, query: Query, cutoff: float, tick: Tick) -> Array:
        """The costs of some stretches, each normalised from its own samples alone. As `costs` on cutoffs."""

    def place(self, block: Array, rows: np.ndarray, columns: np.ndarray, result: Array, form: Form, size: int) -> None:
        """Write block[i, j] to (rows[i], columns[j]) of a matrix with `size` columns."""

    def standardize(self, batch: Batch, result: Array) -> None:
        """Write `batch.values` with each series and channel at mean 0 and deviation 1. Padding is skipped."""

    def soft(
        self,
        x: Batch,
        y: Batch,
        layout: Layout,
        gamma: float,
        home: Home,
        values: Array,
        wanted: Derivatives | None,
        tick: Tick,
    ) -> None:
        """Fill `values`, shaped as by `costs` but for a triangle's diagonal, with soft-DTW, and fill `wanted`.

        NaN in a series, or overflow, gives a value that is not finite. Scratch on a GPU comes from `home`.
        """

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        """For the pairs x[owners[p]], y[p]. `owners` is sorted."""
