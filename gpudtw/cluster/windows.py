"""Leave-one-out neighbours under many windows as tasks, each a band of rows against all the series."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from gpudtw.arrays import Home
from gpudtw.cluster.blocks import Block, Blocks
from gpudtw.cluster.checkpoints import Checkpoint
from gpudtw.cluster.running import Venue
from gpudtw.cluster.store import describe
from gpudtw.cluster.tasks import Setting, Task
from gpudtw.cluster.tiling import Pairs, even_cut
from gpudtw.narrowing import nearest_by_radius
from gpudtw.options import Options
from gpudtw.series import Collection
from gpudtw.units import unscaled
from gpudtw.window import Window

MOST_PAIRS = 1 << 26
LEAST_ROWS = 64  # a task lays out all the series for each window, which fewer rows would not repay


def score_by_radius(
    x: Collection,
    radii: list[int],
    k: int,
    options: Options,
    home: Home,
    venue: Venue,
    score: Callable[[int, slice, np.ndarray, np.ndarray], None],
) -> None:
    """Hand `score` what `nearest_by_radius` yields, in any order."""
    pairs, whole = Pairs(x, x, Window(None, radii[0]), False, options.cost), Blocks(x, len(x))
    tile = even_cut(len(x), max(LEAST_ROWS, pairs.a_task(MOST_PAIRS) // len(x))), len(x)
    checkpoint = Checkpoint(
        venue.path,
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
            score(radius, rows, unscaled(near, x.scale), who)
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
        venue.run(tasks(), len(missing), Setting(options, pairs.job()), home)


def _narrow_band(
    block: Block, band: slice, height: int, radii: list[int], k: int, options: Options, shard: np.ndarray
) -> np.ndarray:
    record, places = np.full((2, len(radii), height, k), np.nan), {radius: place for place, radius in enumerate(radii)}
    for radius, rows, *found in nearest_by_radius(block.collection(shard), radii, k, options, Home(), band):
        record[:, places[radius], rows.start - band.start : rows.stop - band.start] = found
    return record.ravel()
