"""Runs tasks on threads that last for one call, so that nothing is left for a fork to inherit."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from itertools import chain, islice

from gpudtw._backends.protocol import Backend, ProgressCallback
from gpudtw._core.arrays import ResultTooLargeError, is_out_of_memory, release_torch_cache
from gpudtw._core.location import ArrayLocation


def run[Task](
    work: Callable[[Task, ProgressCallback], None], tasks: Iterable[Task], threads: int, advance: ProgressCallback
) -> None:
    """Call `work` on every task. An error or Ctrl-C stops all threads at their next report."""
    pending = iter(tasks)
    head = list(islice(pending, threads)) if threads > 1 else []
    pending = chain(head, pending)
    if len(head) <= 1:
        for task in pending:
            work(task, advance)
        return

    lock, stop = threading.Lock(), threading.Event()

    def on_progress(amount: float) -> None:
        if stop.is_set():
            raise CancelledError
        advance(amount)

    def drain() -> None:
        while not stop.is_set():
            with lock:
                task = next(pending, None)
            if task is None:
                return
            work(task, on_progress)

    with ThreadPoolExecutor(len(head), "gpudtw") as pool:
        try:
            running = {pool.submit(drain) for _ in head}
            while running:  # The timeout lets Ctrl-C through where a plain wait would not.
                finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
        finally:
            stop.set()


def run_within_memory[Task](
    work: Callable[[Task, ProgressCallback], None],
    tasks: Iterable[Task],
    threads: int,
    advance: ProgressCallback,
    divide: Callable[[Task], list[Task]],
) -> None:
    """As `run`, but a task that runs out of memory is divided and tried again, so `work` must bear repeating.

    From then on tasks run one at a time, or a part might fail only for the memory that other threads hold.
    """
    pending = iter(tasks)
    failed: list[Task] = []

    def until_one_fails() -> Iterator[Task]:
        while not failed and (task := next(pending, None)) is not None:
            yield task

    def attempt(task: Task, on_progress: ProgressCallback, last_chance: bool = False) -> None:
        try:
            work(task, on_progress)
        except (MemoryError, RuntimeError) as error:
            if last_chance or isinstance(error, ResultTooLargeError) or not is_out_of_memory(error):
                raise
            failed.append(task)  # It is retried later, since the traceback here keeps its arrays alive.

    run(attempt, until_one_fails(), threads, advance)
    while failed:
        release_torch_cache()
        parts = divide(failed.pop())
        for part in parts:
            attempt(part, advance, last_chance=len(parts) == 1)
        if not failed:
            run(attempt, until_one_fails(), 1, advance)


def run_tiles[Task](
    backend: Backend,
    location: ArrayLocation,
    work: Callable[[Task, ProgressCallback], None],
    tasks: Iterable[Task],
    threads: int,
    advance: ProgressCallback,
    divide: Callable[[Task], list[Task]] | None = None,
) -> None:
    """Run each task on the right device and stream. Given `divide`, one that runs out of memory is done in parts."""

    def on_device(task: Task, on_progress: ProgressCallback) -> None:
        with location.entered(), backend.tile():
            work(task, on_progress)

    if divide is None:
        run(on_device, tasks, threads, advance)
    else:
        run_within_memory(on_device, tasks, threads, advance, divide)


def halves(span: slice) -> list[slice]:
    """A `divide` for tasks that are spans."""
    middle = (span.start + span.stop) // 2
    return [slice(span.start, middle), slice(middle, span.stop)] if middle > span.start else [span]
