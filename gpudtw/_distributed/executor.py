"""Where a job runs and where it is kept, and the running of its tasks in this process."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed import dispatch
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
        """None for a call that needs neither a cluster nor a store."""
        if client is None and path is None:
            return None
        if client is not None:
            dispatch.require_usable(client, options)
        return Executor(client, None if path is None else store_path(path, name))

    def run(self, tasks: Iterable[Task], count: int, context: TaskContext, location: ArrayLocation) -> None:
        with Progress(count, context.options.progress) as progress:
            if self.client is None:
                _run_here(tasks, context.settled(location), progress.advance)
            else:
                dispatch.run(self.client, tasks, context, progress.advance)


def _run_here(tasks: Iterable[Task], options: Options, advance: ProgressCallback) -> None:
    """One at a time, each on all the threads."""
    loaded: dict[Any, np.ndarray] = {}
    saving: deque[Future[None]] = deque()
    with ThreadPoolExecutor(WRITERS, "gpudtw-store") as writers:
        for task in tasks:
            loaded = {key: loaded[key] for key, _ in task.shards if key is not None and key in loaded}
            loaded.update((key, load()) for key, load in task.shards if key not in loaded)
            result = task.compute(options, *(loaded[key] for key, _ in task.shards))
            if task.collect is not None:
                task.collect(result)
            if task.save is not None:
                saving.append(writers.submit(task.save, result))
            while saving and (saving[0].done() or len(saving) > WRITERS):
                saving.popleft().result()
            advance(1)
        for write in saving:
            write.result()
