"""Feeds tasks to a Dask cluster, a few at a time, and sends again what a lost worker took with it.

Dask cannot rebuild scattered input: it cancels whatever depends on that. The scheduler sees only
arrays, bytes and one small function, so it needs no gpudtw.
"""

import math
import pickle
import queue
import time
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.messages import warn
from gpudtw._core.sources import source_digest
from gpudtw._distributed import libraries
from gpudtw._distributed.seats import Seating
from gpudtw._distributed.shard_cache import ShardCache
from gpudtw._distributed.tasks import Task, TaskContext, perform
from gpudtw._inputs.options import Options

TASKS_PER_THREAD = 3  # one runs while the others cover the round trip
# An adaptive cluster grows only while its tasks would keep each thread busy for several seconds.
QUEUED_SECONDS, MOST_TASKS_PER_THREAD = 10.0, 16
ATTEMPTS = 10
CONNECT_SECONDS = 5
POLL_SECONDS = 0.2
ROSTER_SECONDS = 1.0  # between looks for workers that have come or gone
PATIENT_SECONDS = 10.0  # without a worker, before saying so


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at this address, or None without one."""
    if address is None:
        yield None
        return
    try:
        client = libraries.distributed().Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"No Dask scheduler answered at {address} within {CONNECT_SECONDS} seconds.") from error
    with client:
        yield client


def require_usable(client: Any, options: Options) -> None:
    if not isinstance(client, libraries.distributed().Client):
        raise TypeError(f"client must be a distributed.Client, such as Client(address); got {client!r}.")
    if client.asynchronous:
        raise ValueError("client must not be asynchronous: this call waits for its result.")
    if options.has_several_cards:
        raise ValueError('A cluster spreads its workers over their cards by itself, so pass device="cuda".')
    if options.n_jobs not in (None, 1):
        raise ValueError("n_jobs has no effect on a cluster, where a task uses one thread. Start more workers.")
    _require_connection(client)


def run(client: Any, tasks: Iterable[Task], context: TaskContext, advance: ProgressCallback) -> None:
    dispatcher = _Dispatcher(client, replace(context, options=context.options.replace(n_jobs=1)), advance)
    try:
        dispatcher.run(iter(tasks))
    finally:
        dispatcher.release()


class _Flight(NamedTuple):
    task: Task
    worker: str
    inputs: list[Any]  # futures
    attempt: int


class _Dispatcher:
    def __init__(self, client: Any, context: TaskContext, advance: ProgressCallback) -> None:
        self.client, self.context, self.advance = client, context, advance
        self.entry, self.shard_cache = _entry_point(), ShardCache(client)
        self.flights: dict[Any, _Flight] = {}  # by future
        self.landed: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.threads: dict[str, int] = {}  # by worker
        self.load: Counter[str] = Counter()
        self.roster_due = 0.0
        self.task_seconds = deque([0.0], maxlen=3)  # The least counts, since a worker's first task compiles.
        self.seating = Seating(client) if context.options.device in ("auto", "cuda") else None

    def run(self, tasks: Iterator[Task]) -> None:
        task = next(tasks, None)
        while task is not None or self.flights:
            self._update_roster()
            while task is not None and len(self.flights) < self._tasks_per_thread() * sum(self.threads.values()):
                self._submit(task, attempt=1)
                task = next(tasks, None)
            try:
                future = self.landed.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            self._land(future)

    def release(self) -> None:
        """Tasks that have not started are cancelled. Dask cannot stop one that runs."""
        futures = [*self.flights, *self.shard_cache.futures()]
        futures += {future for flight in self.flights.values() for future in flight.inputs}
        if futures and self.client.status == "running":
            self.client.cancel(futures)

    def _tasks_per_thread(self) -> int:
        """A long queue holds older cutoffs and more input, so it is kept only where it can make a cluster grow."""
        if (seconds := min(self.task_seconds)) * MOST_TASKS_PER_THREAD < QUEUED_SECONDS / 2:
            return TASKS_PER_THREAD
        return max(TASKS_PER_THREAD, min(MOST_TASKS_PER_THREAD, math.ceil(QUEUED_SECONDS / seconds)))

    def _update_roster(self) -> None:
        _require_connection(self.client)
        if time.monotonic() >= self.roster_due:
            self.threads = self._roster() or self._first_workers()
            self.roster_due = time.monotonic() + ROSTER_SECONDS
            self._recall_stranded()
            if self.seating is not None:
                self.context = replace(self.context, seats=self.seating.seats(self.threads))

    def _roster(self) -> dict[str, int]:
        _require_connection(self.client)
        try:
            return self.client.nthreads()
        except OSError as error:
            raise _disconnected() from error

    def _first_workers(self) -> dict[str, int]:
        """Waits without limit, since a batch queue may be slow to supply one."""
        demand = self.client.submit(int, pure=False)  # an adaptive cluster starts workers only for waiting tasks
        complain_at = time.monotonic() + PATIENT_SECONDS
        try:
            while not (threads := self._roster()):
                if time.monotonic() >= complain_at:
                    complain_at = float("inf")
                    warn("The cluster has no workers. Waiting for one.", RuntimeWarning)
                time.sleep(POLL_SECONDS)
        finally:
            demand.release()
        return threads

    def _recall_stranded(self) -> None:
        """The tasks of a worker that has left would wait for ever for its copies of the shards."""
        self.shard_cache.keep_only(self.threads)
        if stranded := [future for future, flight in self.flights.items() if flight.worker not in self.threads]:
            self.client.cancel(stranded)

    def _submit(self, task: Task, attempt: int) -> None:
        # Without this hint Dask queues tasks where their input already is, and other workers must steal them.
        worker = min(self.threads, key=lambda address: self.load[address] / self.threads[address])
        work = partial(perform, self.context, task.compute, task.save)
        payload = libraries.cloudpickle().dumps(work)  # a cost function travels whole
        try:
            inputs = [self.shard_cache.at(worker, shard) for shard in task.shards]
            future = self.client.submit(
                self.entry,
                payload,
                *inputs,
                key=f"gpudtw-{uuid.uuid4().hex}",
                workers=[worker],
                allow_other_workers=True,
            )
        except (OSError, KeyError, CancelledError) as error:  # A worker left meanwhile.
            self._retry(task, attempt, error)
            return
        self.flights[future] = _Flight(task, worker, inputs, attempt)
        self.load[worker] += 1
        future.add_done_callback(self.landed.put)

    def _land(self, future: Any) -> None:
        flight = self.flights[future]  # it stays listed if it failed, so that `release` finds its input
        try:
            result, seconds = future.result()
        except (CancelledError, libraries.distributed().KilledWorker) as error:
            self._forget(future)
            self._retry(flight.task, flight.attempt, error)
            return
        self._forget(future)
        self.task_seconds.append(seconds)
        if flight.task.collect is not None:
            flight.task.collect(result)
        self.advance(1)

    def _forget(self, future: Any) -> None:
        self.load[self.flights.pop(future).worker] -= 1
        future.release()

    def _retry(self, task: Task, attempt: int, error: BaseException) -> None:
        self.roster_due = 0.0
        self._update_roster()
        if attempt == ATTEMPTS:
            raise RuntimeError(
                f"The cluster lost the same task {ATTEMPTS} times. Its workers may be dying at a memory limit; "
                f"look in their logs. The last cause: {error!r}"
            ) from error
        self._submit(task, attempt + 1)


def _entry_point() -> Callable[..., Any]:
    """A nested function is pickled by value, so it runs even on a worker that has the wrong gpudtw or none."""
    from gpudtw import __version__ as version

    digest = source_digest()

    def enter(payload: bytes, *shards: Any) -> Any:
        import distributed

        try:
            from gpudtw import __version__ as own
        except ImportError as error:
            own = f"none that imports ({error})"
        if own == version:  # Between releases, one version number covers many commits.
            from gpudtw._core import sources

            own = own if sources.source_digest() == digest else f"other code of version {own}"
        if own != version:
            raise RuntimeError(
                f"The caller has gpudtw {version}, but worker {distributed.get_worker().address} has {own}. "
                "Install the same version on every worker."
            )
        start = time.perf_counter()
        return pickle.loads(payload)(*shards), time.perf_counter() - start

    return enter


def _require_connection(client: Any) -> None:
    if client.status != "running":
        raise _disconnected()


def _disconnected() -> ConnectionError:
    return ConnectionError("The client has no connection to a Dask scheduler: it was closed, or the scheduler is gone.")
