"""A unit of work that runs alike in this process and on a worker."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from gpudtw import _backends
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed.seats import Seats, card_position
from gpudtw._inputs.options import Options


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
class TaskContext:
    """What all tasks of a job share."""

    options: Options
    job: _backends.Job
    seats: Mapping[str, Seats] = field(default_factory=dict)  # of a cluster's workers

    def settled(self, options: Options, location: ArrayLocation) -> Options:
        """The options for a task's scaled blocks. The whole job picks the device, as one task would not repay a GPU."""
        options = _backends.settled(options, location, self.job)
        return options.replace(cost=options.cost.scaled(self.job.scale), progress=False)


def perform(context: TaskContext, compute: Callable[..., Any], save: Callable[[Any], None] | None, *shards: Any) -> Any:
    """A task's life on a worker."""
    options = context.options.replace(card_position=card_position(context.seats))
    result = compute(context.settled(options, ArrayLocation()), *shards)
    return result if save is None else save(result)
