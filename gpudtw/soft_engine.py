"""Soft-DTW of batches that are already on a backend: the divergence, and sharing pairs among threads."""

from dataclasses import dataclass, replace

import numpy as np

from gpudtw import backends, results, tiles, workers
from gpudtw.arrays import Array, Home, is_cupy
from gpudtw.backends.protocol import Backend, Tick
from gpudtw.batch import Batch, Layout, Tables
from gpudtw.engine import Plan, Sink
from gpudtw.options import Options
from gpudtw.series import Collection
from gpudtw.softness import Derivatives

RECURRENCE_EFFORT = 20  # a cell takes as long as so many channels of a distance's
BACKWARD_EFFORT = 3
FEWEST_FOR_A_GPU = 4  # pairs; each gets one multiprocessor, which is about as fast as a core


def effort(channels: int, backwards: bool = False) -> float:
    """The time of a cell, in cells of a distance."""
    return (RECURRENCE_EFFORT + channels) / (1 + channels) * (BACKWARD_EFFORT if backwards else 1)


def backend_for(x: Collection, y: Collection, pairs: int, times: float, options: Options, home: Home) -> Backend:
    """For so many pairs, whose cells each take `times` as long as a distance's."""
    if options.device == "auto" and home.gpu is None and pairs < FEWEST_FOR_A_GPU:
        return backends.CPU
    radius = options.window.radius(max(x.longest, y.longest))
    cells = Tables.of(Layout.RECTANGLE, x.lengths, y.lengths, radius).cells * pairs
    return backends.choose(options, home, backends.Job.between(cells * times, pairs, x, y))


def compute(
    x: Collection, y: Collection, layout: Layout, gamma: float, options: Options, home: Home, sink: Sink
) -> None:
    """Hand every tile's values to `sink`, as `engine.compute` does with distances."""
    times = effort(x.channels)
    backend = backend_for(x, y, layout.count(len(x), len(y)), times, options, home)
    plan = Plan(tiles.sides(x, y, layout, options.window), layout, options, home, backend)
    rows, columns = plan.sides

    def work(tile: tiles.Tile, tick: Tick) -> None:
        measure = plan.measure(tile)
        shape = (len(measure.x),) if layout is Layout.MATCHED else (len(measure.x), len(measure.y))
        values = backend.xp.zeros(shape, x.work_dtype)
        backend.soft(measure.x, measure.y, tile.layout, gamma, home, values, None, tick)
        sink(tile.layout, rows.indices(tile.rows), columns.indices(tile.columns), plan.checked(values))

    limits = backend.tile_limits(x.work_dtype, x.channels)
    limits = limits._replace(least_cells=limits.least_cells / times, most_cells=limits.most_cells / times)
    with plan.progress() as progress:
        plan.run(work, limits, progress.advance)


def no_tick(_: float) -> None:
    """For work that shows no progress."""


@dataclass(slots=True)
class Matched:
    """Computes x[i] against y[i], into arrays on the backend's device. Use it inside `backend.session()`."""

    backend: Backend
    home: Home
    gamma: float
    threads: int = 1
    tick: Tick = no_tick

    def empty(self, like: Batch, *shape: int) -> Array:
        """An array with a row for each series of a batch, beside its values."""
        gpu = like.values.device.id if is_cupy(like.values) else None
        return results.allocate(self.home.on(gpu), (len(like), *shape), like.values.dtype)

    def zeros(self, like: Batch, *shape: int) -> Array:
        array = self.empty(like, *shape)
        array.fill(0)
        return array

    def fill(self, x: Batch, y: Batch, values: Array, wanted: Derivatives | None = None) -> None:
        def work(part: slice, tick: Tick) -> None:
            own = wanted and Derivatives(*(None if array is None else array[part] for array in wanted))
            left, right = x.part(part), y.part(part)
            self.backend.soft(left, right, Layout.MATCHED, self.gamma, self.home, values[part], own, tick)

        if is_cupy(values) or self.threads == 1 or len(x) == 1:
            self.backend.soft(x, y, Layout.MATCHED, self.gamma, self.home, values, wanted, self.tick)
        else:
            workers.run(work, self._parts(x, y, wanted is not None), self.threads, self.tick)

    def fill_divergence(self, x: Batch, y: Batch, values: Array, wanted: Derivatives | None = None) -> None:
        """Against itself, a series has equal gradients on both sides, so one of them is half their sum.

        A pair's band is wider by the difference of its lengths. The self terms get as much, or they would have
        fewer paths to smooth over, and the divergence could be negative.
        """
        self.fill(x, y, values, wanted)
        if np.count_nonzero(x.lengths != y.lengths):
            radii = np.maximum(x.radii, y.radii) + abs(x.lengths - y.lengths)
            x, y = (replace(side, radii=np.minimum(radii, side.lengths)) for side in (x, y))
        own_values = self.empty(x), self.empty(y)
        for side, batch, own, gradient in zip("xy", (x, y), own_values, wanted or (None, None), strict=False):
            if gradient is None:
                self.fill(batch, batch, own)
            else:
                own_gradient = self.zeros(batch, *gradient.shape[1:])
                self.fill(batch, batch, own, Derivatives(**{side: own_gradient}))
                gradient -= own_gradient
        both, other = own_values
        both += other
        both /= 2
        values -= both
        self.backend.xp.maximum(values, values.dtype.type(0), out=values)  # Rounding can take near twins below 0.

    def _parts(self, x: Batch, y: Batch, backwards: bool) -> list[slice]:
        limits = self.backend.tile_limits(x.values.dtype, x.channels)
        cells = Tables.between(Layout.MATCHED, x, y).cells * effort(x.channels, backwards)
        size = max(int(limits.least_cells / 2 / cells), -(-len(x) // (4 * self.threads)))
        size = size + -size % tiles.VECTOR if size > tiles.VECTOR else 1 << (size - 1).bit_length()
        return [slice(first, min(len(x), first + size)) for first in range(0, len(x), size)]
