"""Spreads the Dask workers of one host over its cards. Each thread has a seat, and the seats are shared out evenly."""

import itertools
import os
import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from gpudtw._distributed import libraries

_thread, _thread_numbers = threading.local(), itertools.count()


class Seats(NamedTuple):
    """Those of one worker."""

    first: int
    threads: int
    total: int  # among the workers that see the same cards


class Seating:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._visible: dict[str, str | None] = {}

    def seats(self, threads: Mapping[str, int]) -> dict[str, Seats]:
        """By address. Workers that were given cards of their own, as by dask-cuda or Slurm, are left to them."""
        if arrivals := [worker for worker in threads if worker not in self._visible]:
            self._visible |= self.client.run(os.getenv, "CUDA_VISIBLE_DEVICES", workers=arrivals, on_error="ignore")
        neighbours = defaultdict(list)
        for worker in sorted(threads):
            neighbours[urlsplit(worker).hostname, self._visible.get(worker)].append(worker)
        seats: dict[str, Seats] = {}
        for workers in neighbours.values():
            *firsts, total = itertools.accumulate(map(threads.__getitem__, workers), initial=0)
            seats |= {
                worker: Seats(first, threads[worker], total) for worker, first in zip(workers, firsts, strict=True)
            }
        return seats


def card_position(seats: Mapping[str, Seats]) -> float | None:
    """On a worker: where this thread's card lies among those that it sees, from 0 up to 1."""
    if not seats or (own := seats.get(libraries.distributed().get_worker().address)) is None:
        return None
    if not hasattr(_thread, "number"):
        _thread.number = next(_thread_numbers)
    return (own.first + _thread.number % own.threads) / own.total
