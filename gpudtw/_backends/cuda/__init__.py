"""The CUDA backend: CuPy launches the kernels in kernels/."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from gpudtw._backends.cuda import costs, nearest, soft, soft_gaps
from gpudtw._backends.cuda.cards import WARPS_PER_BLOCK, Card
from gpudtw._backends.cuda.paths import CudaAligner
from gpudtw._backends.cuda.source import instance, variant_of
from gpudtw._backends.protocol import Aligner, Form, ProgressCallback, Query, TileLimits
from gpudtw._core.arrays import Array, to_gpu
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.cost import SQUARED, Cost
from gpudtw.measures.softness import Derivatives

GAP_TILE = 64  # as in kernels/gaps.cu
MAX_STREAMS = 6  # enough to keep the card busy while other threads transfer and store their tiles


class CudaBackend:
    """With `resident` input, work is queued on the caller's stream. Otherwise each thread has its own."""

    def __init__(self, card: Card, resident: bool, cost: Cost = SQUARED, tunes: bool = False) -> None:
        """If it `tunes`, its job is long enough to let the card choose among plans."""
        self.card, self.resident, self.cost, self.tunes = card, resident, cost, tunes
        self.name = f"cuda:{card.index} ({card.name})"
        self.xp = card.cupy
        self._queued: list[Any] = []

    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return self.card.cell_rate(dtype, channels)

    def tile_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        rate = self.cell_rate(dtype, channels)
        seconds, block_bytes, side_bytes = (0.2, 1 << 27, 1 << 29) if self.resident else (0.06, 1 << 24, 1 << 22)
        pairs, values = (min(size, self.card.memory // 128) // dtype.itemsize for size in (block_bytes, side_bytes))
        return TileLimits(rate * 1e-3, rate * seconds, pairs, values // channels, 2)

    def search_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        room = min(1 << 29, self.card.memory // 128) // dtype.itemsize
        return TileLimits(self.cell_rate(dtype, channels) * 5e-3, np.inf, room, room // 16 // channels, 1)

    def threads(self, allowed: int) -> int:
        return 1 if self.resident else min(allowed, MAX_STREAMS)

    @contextmanager
    def session(self) -> Iterator["CudaBackend"]:
        with nullcontext() if self.resident else self.card.own_stream():
            yield type(self)(self.card, True, self.cost, self.tunes)

    @contextmanager
    def tile(self) -> Iterator[None]:
        if not self.resident:
            with self.card.own_stream():
                yield
            return
        if len(self._queued) > 1:  # Stay one tile ahead of the card, so that Ctrl-C stops it soon.
            self._queued.pop(0).synchronize()
        yield
        self._queued.append(self.card.cupy.cuda.get_current_stream().record())

    def receive(self, array: Array) -> Array:
        return to_gpu(array)

    def costs(
        self, x: Batch, y: Batch, pairing: Pairing, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        return costs.costs(self.card, self.cost, x, y, pairing, on_progress, cutoffs, self.tunes)

    def listed_costs(
        self, x: Batch, y: Batch, pairs: Array, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        return costs.listed_costs(self.card, self.cost, x, y, pairs, on_progress, cutoffs)

    def sliding_max(self, values: Array, reach: int) -> Array:
        steps, result = values.shape[-1], self.xp.empty(values.shape, values.dtype)
        rows, reach = values.size // steps, min(reach, steps - 1)
        threads = rows * -(-steps // (2 * reach + 1))
        arguments = values, np.int64(rows), steps, reach, result
        self.card.launch(instance("sliding_max", values.dtype), -(-threads // 32), *arguments)
        return result

    def gaps(self, x: Array, y: Array) -> Array:
        result, side = self.xp.empty((len(x), len(y)), x.dtype), GAP_TILE
        blocks = -(-len(x) // side) * -(-len(y) // side)
        arguments = x, len(x), y, len(y), np.int64(y.size // len(y) // 2), result
        kernel = instance("gaps", x.dtype, x.shape[1] == 4, variant_of(self.cost.of_bounds))
        self.card.launch(kernel, blocks * WARPS_PER_BLOCK, *arguments)
        return result

    def listed_gaps(self, x: Array, y: Array, pairs: Array) -> Array:
        result = self.xp.empty(len(pairs), x.dtype)
        arguments = x, y, np.int64(y.size // len(y) // 2), pairs, len(pairs), result
        self.card.launch(instance("listed_gaps", x.dtype, variant_of(self.cost.of_bounds)), len(pairs), *arguments)
        return result

    def keep_nearest(self, best: Array, indices: Array, rows: Array, columns: Array, distances: Array) -> None:
        nearest.keep_nearest(self.xp, best, indices, rows, columns, distances)

    def moments(self, planes: Array, length: int) -> Array:
        channels, steps = planes.shape
        count = steps - length + 1
        result = self.xp.empty((channels, 3, count), planes.dtype)
        warps = channels * -(-count // length)
        self.card.launch(instance("moments", planes.dtype), warps, planes, channels, steps, length, result)
        return result

    def stretch_bounds(
        self, planes: Array, moments: Array, terms: Array, order: Array, cutoff: float, bounds: Array
    ) -> None:
        kernel = instance("stretch_bounds", planes.dtype, terms.shape[1] > 2)
        limit = planes.dtype.type(cutoff)
        arguments = planes, planes.shape[-1], moments, len(bounds), terms, order, len(order), limit, bounds
        self.card.launch(kernel, -(-len(bounds) // 32), *arguments)

    def stretch_costs(
        self, planes: Array, moments: Array, starts: Array, query: Query, cutoff: float, on_progress: ProgressCallback
    ) -> Array:
        return costs.stretch_costs(self.card, planes, moments, starts, query, cutoff, lambda _: on_progress(0))

    def place(self, block: Array, rows: np.ndarray, columns: np.ndarray, result: Array, form: Form, size: int) -> None:
        indices = self.receive(np.concatenate([rows, columns]))
        patches = -(-len(rows) // 8) * -(-len(columns) // 16)
        arguments = block, indices, len(rows), len(columns), result, form, np.int64(size)
        self.card.launch(instance("place", block.dtype), patches * WARPS_PER_BLOCK, *arguments)

    def standardize(self, batch: Batch, result: Array) -> None:
        starts, lengths = self.receive(batch.starts), self.receive(batch.lengths)
        arguments = batch.values, starts, lengths, len(batch), batch.channels, result
        self.card.launch(instance("standardize", result.dtype), len(batch) * batch.channels, *arguments)

    def soft(
        self,
        x: Batch,
        y: Batch,
        pairing: Pairing,
        gamma: float,
        location: ArrayLocation,
        values: Array,
        wanted: Derivatives | None,
        on_progress: ProgressCallback,
        tables: Array = None,
    ) -> None:
        soft.soft(self.card, x, y, pairing, gamma, location.on(self.card.index), values, wanted, tables)
        on_progress(pairing.count(len(x), len(y)))

    def squared_gaps(self, x: Batch, y: Batch, location: ArrayLocation, tables: Array) -> None:
        soft_gaps.squared_gaps(self.card, x, y, location, tables)

    def gap_gradients(
        self, x: Batch, y: Batch, location: ArrayLocation, alignments: Array, wanted: Derivatives
    ) -> None:
        soft_gaps.gap_gradients(self.card, x, y, location, alignments, wanted)

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        return CudaAligner(self.card, self.cost, x, owners, y)
