"""Distances of a set of pairs: picks the backend, runs the tiles, and turns costs into distances."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np

from gpudtw import backends, tiles, workers
from gpudtw.arrays import Array, Home
from gpudtw.backends.protocol import Backend, Form, Tick, TileLimits
from gpudtw.batch import Layout
from gpudtw.measuring import Measure
from gpudtw.options import Options
from gpudtw.progress import Progress
from gpudtw.series import Collection
from gpudtw.tiles import Side, Tile
from gpudtw.units import in_callers_units, refuse_overflow

# Takes a tile's layout, the indices of its rows and columns in the caller's order, and its distances.
Sink: TypeAlias = Callable[[Layout, np.ndarray, np.ndarray, Array], None]


class Plan:
    """A set of pairs, and the backend that suits it."""

    def __init__(
        self, sides: tuple[Side, Side], layout: Layout, options: Options, home: Home, backend: Backend | None = None
    ) -> None:
        self.sides, self.options, self.home = sides, options, home
        self.whole = tiles.whole(*sides, layout)
        self.shape = shape = tiles.tables(*sides, self.whole)
        shrink = sides[0].lengths.mean() / shape.rows * sides[1].lengths.mean() / shape.columns
        self.cells = shape.pairs * shape.cells * shrink  # roughly, if lengths differ
        self.x, y = sides[0].collection, sides[1].collection
        self.backend = backend or backends.choose(
            options, home, backends.Job.between(self.cells, shape.pairs, self.x, y)
        )

    @contextmanager
    def session(self) -> Iterator[Backend]:
        """Within this, tiles may share arrays on the device."""
        with self.backend.session() as self.backend:
            yield self.backend

    def run(self, work: Callable[[Tile, Tick], None], limits: TileLimits, tick: Tick) -> None:
        """Call `work` on every tile, perhaps from several threads at once, and again on parts if memory runs out."""
        shape, longest = self.shape, max(len(side.lengths) for side in self.sides)
        small = shape.pairs * shape.cells <= 2 * limits.least_cells and longest * shape.rows <= 2 * limits.most_steps
        threads = 1 if small else self.backend.threads(self.options.threads())

        def on_device(tile: Tile, tick: Tick) -> None:
            with self.home.entered(), self.backend.tile():
                work(tile, tick)

        parts = tiles.split(*self.sides, self.whole, tiles.shared_among(limits, self.cells, threads))
        workers.run_within_memory(on_device, parts, threads, tick, lambda tile: tiles.divided(*self.sides, tile))

    def measure(self, tile: Tile) -> Measure:
        x = self.sides[0].batch(tile.rows, self.backend)
        y = x if tile.layout is Layout.TRIANGLE else self.sides[1].batch(tile.columns, self.backend)
        return Measure(self.backend, x, y, self.options.independent, self.x.dtype)

    def distances(self, sink: Sink, tick: Tick) -> None:
        """Hand every tile's distances to `sink`."""
        rows, columns = self.sides

        def work(tile: Tile, tick: Tick) -> None:
            block = self.measure(tile).block(tile.layout, tick)
            sink(tile.layout, rows.indices(tile.rows), columns.indices(tile.columns), block)

        self.run(work, self.backend.tile_limits(self.x.work_dtype, self.x.channels), tick)

    def progress(self) -> Progress:
        return Progress(self.shape.pairs, self.options.progress)

    def checked(self, distances: Array) -> Array:
        return refuse_overflow(distances, self.x, self.shape.rows + self.shape.columns, self.options.cost)

    def finished(self, distances: Array) -> Array:
        return in_callers_units(distances, self.x, self.shape.rows + self.shape.columns, self.options.cost)


def compute(x: Collection, y: Collection, layout: Layout, options: Options, home: Home, sink: Sink) -> None:
    """Hand every tile's distances, in the caller's units, to `sink`."""
    plan = Plan(tiles.sides(x, y, layout, options.window), layout, options, home)
    with plan.progress() as progress:
        plan.distances(
            lambda tile, rows, columns, block: sink(tile, rows, columns, plan.finished(block)), progress.advance
        )


def into_matrix(result: Array, layout: Layout, columns_in_all: int) -> Sink:
    """A vector is filled as a condensed matrix. A triangle's diagonal is left to the caller."""
    holder = backends.holding(result)

    def place(tile: Layout, rows: np.ndarray, columns: np.ndarray, block: Array) -> None:
        form = Form.PLAIN if tile is layout else Form.MIRRORED
        if result.ndim == 1:
            form = Form.CONDENSED if layout is Layout.TRIANGLE else Form.UPPER
        holder.place(holder.receive(block), rows, columns, result, form, columns_in_all)

    return place


def into_vector(result: Array) -> Sink:
    """For matched pairs."""
    holder = backends.holding(result)

    def place(_: Layout, rows: np.ndarray, __: np.ndarray, block: Array) -> None:
        result[holder.receive(rows)] = holder.receive(block)

    return place
