"""Runs tasks on threads that last for one call, so that nothing is left for a fork to inherit."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import TypeVar

from gpudtw.backends.protocol import Tick

Task = TypeVar("Task")


def run(work: Callable[[Task, Tick], None], tasks: Iterable[Task], threads: int, advance: Tick) -> None:
    """Call `work` on every task. An error or Ctrl-C stops all threads at their next tick."""
    pending = iter(tasks)
    head = list(islice(pending, threads))
    pending = chain(head, pending)
    if len(head) <= 1:
        for task in pending:
            work(task, advance)
        return

    lock, stop = threading.Lock(), threading.Event()

    def tick(amount: float) -> None:
        if stop.is_set():
            raise CancelledError
        advance(amount)

    def drain() -> None:
        while not stop.is_set():
            with lock:
                task = next(pending, None)
            if task is None:
                return
            work(task, tick)

    with ThreadPoolExecutor(len(head), "gpudtw") as pool:
        try:
            running = {pool.submit(drain) for _ in head}
            while running:  # the timeout lets Ctrl-C through where a plain wait would not
                finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
        finally:
            stop.set()
