"""A search within a radius as tasks, each a tile that returns its pairs."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np

from gpudtw._core.arrays import to_host
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed.blocks import Block
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.tasks import Task, TaskContext
from gpudtw._distributed.tiling import Pairs, Tiling
from gpudtw._inputs.options import Options
from gpudtw._pruning import cascade
from gpudtw._pruning.collectors import Within
from gpudtw._pruning.rotations import search_plan

MAX_PAIRS = 1 << 22  # in a tile, all of which may lie within the radius

Found = tuple[list[np.ndarray], Counter[str]]  # rows, columns and distances; and the pairs that each stage settled


def search(pairs: Pairs, within: Within, options: Options, location: ArrayLocation, executor: Executor) -> Counter[str]:
    """As `cascade.search`, for a collector on the host."""
    tiling, settled = Tiling(pairs, pairs.tile_shape(pairs.pairs_per_task(MAX_PAIRS))), Counter[str]()
    missing = tiling.missing(np.zeros((len(tiling.rows), len(tiling.columns)), bool))

    def collect(row: int, column: int, found: Found) -> None:
        (rows, columns, distances), counts = found
        within.add(rows + tiling.rows.span(row).start, columns + tiling.columns.span(column).start, distances)
        settled.update(counts)

    def tasks() -> Iterator[Task]:
        for row, column in tiling.ordered(missing):
            compute = partial(_search_tile, *tiling.blocks(row, column), within.radius, pairs.rotations)
            yield Task(compute, tiling.shards(row, column), partial(collect, row, column))

    executor.run(tasks(), int(missing.sum()), TaskContext(options, pairs.job()), location)
    return settled


def _search_tile(
    rows: Block, columns: Block | None, radius: np.floating, rotations: bool, options: Options, *shards: np.ndarray
) -> Found:
    """A pair of a triangle is returned once."""
    x = rows.collection(shards[0])
    plan = search_plan(x, x if columns is None else columns.collection(shards[1]), rotations, options, ArrayLocation())
    with plan.session() as backend:
        within = Within(backend.xp, radius, False, lambda _: None)
        settled = cascade.search(plan, within, lambda _: None, skip_self=columns is None)
        return list(map(to_host, within.ranked())), settled
