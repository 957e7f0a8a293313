"""Gets shards to Dask workers, once each.

Dask drops spare copies of a key whenever their worker is idle for a moment. So each worker gets a key
of its own for a shard, made there from the scattered one: Dask never drops an only copy.
"""

import uuid
from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpudtw._distributed.tasks import Shard

HELD_SHARDS = 10


@dataclass
class _Held:
    scattered: Any = None
    copies: dict[str, Any] = field(default_factory=dict)  # by worker


class ShardCache:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._held: dict[Hashable, _Held] = {}  # the most recently used last

    def at(self, worker: str, shard: Shard) -> Any:
        """A future of the shard on this worker. What the cluster has lost is sent again."""
        if shard.key is None:
            return self._scatter(shard, worker)
        held = self._held[shard.key] = self._held.pop(shard.key, _Held())
        if len(self._held) > HELD_SHARDS:
            del self._held[next(iter(self._held))]
        if _is_gone(held.copies.get(worker)):
            if _is_gone(held.scattered):
                held.scattered = self._scatter(shard, worker)
            key = f"shard-{uuid.uuid4().hex}"
            held.copies[worker] = self.client.submit(np.asarray, held.scattered, key=key, workers=[worker])
        return held.copies[worker]

    def keep_only(self, workers: Container[str]) -> None:
        for held in self._held.values():
            held.copies = {worker: copy for worker, copy in held.copies.items() if worker in workers}

    def futures(self) -> list[Any]:
        listed = (future for held in self._held.values() for future in (held.scattered, *held.copies.values()))
        return [future for future in listed if future is not None]

    def _scatter(self, shard: Shard, worker: str) -> Any:
        # A key made from the content could be one that an earlier call is still releasing.
        return self.client.scatter(shard.load(), workers=[worker], hash=False, timeout=1)


def _is_gone(future: Any) -> bool:
    return future is None or future.status not in ("pending", "finished")
