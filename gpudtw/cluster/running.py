"""Where a job runs and where it is kept, and the running of its tasks in this process."""

import os
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpudtw.arrays import Home
from gpudtw.backends.protocol import Tick
from gpudtw.cluster import dispatch
from gpudtw.cluster.store import store_path
from gpudtw.cluster.tasks import Setting, Task
from gpudtw.options import Options
from gpudtw.progress import Progress

PathOption: TypeAlias = str | os.PathLike[str] | None

WRITERS = 4  # tiles that are saved while the next is computed


class Venue(NamedTuple):
    client: Any
    path: Path | None  # of the store

    @staticmethod
    def parse(options: Options, client: Any, path: Any = None, name: str = "checkpoint") -> "Venue | None":
        """None for a call that needs neither a cluster nor a store."""
        if client is None and path is None:
            return None
        if client is not None:
            dispatch.require_usable(client, options)
        return Venue(client, None if path is None else store_path(path, name))

    def run(self, tasks: Iterable[Task], count: int, setting: Setting, home: Home) -> None:
        with Progress(count, setting.options.progress) as progress:
            if self.client is None:
                _run_here(tasks, setting.settled(home), progress.advance)
            else:
                dispatch.run(self.client, tasks, setting, progress.advance)


def _run_here(tasks: Iterable[Task], options: Options, advance: Tick) -> None:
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
