"""Shares tasks among the cards of this machine, with a thread for each. A faster card takes more of them."""

from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from gpudtw._core.messages import warn
from gpudtw._distributed.tasks import Task
from gpudtw._inputs.options import Options

Loaded = tuple[Task, list[np.ndarray]]  # with the arrays of its shards
POLL_SECONDS = 0.1  # A wait without a limit would not let Ctrl-C through.


def results(tasks: Iterator[Loaded], cards: list[Options]) -> Generator[tuple[Task, Any], None, None]:
    """Each task with its result, in any order. A card that fails is left out from then on, unless it is the last."""
    idle, orphans, finished = cards[::-1], list[Loaded](), list[tuple[Task, Any]]()
    running: dict[Future[Any], tuple[Options, Loaded]] = {}
    with ThreadPoolExecutor(len(cards), "gpudtw-card") as pool:
        while True:
            while idle and (loaded := orphans.pop() if orphans else next(tasks, None)):
                card, (task, arrays) = idle.pop(), loaded
                running[pool.submit(task.compute, card, *arrays)] = card, loaded
            while finished:  # The cards are busy again before their results are put away.
                yield finished.pop()
            if not running:
                return
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                card, loaded = running.pop(future)
                try:
                    finished.append((loaded[0], future.result()))
                    idle.append(card)
                except (RuntimeError, MemoryError) as error:
                    if not (idle or running):
                        raise
                    warn(f"{card.device} failed, so the other cards do its work: {error}", RuntimeWarning)
                    orphans.append(loaded)
