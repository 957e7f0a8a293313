"""A subsequence search as tasks, each a piece of the recording that goes to one worker."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpudtw.arrays import Array, Home, to_host
from gpudtw.cluster.running import Venue
from gpudtw.cluster.tasks import Setting, Shard, Task
from gpudtw.matches import Pool

LEAST_VALUES, MOST_VALUES = 1 << 18, 1 << 22  # in a piece
PIECES = 64  # in a recording between those limits


def scan(
    samples: Array, length: int, pool: Pool, scan_piece: Callable[..., Any], setting: Setting, venue: Venue
) -> None:
    """`scan_piece` takes an empty pool, an offset, the options and some samples, and returns its candidates."""
    count, channels = len(samples) - length + 1, samples.shape[1]
    size = max(min(max(count // PIECES, LEAST_VALUES // channels), MOST_VALUES // channels), 4 * length)

    def task(first: int) -> Task:
        piece = Shard(None, lambda: np.ascontiguousarray(to_host(samples[first : first + size + length - 1])))
        return Task(partial(scan_piece, pool.emptied(), first), (piece,), lambda found: pool.add(*found))

    firsts = range(0, count, size)
    venue.run(map(task, firsts), len(firsts), setting, Home())
