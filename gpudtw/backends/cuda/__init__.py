"""The CUDA backend: CuPy launches the kernels in kernels/."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gpudtw.arrays import Array
from gpudtw.backends.cuda import costs
from gpudtw.backends.cuda.cards import WARPS_A_BLOCK, Card
from gpudtw.backends.cuda.source import instance
from gpudtw.backends.protocol import Form, Tick, TileLimits
from gpudtw.batch import Batch, Layout

MOST_STREAMS = 6  # enough to keep the card busy while other threads transfer and store their tiles


class CudaBackend:
    """With `resident` input, work is queued on the caller's stream. Otherwise each thread has its own."""

    def __init__(self, card: Card, resident: bool) -> None:
        self.card, self.resident = card, resident
        self.name = f"cuda:{card.index} ({card.name})"
        self._queued: list[Any] = []

    def tile_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        rate = self.card.cell_rate(dtype, channels)
        seconds, block_bytes, side_bytes = (0.2, 1 << 27, 1 << 29) if self.resident else (0.06, 1 << 24, 1 << 22)
        pairs, values = (min(size, self.card.memory // 128) // dtype.itemsize for size in (block_bytes, side_bytes))
        return TileLimits(rate * 1e-3, rate * seconds, pairs, values // channels, 2)

    def threads(self, allowed: int) -> int:
        return 1 if self.resident else min(allowed, MOST_STREAMS)

    @contextmanager
    def tile(self) -> Iterator[None]:
        if not self.resident:
            with self.card.own_stream():
                yield
            return
        if len(self._queued) > 1:  # stay one tile ahead of the card, so that Ctrl-C stops it soon
            self._queued.pop(0).synchronize()
        yield
        self._queued.append(self.card.cupy.cuda.get_current_stream().record())

    def receive(self, array: Array) -> Array:
        return self.card.cupy.asarray(array)

    def costs(self, x: Batch, y: Batch, layout: Layout, tick: Tick) -> Array:
        return costs.costs(self.card, x, y, layout, tick)

    def place(self, block: Array, rows: np.ndarray, columns: np.ndarray, result: Array, form: Form, size: int) -> None:
        indices = self.receive(np.concatenate([rows, columns]))
        patches = -(-len(rows) // 8) * -(-len(columns) // 16)
        arguments = block, indices, len(rows), len(columns), result, form, np.int64(size)
        self.card.launch(instance("place", block.dtype), patches * WARPS_A_BLOCK, *arguments)

    def standardize(self, batch: Batch, result: Array) -> None:
        starts, lengths = self.receive(batch.starts), self.receive(batch.lengths)
        arguments = batch.values, starts, lengths, len(batch), batch.channels, result
        self.card.launch(instance("standardize", result.dtype), len(batch) * batch.channels, *arguments)
