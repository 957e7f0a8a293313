"""Where a job runs and where it is kept, and the running of its tasks in this process."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpudtw import _backends
from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed import cards, dispatch
from gpudtw._distributed.store import store_path
from gpudtw._distributed.tasks import Task, TaskContext
from gpudtw._engine.progress import Progress
from gpudtw._inputs.options import Options

WRITERS = 4  # tiles that are saved while the next is computed


class Executor(NamedTuple):
    client: Any
    path: Path | None  # of the store

    @staticmethod
    def parse(options: Options, client: Any, path: Any = None, name: str = "checkpoint") -> "Executor | None":
        """None for a call that needs no cluster, no store and only one device."""
        if client is None and path is None and not options.has_several_cards:
            return None
        if client is not None:
            dispatch.require_usable(client, options)
        return Executor(client, None if path is None else store_path(path, name))

    def run(self, tasks: Iterable[Task], count: int, context: TaskContext, location: ArrayLocation) -> None:
        with Progress(count, context.options.progress) as progress:
            if self.client is None:
                devices = [context.settled(own, location) for own in _backends.each_card(context.options, location)]
                _run_here(tasks, devices, progress.advance)
            else:
                dispatch.run(self.client, tasks, context, progress.advance)


def _run_here(tasks: Iterable[Task], devices: list[Options], advance: ProgressCallback) -> None:
    """One at a time on each device, with all the threads."""
    in_turn = ((task, task.compute(devices[0], *arrays)) for task, arrays in _loaded(tasks))
    results = in_turn if len(devices) == 1 else cards.results(_loaded(tasks), devices)
    saving: deque[Future[None]] = deque()
    with ThreadPoolExecutor(WRITERS, "gpudtw-store") as writers, closing(results):
        for task, result in results:
            if task.collect is not None:
                task.collect(result)
            if task.save is not None:
                saving.append(writers.submit(task.save, result))
            while saving and (saving[0].done() or len(saving) > WRITERS):
                saving.popleft().result()
            advance(1)
        for write in saving:
            write.result()


def _loaded(tasks: Iterable[Task]) -> Iterator[cards.Loaded]:
    """Tasks that follow each other share their shards."""
    loaded: dict[Any, np.ndarray] = {}
    for task in tasks:
        loaded = {key: loaded[key] for key, _ in task.shards if key is not None and key in loaded}
        loaded.update((key, load()) for key, load in task.shards if key not in loaded)
        yield task, [loaded[key] for key, _ in task.shards]
