"""A distance matrix as tasks, whose tiles land in the caller's array or in a store."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpudtw._core.arrays import Array
from gpudtw._core.batch import Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed.blocks import Block
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.store import Chunking, Store, describe
from gpudtw._distributed.tasks import Task, TaskContext
from gpudtw._distributed.tiling import Pairs, Tiling
from gpudtw._engine import distance_engine
from gpudtw._inputs.options import Options
from gpudtw._inputs.units import unscaled
from gpudtw.distances.matrices import fill_matrix

MAX_PAIRS = 1 << 22  # in a tile, which is also a chunk of the store


def into_array(pairs: Pairs, options: Options, location: ArrayLocation, executor: Executor, result: Array) -> None:
    tiling = Tiling(pairs, pairs.tile_shape(pairs.pairs_per_task(MAX_PAIRS)))
    place = distance_engine.into_matrix(result, pairs.pairing, len(pairs.y))

    def placed(task: Task, row: int, column: int) -> Task:
        pairing = pairs.pairing if row == column else Pairing.RECTANGLE
        return task._replace(collect=partial(place, pairing, tiling.rows.indices(row), tiling.columns.indices(column)))

    if result.size:
        _run(
            pairs, tiling, np.zeros((len(tiling.rows), len(tiling.columns)), bool), placed, options, location, executor
        )


def into_store(pairs: Pairs, options: Options, location: ArrayLocation, executor: Executor, path: Path) -> Any:
    """Returns the Zarr array, read-only."""
    store = Store.open(
        path,
        describe("distances", pairs, options),
        pairs.tile_shape(pairs.pairs_per_task(MAX_PAIRS)),
        lambda tile: Chunking((len(pairs.x), len(pairs.y)), tile, pairs.x.dtype),
    )

    def saved(task: Task, row: int, column: int) -> Task:
        return task._replace(save=partial(_save, store, row, column, pairs.symmetric and row != column))

    _run(pairs, Tiling(pairs, store.tile), store.written(), saved, options, location, executor)
    store.finish()
    return store.array()


def _run(
    pairs: Pairs,
    tiling: Tiling,
    done: np.ndarray,
    directed: Callable[[Task, int, int], Task],
    options: Options,
    location: ArrayLocation,
    executor: Executor,
) -> None:
    scale = options.cost.distance_scale(pairs.x.scale)

    def tasks(missing: np.ndarray) -> Iterator[Task]:
        for row, column in tiling.ordered(missing):
            compute = partial(_distances, *tiling.blocks(row, column), pairs.rotations, scale)
            yield directed(Task(compute, tiling.shards(row, column)), row, column)

    missing = tiling.missing(done)
    executor.run(tasks(missing), int(missing.sum()), TaskContext(options, pairs.job()), location)


def _distances(
    rows: Block, columns: Block | None, rotations: bool, scale: float, options: Options, *shards: np.ndarray
) -> np.ndarray:
    x = rows.collection(shards[0])
    y = x if columns is None else columns.collection(shards[1])
    result = np.empty((len(x), len(y)), x.dtype)
    fill_matrix(x, y, rotations, options, ArrayLocation(), result)
    return unscaled(result, scale)


def _save(store: Store, row: int, column: int, mirrored: bool, tile: np.ndarray) -> None:
    store.write({(row, column): tile} | ({(column, row): tile.T} if mirrored else {}))
