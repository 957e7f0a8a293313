"""Leave-one-out neighbours under many windows as tasks, each a band of rows against all the series."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gpudtw._core.location import ArrayLocation
from gpudtw._distributed.blocks import Block, Blocks
from gpudtw._distributed.checkpoints import Checkpoint
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.store import describe
from gpudtw._distributed.tasks import Task, TaskContext
from gpudtw._distributed.tiling import Pairs, even_cut
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._inputs.units import unscaled
from gpudtw.measures.window import Window
from gpudtw.neighbors.narrowing import Score, nearest_by_radius

MAX_PAIRS = 1 << 26
MIN_ROWS = 64  # a task lays out all the series for each window, which fewer rows would not repay


def score_by_radius(
    x: Collection,
    radii: list[int],
    k: int,
    options: Options,
    location: ArrayLocation,
    executor: Executor,
    score: Score,
) -> None:
    """As `nearest_by_radius`, but the rows come in any order."""
    pairs, whole = Pairs(x, x, Window(None, radii[0]), False, options.cost), Blocks(x, len(x))
    tile = even_cut(len(x), max(MIN_ROWS, pairs.pairs_per_task(MAX_PAIRS) // len(x))), len(x)
    checkpoint = Checkpoint(
        executor.path,
        lambda: describe("windows", pairs, options, k=k, radii=radii),
        tile,
        lambda tile: (-(-len(x) // tile[0]), 2 * len(radii) * tile[0] * k),
    )
    bands = Blocks(x, checkpoint.tile[0])
    missing = set(range(len(bands)))

    def use(number: int, record: np.ndarray) -> None:
        rows = bands.span(number)
        distances, indices = record.reshape(2, len(radii), bands.size, k)[:, :, : rows.stop - rows.start]
        for radius, near, who in zip(radii, distances.astype(x.dtype), indices.astype(np.int64), strict=True):
            score(radius, rows, unscaled(near, options.cost.distance_scale(x.scale)), who)
        missing.remove(number)

    def collect(number: int, record: np.ndarray) -> None:
        checkpoint.put(number, record)
        use(number, record)

    def tasks() -> Iterator[Task]:
        block = whole.block(0)
        for number in sorted(missing):
            compute = partial(_narrow_band, block, bands.span(number), bands.size, radii, k)
            yield Task(compute, (whole.shard(0),), partial(collect, number))

    with checkpoint:
        for number, record in checkpoint.records():
            use(number, record)
        executor.run(tasks(), len(missing), TaskContext(options, pairs.job()), location)


def _narrow_band(
    block: Block, band: slice, height: int, radii: list[int], k: int, options: Options, shard: np.ndarray
) -> np.ndarray:
    record, places = np.full((2, len(radii), height, k), np.nan), {radius: place for place, radius in enumerate(radii)}

    def keep(radius: int, rows: slice, *found: np.ndarray) -> None:
        record[:, places[radius], rows.start - band.start : rows.stop - band.start] = found

    nearest_by_radius(block.collection(shard), radii, k, options, ArrayLocation(), keep, band)
    return record.ravel()
