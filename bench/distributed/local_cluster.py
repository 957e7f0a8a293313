"""A real Dask scheduler and worker processes that listen only on the loopback interface."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def local_client(workers: int, processes: bool = True) -> Iterator[Any]:
    """The scheduler runs in this process. A worker has one thread, and is started again if it is killed."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=workers,
            processes=processes,
            threads_per_worker=1,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health endpoint would take port 8787
            memory_limit=None,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
