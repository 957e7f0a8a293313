"""A distance matrix as tasks, whose tiles land in the caller's array or in a store."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpudtw import engine
from gpudtw.arrays import Array, Home
from gpudtw.batch import Layout
from gpudtw.cluster.blocks import Block
from gpudtw.cluster.running import Venue
from gpudtw.cluster.store import Geometry, Store, describe
from gpudtw.cluster.tasks import Setting, Task
from gpudtw.cluster.tiling import Pairs, Tiling
from gpudtw.matrices import fill_matrix
from gpudtw.options import Options
from gpudtw.units import unscaled

MOST_PAIRS = 1 << 22  # in a tile, which is also a chunk of the store


def into_array(pairs: Pairs, options: Options, home: Home, venue: Venue, result: Array) -> None:
    tiling = Tiling(pairs, pairs.tile_shape(pairs.a_task(MOST_PAIRS)))
    whole = Layout.TRIANGLE if pairs.symmetric else Layout.RECTANGLE
    place = engine.into_matrix(result, whole, len(pairs.y))

    def placed(task: Task, row: int, column: int) -> Task:
        layout = whole if row == column else Layout.RECTANGLE
        return task._replace(collect=partial(place, layout, tiling.rows.indices(row), tiling.columns.indices(column)))

    if result.size:
        _run(pairs, tiling, np.zeros((len(tiling.rows), len(tiling.columns)), bool), placed, options, home, venue)


def into_store(pairs: Pairs, options: Options, home: Home, venue: Venue, path: Path) -> Any:
    """Returns the Zarr array, read-only."""
    store = Store.open(
        path,
        describe("distances", pairs, options),
        pairs.tile_shape(pairs.a_task(MOST_PAIRS)),
        lambda tile: Geometry((len(pairs.x), len(pairs.y)), tile, pairs.x.dtype),
    )

    def saved(task: Task, row: int, column: int) -> Task:
        return task._replace(save=partial(_save, store, row, column, pairs.symmetric and row != column))

    _run(pairs, Tiling(pairs, store.tile), store.written(), saved, options, home, venue)
    store.finish()
    return store.array()


def _run(
    pairs: Pairs,
    tiling: Tiling,
    done: np.ndarray,
    directed: Callable[[Task, int, int], Task],
    options: Options,
    home: Home,
    venue: Venue,
) -> None:
    def tasks(missing: np.ndarray) -> Iterator[Task]:
        for row, column in tiling.ordered(missing):
            compute = partial(_distances, *tiling.blocks(row, column), pairs.rotations, pairs.x.scale)
            yield directed(Task(compute, tiling.shards(row, column)), row, column)

    missing = tiling.missing(done)
    venue.run(tasks(missing), int(missing.sum()), Setting(options, pairs.job()), home)


def _distances(
    rows: Block, columns: Block | None, rotations: bool, scale: float, options: Options, *shards: np.ndarray
) -> np.ndarray:
    x = rows.collection(shards[0])
    y = x if columns is None else columns.collection(shards[1])
    result = np.empty((len(x), len(y)), x.dtype)
    fill_matrix(x, y, rotations, options, Home(), result)
    return unscaled(result, scale)


def _save(store: Store, row: int, column: int, mirrored: bool, tile: np.ndarray) -> None:
    store.write({(row, column): tile} | ({(column, row): tile.T} if mirrored else {}))
