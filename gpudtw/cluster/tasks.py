"""A unit of work that runs alike in this process and on a worker."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpudtw import backends
from gpudtw.arrays import Home
from gpudtw.options import Options


class Shard(NamedTuple):
    """Input that is loaded when a task first needs it."""

    key: Hashable | None  # None if only one task needs it
    load: Callable[[], np.ndarray]


class Task(NamedTuple):
    """`compute` and `save` are pickled. A task may run more than once."""

    compute: Callable[..., Any]  # takes the options and an array for each shard
    shards: tuple[Shard, ...]
    collect: Callable[[Any], None] | None = None  # takes the result, in the caller's thread
    save: Callable[[Any], None] | None = None  # or takes it where it was computed


@dataclass(frozen=True)
class Setting:
    """What all tasks of a job share."""

    options: Options
    job: backends.Job

    def settled(self, home: Home) -> Options:
        """For scaled blocks. The device is chosen for the whole job: no single task would repay starting a GPU."""
        device, cost = backends.device_for(self.options, home, self.job), self.options.cost.scaled(self.job.scale)
        return self.options.replace(device=device, cost=cost, progress=False)


def perform(setting: Setting, compute: Callable[..., Any], save: Callable[[Any], None] | None, *shards: Any) -> Any:
    """A task's life on a worker."""
    result = compute(setting.settled(Home()), *shards)
    return result if save is None else save(result)
