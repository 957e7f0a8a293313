"""Distances of a set of pairs: picks the backend, runs the tiles, and turns costs into distances."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from gpudtw import backends, tiles, workers
from gpudtw.arrays import Array, Home, namespace
from gpudtw.backends.protocol import Backend, Tick
from gpudtw.batch import Batch, Layout
from gpudtw.options import Options
from gpudtw.progress import Progress
from gpudtw.series import Collection, overflow_message

# Takes a tile's layout, the indices of its rows and columns in the caller's order, and its distances.
Sink: TypeAlias = Callable[[Layout, np.ndarray, np.ndarray, Array], None]


def compute(x: Collection, y: Collection, layout: Layout, options: Options, home: Home, sink: Sink) -> None:
    """Hand every tile's distances to `sink`, which may be called from several threads at once."""
    rows, columns = tiles.sides(x, y, layout, options.window)
    whole = tiles.whole(rows, columns, layout)
    shape = tiles.tables(rows, columns, whole)
    cells = shape.pairs * shape.cells
    typical = cells / shape.rows * x.lengths.mean() / shape.columns * y.lengths.mean()
    backend = backends.choose(options, home, backends.Job(typical, shape.pairs, x, y))
    limits = backend.tile_limits(x.dtype, x.channels)
    small = cells <= 2 * limits.least_cells and max(len(x), len(y)) * shape.rows <= 2 * limits.most_steps
    threads = 1 if small else backend.threads(options.threads())

    def work(tile: tiles.Tile, tick: Tick) -> None:
        with home.entered(), backend.tile():
            left = rows.batch(tile.rows, backend)
            right = left if tile.layout is Layout.TRIANGLE else columns.batch(tile.columns, backend)
            block = batch_distances(backend, left, right, tile.layout, options.independent, tick)
            block = in_callers_units(block, x, shape.rows + shape.columns)
            sink(tile.layout, rows.indices(tile.rows), columns.indices(tile.columns), block)

    parts = tiles.split(rows, columns, whole, tiles.shared_among(limits, typical, threads))
    with Progress(shape.pairs * (x.channels if options.independent else 1), options.progress) as progress:
        workers.run(work, parts, threads, progress.advance)


def batch_distances(backend: Backend, x: Batch, y: Batch, layout: Layout, independent: bool, tick: Tick) -> Array:
    def roots(left: Batch, right: Batch) -> Array:
        costs = backend.costs(left, right, layout, tick)
        return namespace(costs).sqrt(costs, out=costs)

    if not independent:
        return roots(x, y)
    total = 0
    for channel in range(x.channels):
        left = x.channel(channel)
        total = total + roots(left, left if y is x else y.channel(channel))
    return total


def in_callers_units(distances: Array, collection: Collection, path_steps: int) -> Array:
    """Undo the collection's scale, and refuse overflow. Only huge values need the test, which stalls a GPU."""
    worst = 8 * collection.peak * collection.peak * collection.channels * path_steps
    if worst >= float(np.finfo(collection.dtype).max) and float(distances.max()) == np.inf:
        raise ValueError(overflow_message(collection.dtype, collection.peak))
    if collection.scale == 1:
        return distances
    return (distances.astype(np.float64) / collection.scale).astype(collection.dtype)
