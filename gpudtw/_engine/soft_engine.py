"""Soft-DTW of batches that are already on a backend: the divergence, and sharing pairs among threads."""

from dataclasses import dataclass, replace

import numpy as np

from gpudtw import _backends
from gpudtw._backends.protocol import Backend, ProgressCallback, WorkShape
from gpudtw._core.arrays import Array, is_cupy
from gpudtw._core.batch import Batch, PaddedBatch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import tiles, workers
from gpudtw._engine.distance_engine import Plan, Sink
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw.measures.band import band_cells, band_reach, band_width
from gpudtw.measures.softness import Derivatives
from gpudtw.measures.window import Window

RECURRENCE_EFFORT = 20  # a cell takes as long as so many channels of a distance's
BACKWARD_EFFORT = 3
MIN_GPU_PAIRS = 4  # pairs; a short one gets one multiprocessor, which is about as fast as a core
CPU_WIDE_CHANNELS, GPU_WIDE_CHANNELS = 32, 8
MOST_TABLE_CELLS, LEAST_BAND_SHARE = 1 << 23, 1 / 8  # of one pair that goes through a table
CPU_TABLE_CELLS, GPU_TABLE_CELLS = 1 << 18, 1 << 25  # of the pairs that do so together


def effort(channels: int, backwards: bool = False) -> float:
    """The time of a cell, in cells of a distance."""
    return (RECURRENCE_EFFORT + channels) / (1 + channels) * (BACKWARD_EFFORT if backwards else 1)


def backend_for(
    x: Collection, y: Collection, pairs: int, times: float, options: Options, location: ArrayLocation
) -> Backend:
    """The backend for so many pairs, whose cells each take `times` as long as a distance's."""
    if options.device == "auto" and location.gpu is None and pairs < MIN_GPU_PAIRS:
        return _backends.CPU
    return _backends.choose(options, location, _backends.Job.of(x, y, pairs, options.window, times))


def compute(
    x: Collection, y: Collection, pairing: Pairing, gamma: float, options: Options, location: ArrayLocation, sink: Sink
) -> None:
    """Hand every tile's values to `sink`, as `engine.compute` does with distances."""
    times = effort(x.channels)
    backend = backend_for(x, y, pairing.count(len(x), len(y)), times, options, location)
    plan = Plan(tiles.sides(x, y, pairing, options.window), pairing, options, location, backend)
    rows, columns = plan.sides

    def work(tile: tiles.Tile, on_progress: ProgressCallback) -> None:
        tile_distances = plan.tile_distances(tile)
        shape = (
            (len(tile_distances.x),) if pairing is Pairing.MATCHED else (len(tile_distances.x), len(tile_distances.y))
        )
        values = backend.xp.zeros(shape, x.work_dtype)
        backend.soft(tile_distances.x, tile_distances.y, tile.pairing, gamma, location, values, None, on_progress)
        sink(tile.pairing, rows.indices(tile.rows), columns.indices(tile.columns), plan.checked(values))

    with plan.progress() as progress:
        plan.run(work, backend.tile_limits(x.work_dtype, x.channels).for_effort(times), progress.advance)


def suits_tables(n: int, m: int, channels: int, window: Window, on_gpu: bool) -> bool:
    """Whether pairs of this shape are quicker through whole tables of point costs than with sums in the wavefront."""
    is_wide = channels >= (GPU_WIDE_CHANNELS if on_gpu else CPU_WIDE_CHANNELS)
    cells = band_cells(n, m, band_width(n, m, window.radius(max(n, m))))
    return is_wide and n * m <= min(MOST_TABLE_CELLS, cells / LEAST_BAND_SHARE)


def self_terms(x: Batch, y: Batch) -> list[Batch]:
    """Each side as it meets itself in a divergence.

    A pair's band is wider by the difference of its lengths. The self terms get as much, or they would have
    fewer paths to smooth over, and the divergence could be negative.
    """
    if type(x) is PaddedBatch and type(y) is PaddedBatch:
        reach = band_reach(x.steps, y.steps, max(x.radius, y.radius))
        if x.entries is not None:
            return [replace(side, entries=side.self_entries) for side in (x, y)]
        return [PaddedBatch.of(side.values, len(side), side.steps, min(reach, side.steps)) for side in (x, y)]
    radii = band_reach(x.lengths, y.lengths, np.maximum(x.radii, y.radii))
    return [Batch(side.values, side.starts, side.lengths, np.minimum(radii, side.lengths)) for side in (x, y)]


def no_progress(_: float) -> None:
    """For work that shows no progress."""


@dataclass(slots=True)
class Matched:
    """Computes x[i] against y[i], into arrays on the backend's device. Use it inside `backend.session()`."""

    backend: Backend
    location: ArrayLocation
    gamma: float
    threads: int = 1
    on_progress: ProgressCallback = no_progress
    through_tables: bool = False  # Point costs are summed beforehand. See `suits_tables`.

    def empty(self, like: Batch, *shape: int) -> Array:
        """An array with a row for each series of a batch, beside its values."""
        gpu = like.values.device.id if is_cupy(like.values) else None
        return results.allocate(self.location.on(gpu), (len(like), *shape), like.values.dtype)

    def fill(self, x: Batch, y: Batch, values: Array, wanted: Derivatives | None = None, tables: Array = None) -> None:
        """With `tables` of point costs, the batches give only lengths and bands."""

        def work(part: slice, on_progress: ProgressCallback) -> None:
            own = wanted and wanted.part(part), None if tables is None else tables[part]
            self._fill_part(x.part(part), y.part(part), values[part], *own, on_progress)

        if is_cupy(values) or self.threads == 1 or len(x) == 1:
            self._fill_part(x, y, values, wanted, tables, self.on_progress)
        else:
            workers.run(work, self._parts(x, y, wanted is not None), self.threads, self.on_progress)

    def fill_divergence(self, x: Batch, y: Batch, values: Array, wanted: Derivatives | None = None) -> None:
        """Against itself, a series has equal gradients on both sides, so one of them is half their sum."""
        self.fill(x, y, values, wanted)
        own_values = self.empty(x), self.empty(y)
        for side, batch, own, gradient in zip("xy", self_terms(x, y), own_values, wanted or (None, None), strict=False):
            if gradient is None:
                self.fill(batch, batch, own)
            else:
                own_gradient = self.empty(batch, *gradient.shape[1:])
                self.fill(batch, batch, own, Derivatives(**{side: own_gradient}))
                gradient -= own_gradient
        both, other = own_values
        both += other
        both /= 2
        values -= both
        self.backend.xp.maximum(values, values.dtype.type(0), out=values)  # Rounding can take near twins below 0.

    def _fill_part(
        self, x: Batch, y: Batch, values: Array, wanted: Derivatives | None, tables: Array, report: ProgressCallback
    ) -> None:
        backend, location = self.backend, self.location
        if not self.through_tables:
            backend.soft(x, y, Pairing.MATCHED, self.gamma, location, values, wanted, report, tables)
            return
        work, room = WorkShape.between(Pairing.MATCHED, x, y), GPU_TABLE_CELLS if is_cupy(values) else CPU_TABLE_CELLS
        room = min(room, int(backend.tile_limits(values.dtype, x.channels).max_cells))  # This keeps launches short.
        count = min(len(x), 1 << max(1, room // (work.rows * work.columns)).bit_length() - 1)
        scratch = location.empty((count * (1 if wanted is None else 2), work.rows, work.columns), values.dtype)
        for first in range(0, len(x), count):
            part = slice(first, min(len(x), first + count))
            left, right, size = x.part(part), y.part(part), part.stop - first
            costs, by_costs = scratch[:size], wanted and Derivatives(alignment=scratch[count : count + size])
            backend.squared_gaps(left, right, location, costs)
            backend.soft(left, right, Pairing.MATCHED, self.gamma, location, values[part], by_costs, report, costs)
            if wanted and by_costs:
                backend.gap_gradients(left, right, location, by_costs.alignment, wanted.part(part))

    def _parts(self, x: Batch, y: Batch, backwards: bool) -> list[slice]:
        """The pairs come in any order, so they are cut as if all were the longest. The kernel sorts each part."""
        shape = WorkShape.between(Pairing.MATCHED, x, y)
        limits = self.backend.tile_limits(x.values.dtype, x.channels).for_effort(effort(x.channels, backwards))
        limits = limits._replace(min_cells=limits.min_cells / 4, max_cells=np.inf, tiles_per_thread=4)
        lengths = np.full(len(x), shape.rows), np.full(len(x), shape.columns)
        return tiles.cut_matched(*lengths, Window(None, shape.radius), limits, self.threads)
