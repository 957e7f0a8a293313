"""The primitives that each backend supplies. Everything above them is written once."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch, PaddedBatch, Pairing
from gpudtw._core.extremes import least_and_most
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.band import band_cells, band_width
from gpudtw.measures.cost import Cost
from gpudtw.measures.softness import Derivatives

# Reports pairs finished, or a fraction of one. It raises when the call has been cancelled.
ProgressCallback: TypeAlias = Callable[[float], None]


class WorkShape(NamedTuple):
    """Upper bounds on the DTW tables of a set of pairs, from which work is planned."""

    pairs: int
    rows: int
    columns: int
    radius: int
    width: int  # diagonals in the widest band
    banded: bool
    spread: float  # the largest ratio between two lengths on one side

    @staticmethod
    def of(
        pairing: Pairing, x_lengths: np.ndarray, y_lengths: np.ndarray, radius_of: Callable[[int], int]
    ) -> "WorkShape":
        """`radius_of` gives the largest radius, from the greatest length."""
        (x_least, rows), (y_least, columns) = least_and_most(x_lengths), least_and_most(y_lengths)
        radius = radius_of(max(rows, columns))
        if pairing is Pairing.MATCHED and (x_least < rows or y_least < columns):
            difference = int(np.abs(x_lengths - y_lengths).max())
        else:
            difference = max(rows - y_least, columns - x_least)
        return WorkShape(
            pairing.count(len(x_lengths), len(y_lengths)),
            rows,
            columns,
            radius,
            band_width(0, difference, radius),
            radius < max(rows, columns),
            max(rows / x_least, columns / y_least),
        )

    @staticmethod
    def between(pairing: Pairing, x: Batch, y: Batch) -> "WorkShape":
        if type(x) is PaddedBatch and type(y) is PaddedBatch:
            radius, banded = max(x.radius, y.radius), x.radius < x.steps or y.radius < y.steps
            width = band_width(x.steps, y.steps, radius) if x.entries is None else x.steps + y.steps + 2 * radius
            return WorkShape(pairing.count(len(x), len(y)), x.steps, y.steps, radius, width, banded, 1)
        radius = max(least_and_most(x.radii)[1], least_and_most(y.radii)[1])
        shape = WorkShape.of(pairing, x.lengths, y.lengths, lambda _: radius)
        if shape.banded or all(side.radii is side.lengths or (side.radii >= side.lengths).all() for side in (x, y)):
            return shape
        return shape._replace(
            banded=True
        )  # In a divergence, a short series may have a band while the longest has none.

    @staticmethod
    def owned(x: Batch, owners: np.ndarray, y: Batch) -> "WorkShape":
        """The shape of the pairs x[owners[p]], y[p]."""
        return WorkShape.between(Pairing.MATCHED, x.select(owners), y)

    @property
    def cells(self) -> int:
        """The cells of one table."""
        return band_cells(self.rows, self.columns, self.width)

    @property
    def reach(self) -> int:
        """The largest abs(i - j) in any band."""
        return self.width - self.radius - 1


class TileLimits(NamedTuple):
    min_cells: float  # a smaller tile does not repay its overhead
    max_cells: float  # a larger one delays Ctrl-C
    max_pairs: int
    max_steps: int  # on one side
    tiles_per_thread: int  # enough that threads finish close together

    def for_effort(self, effort: float) -> "TileLimits":
        """The limits for cells that each take so many times as long as a distance's."""
        return self._replace(min_cells=self.min_cells / effort, max_cells=self.max_cells / effort)


class Form(IntEnum):
    """How a block lands in a result. kernels/place.cu has the same numbers."""

    PLAIN = 0
    MIRRORED = 1  # also at the transposed place
    CONDENSED = 2  # in the order of SciPy's pdist
    UPPER = 3  # as CONDENSED, but entries below the diagonal are dropped instead of mirrored


class Query(NamedTuple):
    """What a subsequence search looks for, on one warping path."""

    batch: Batch  # one series, already normalised if the stretches are to be
    envelope: Array  # (2, channels, steps), as in gpudtw/_pruning/intervals.py
    normalize: bool


class Paths(NamedTuple):
    """Warping paths in a fixed shape.

    crossings[pair, i] is the sum of the columns on either side of the step from row i - 1 to row i,
    so row i matches columns (crossings[i] + 1) // 2 to crossings[i + 1] // 2. A pair whose cost
    overflows has only zeros.

    Paths that may skip columns or start late have a third axis instead: the first and last column of each row.
    """

    costs: Array
    crossings: Array  # int32, (pairs, the most rows + 1) or (pairs, the most rows, 2)


class Aligner(Protocol):
    """Fixed pairs, which may be aligned again after the values of their rows have changed in place."""

    def paths(self, on_progress: ProgressCallback) -> Paths: ...

    def matched_sums(self, weights: Array, on_progress: ProgressCallback) -> tuple[Array, Array]:
        """The costs, and for each step of each x the weighted sum of the samples that it matches, then of their number.

        The sums are float64, (len(x), the most rows, channels + 1), and are taken in a fixed order.
        """

    def fill_table(self, table: Array, on_progress: ProgressCallback) -> None:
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
        """The limits for tiles that are bounded before any cost is computed, and so can be much larger."""

    def tile_limits(self, dtype: np.dtype, channels: int) -> TileLimits: ...

    def threads(self, allowed: int) -> int:
        """How many tiles to run at once."""

    def session(self) -> AbstractContextManager["Backend"]:
        """A backend whose tiles may share arrays on the device, as long as the context lasts."""

    def tile(self) -> AbstractContextManager[None]:
        """Wraps the work on one tile, in the thread that does it."""

    def receive(self, array: Array) -> Array:
        """`array` on this backend's device."""

    def costs(
        self, x: Batch, y: Batch, pairing: Pairing, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        """The costs of the cheapest paths: a vector for MATCHED, otherwise (len(x), len(y)).

        `cutoffs` broadcasts to the result. A cost above its cutoff may come out as any value above it.
        """

    def listed_costs(
        self, x: Batch, y: Batch, pairs: Array, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        """As `costs`, for the (row, column) pairs in an int32 array."""

    def sliding_max(self, values: Array, reach: int) -> Array:
        """The largest value within `reach` steps along the last axis, in linear time."""

    def gaps(self, x: Array, y: Array) -> Array:
        """The summed costs of the gaps between each x's and each y's intervals. See gpudtw/_pruning/intervals.py."""

    def listed_gaps(self, x: Array, y: Array, pairs: Array) -> Array:
        """As `gaps`, for the (row, column) pairs in an int32 array."""

    def keep_nearest(self, best: Array, indices: Array, rows: Array, columns: Array, distances: Array) -> None:
        """Merge candidates into (rows, k) arrays sorted by distance, then index. A column stays once a row."""

    def moments(self, planes: Array, length: int) -> Array:
        """How to z-normalise each stretch of (channels, time) float64 planes. See gpudtw/subsequence/scanning.py."""

    def stretch_bounds(
        self, planes: Array, moments: Array, terms: Array, order: Array, cutoff: float, bounds: Array
    ) -> None:
        """Add one pass of `terms`, in `order`, to the bounds that are within the cutoff."""

    def stretch_costs(
        self, planes: Array, moments: Array, starts: Array, query: Query, cutoff: float, on_progress: ProgressCallback
    ) -> Array:
        """The costs of some stretches, normalised by `moments`, or if None from their own samples alone.

        The cutoff works as in `costs`.
        """

    def place(self, block: Array, rows: np.ndarray, columns: np.ndarray, result: Array, form: Form, size: int) -> None:
        """Write block[i, j] to (rows[i], columns[j]) of a matrix with `size` columns."""

    def standardize(self, batch: Batch, result: Array) -> None:
        """Write `batch.values` with each series and channel at mean 0 and deviation 1. Padding is skipped."""

    def soft(
        self,
        x: Batch,
        y: Batch,
        pairing: Pairing,
        gamma: float,
        location: ArrayLocation,
        values: Array,
        wanted: Derivatives | None,
        on_progress: ProgressCallback,
        tables: Array = None,
    ) -> None:
        """Fill `values`, shaped as by `costs` but for a triangle's diagonal, with soft-DTW, and fill `wanted`.

        NaN in a series, or overflow, gives a value that is not finite. Scratch on a GPU comes from `location`.
        With C-ordered `tables` of point costs, one for each matched pair, the batches give only lengths and bands.
        """

    def squared_gaps(self, x: Batch, y: Batch, location: ArrayLocation, tables: Array) -> None:
        """Fill a table of squared point costs for each matched pair, within its lengths. It is for many channels."""

    def gap_gradients(
        self, x: Batch, y: Batch, location: ArrayLocation, alignments: Array, wanted: Derivatives
    ) -> None:
        """Fill `wanted.x` and `wanted.y` with the gradients of those costs, each weighted by its alignment."""

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        """An aligner for the pairs x[owners[p]], y[p]. `owners` is sorted."""
