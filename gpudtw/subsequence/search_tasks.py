"""A subsequence search as tasks, each a piece of the recording that goes to one worker."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpudtw._core.arrays import Array, to_host
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.tasks import Shard, Task, TaskContext
from gpudtw.subsequence.candidates import Pool

MIN_VALUES, MAX_VALUES = 1 << 18, 1 << 22  # in a piece
PIECES = 64  # in a recording between those limits


def scan(
    samples: Array, length: int, pool: Pool, scan_piece: Callable[..., Any], context: TaskContext, executor: Executor
) -> None:
    """`scan_piece` takes an empty pool, an offset, the options and some samples, and returns its candidates."""
    count, channels = len(samples) - length + 1, samples.shape[1]
    size = max(min(max(count // PIECES, MIN_VALUES // channels), MAX_VALUES // channels), 4 * length)

    def task(first: int) -> Task:
        piece = Shard(None, lambda: np.ascontiguousarray(to_host(samples[first : first + size + length - 1])))
        return Task(partial(scan_piece, pool.emptied(), first), (piece,), lambda found: pool.add(*found))

    firsts = range(0, count, size)
    executor.run(map(task, firsts), len(firsts), context, ArrayLocation())
