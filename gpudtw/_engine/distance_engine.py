"""Distances of a set of pairs: picks the backend, runs the tiles, and turns costs into distances."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

import numpy as np

from gpudtw import _backends
from gpudtw._backends.protocol import Backend, Form, ProgressCallback, TileLimits
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import tiles, workers
from gpudtw._engine.progress import Progress
from gpudtw._engine.tile_distances import TileDistances
from gpudtw._engine.tiles import Side, Tile
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._inputs.units import in_callers_units, refuse_overflow

# Takes a tile's pairing, the indices of its rows and columns in the caller's order, and its distances.
Sink: TypeAlias = Callable[[Pairing, np.ndarray, np.ndarray, Array], None]


class Plan:
    """A set of pairs, and the backend that suits it."""

    def __init__(
        self,
        sides: tuple[Side, Side],
        pairing: Pairing,
        options: Options,
        location: ArrayLocation,
        backend: Backend | None = None,
    ) -> None:
        self.sides, self.options, self.location, self.x = sides, options, location, sides[0].collection
        self.whole = tiles.whole(*sides, pairing)
        self.shape = tiles.shape_of(*sides, self.whole)
        self.backend = backend or _backends.choose(
            options, location, _backends.Job.of(self.x, sides[1].collection, self.shape.pairs, options.window)
        )

    @contextmanager
    def session(self) -> Iterator[Backend]:
        """Within this, tiles may share arrays on the device."""
        with self.backend.session() as self.backend:
            yield self.backend

    def run(
        self, work: Callable[[Tile, ProgressCallback], None], limits: TileLimits, on_progress: ProgressCallback
    ) -> None:
        """Call `work` on every tile, perhaps from several threads at once, and again on parts if memory runs out."""
        parts: Iterable[Tile] = [self.whole]
        threads = 1
        if not tiles.is_small(self.shape, self.whole, limits):
            threads = self.backend.threads(self.options.threads())
            parts = tiles.cut(*self.sides, self.whole, limits, threads)
        workers.run_tiles(
            self.backend, self.location, work, parts, threads, on_progress, partial(tiles.divided, *self.sides)
        )

    def tile_distances(self, tile: Tile) -> TileDistances:
        x = self.sides[0].batch(tile.rows, self.backend)
        y = x if tile.pairing is Pairing.TRIANGLE else self.sides[1].batch(tile.columns, self.backend)
        return TileDistances(self.backend, x, y, self.options.independent, self.x.dtype)

    def distances(self, sink: Sink, on_progress: ProgressCallback) -> None:
        """Hand every tile's distances to `sink`."""
        rows, columns = self.sides

        def work(tile: Tile, on_progress: ProgressCallback) -> None:
            block = self.tile_distances(tile).block(tile.pairing, on_progress)
            sink(tile.pairing, rows.indices(tile.rows), columns.indices(tile.columns), block)

        self.run(work, self.backend.tile_limits(self.x.work_dtype, self.x.channels), on_progress)

    def progress(self) -> Progress:
        return Progress(self.shape.pairs, self.options.progress)

    def checked(self, distances: Array) -> Array:
        return refuse_overflow(distances, self.x, self.shape.rows + self.shape.columns, self.options.cost)

    def finished(self, distances: Array) -> Array:
        return in_callers_units(distances, self.x, self.shape.rows + self.shape.columns, self.options.cost)


def compute(
    x: Collection, y: Collection, pairing: Pairing, options: Options, location: ArrayLocation, sink: Sink
) -> None:
    """Hand every tile's distances, in the caller's units, to `sink`."""
    plan = Plan(tiles.sides(x, y, pairing, options.window), pairing, options, location)
    with plan.progress() as progress:
        plan.distances(
            lambda tile, rows, columns, block: sink(tile, rows, columns, plan.finished(block)), progress.advance
        )


def into_matrix(result: Array, pairing: Pairing, columns_in_all: int) -> Sink:
    """A vector is filled as a condensed matrix. A triangle's diagonal is left to the caller."""
    holder = _backends.holding(result)

    def place(tile: Pairing, rows: np.ndarray, columns: np.ndarray, block: Array) -> None:
        form = Form.PLAIN if tile is pairing else Form.MIRRORED
        if result.ndim == 1:
            form = Form.CONDENSED if pairing is Pairing.TRIANGLE else Form.UPPER
        holder.place(holder.receive(block), rows, columns, result, form, columns_in_all)

    return place


def into_vector(result: Array) -> Sink:
    """A sink that stores the distances of matched pairs."""
    holder = _backends.holding(result)

    def place(_: Pairing, rows: np.ndarray, __: np.ndarray, block: Array) -> None:
        result[holder.receive(rows)] = holder.receive(block)

    return place
