"""The CPU backend: serial SIMD kernels that release the GIL, run over tiles by a pool of threads.

Numba's own threading layers abort under concurrent calls or after a fork, so they are not used.
"""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from gpudtw._backends.cpu import arrange, batched, bounds, soft, soft_gaps, stretches, zscores
from gpudtw._backends.cpu.arguments import fields_of, frozen
from gpudtw._backends.cpu.cell import variant_of
from gpudtw._backends.cpu.costs import fill
from gpudtw._backends.cpu.paths import CpuAligner
from gpudtw._backends.cpu.vectors import REGISTER_BITS, lane_count
from gpudtw._backends.protocol import Aligner, Form, ProgressCallback, Query, TileLimits, WorkShape
from gpudtw._core.arrays import Array, to_host_briefly
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw.measures.cost import SQUARED, Cost
from gpudtw.measures.softness import Derivatives


class CpuBackend:
    name = f"cpu ({REGISTER_BITS}-bit vectors)"
    xp = np

    def __init__(self, cost: Cost = SQUARED) -> None:
        self.cost, self._bound_variant = cost, variant_of(cost.of_bounds)

    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return 1.2e9 * lane_count(dtype) * 2 / (channels + 1)

    def tile_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        rate = self.cell_rate(dtype, channels)
        return TileLimits(rate * 2e-3, rate * 0.08, 1 << 16, (1 << 19) // channels, 24)

    def search_limits(self, dtype: np.dtype, channels: int) -> TileLimits:
        return TileLimits(self.cell_rate(dtype, channels) * 2e-3, np.inf, 1 << 20, (1 << 19) // channels, 3)

    def threads(self, allowed: int) -> int:
        return allowed

    def session(self) -> AbstractContextManager["CpuBackend"]:
        return nullcontext(self)

    def tile(self) -> AbstractContextManager[None]:
        return nullcontext()

    def receive(self, array: Array) -> np.ndarray:
        return to_host_briefly(array)

    def costs(
        self, x: Batch, y: Batch, pairing: Pairing, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> np.ndarray:
        dtype, work = x.values.dtype, WorkShape.between(pairing, x, y)
        if pairing is Pairing.MATCHED:
            pairs = np.repeat(np.arange(len(x), dtype=np.int32), 2).reshape(-1, 2)
            return fill(
                np.empty(len(x), dtype), x, y, variant_of(self.cost, x.channels), pairs, work, on_progress, cutoffs
            )
        pairs = batched.matrix_order(len(x), len(y), pairing is Pairing.TRIANGLE, lane_count(dtype))
        costs = fill(
            np.zeros((len(x), len(y)), dtype),
            x,
            y,
            variant_of(self.cost, x.channels),
            pairs,
            work,
            on_progress,
            cutoffs,
        )
        return costs + costs.T if pairing is Pairing.TRIANGLE else costs

    def listed_costs(
        self, x: Batch, y: Batch, pairs: Array, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> np.ndarray:
        work = WorkShape.between(Pairing.RECTANGLE, x, y)._replace(pairs=len(pairs))
        return fill(
            np.empty(len(pairs), x.values.dtype),
            x,
            y,
            variant_of(self.cost, x.channels),
            pairs,
            work,
            on_progress,
            cutoffs,
        )

    def sliding_max(self, values: Array, reach: int) -> np.ndarray:
        rows = values.reshape(-1, values.shape[-1])
        return bounds.sliding_max(rows, min(reach, rows.shape[1] - 1)).reshape(values.shape)

    def gaps(self, x: Array, y: Array) -> np.ndarray:
        x, y = x.reshape(len(x), x.shape[1], -1), y.reshape(len(y), 2, -1)
        # y would not fill the lanes, so the sides are swapped.
        if x.shape[1] == 2 and len(y) < min(len(x), lane_count(x.dtype)):
            return np.ascontiguousarray(bounds.gaps(y, x, None, self._bound_variant).T)
        return bounds.gaps(x, y, None if x.shape[1] == 2 else True, self._bound_variant)

    def listed_gaps(self, x: Array, y: Array, pairs: Array) -> np.ndarray:
        return bounds.listed_gaps(x.reshape(len(x), 2, -1), y.reshape(len(y), 2, -1), pairs, self._bound_variant)

    def keep_nearest(self, best: Array, indices: Array, rows: Array, columns: Array, distances: Array) -> None:
        arrange.keep_nearest(best, indices, *map(np.ascontiguousarray, (rows, columns, distances)))

    def moments(self, planes: Array, length: int) -> np.ndarray:
        return stretches.moments(planes, length)

    def stretch_bounds(
        self, planes: Array, moments: Array, terms: Array, order: Array, cutoff: float, bounds: Array
    ) -> None:
        stretches.add_bounds(planes, moments, terms, order, cutoff, bounds, None if terms.shape[1] == 2 else True)

    def stretch_costs(
        self, planes: Array, moments: Array, starts: Array, query: Query, cutoff: float, on_progress: ProgressCallback
    ) -> np.ndarray:
        batch = query.batch
        channels, radius = None if batch.channels == 1 else batch.channels, int(batch.radii[0])
        on_progress(0)
        job = batch.values, query.envelope, channels, radius, query.normalize, cutoff
        return stretches.costs(planes, moments, starts, *job)

    def place(self, block: Array, rows: np.ndarray, columns: np.ndarray, result: Array, form: Form, size: int) -> None:
        if result.ndim == 1:
            arrange.place_condensed(block, rows, columns, result, size, form is Form.CONDENSED)
        else:
            arrange.place(block, rows, columns, result, form is Form.MIRRORED)

    def standardize(self, batch: Batch, result: Array) -> None:
        zscores.standardize(frozen(batch.values), batch.starts, batch.lengths, result)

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
        soft.soft(x, y, pairing, WorkShape.between(pairing, x, y), gamma, values, wanted, on_progress, tables)

    def squared_gaps(self, x: Batch, y: Batch, location: ArrayLocation, tables: Array) -> None:
        soft_gaps.squared_gaps(fields_of(x), fields_of(y), tables)

    def gap_gradients(
        self, x: Batch, y: Batch, location: ArrayLocation, alignments: Array, wanted: Derivatives
    ) -> None:
        columns = alignments.shape[2]
        for gradients, sides, pitches in (wanted.x, (x, y), (columns, 1)), (wanted.y, (y, x), (1, columns)):
            if gradients is not None:
                soft_gaps.gap_gradients(*map(fields_of, sides), alignments, pitches, gradients)

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        return CpuAligner(x, owners, y, variant_of(self.cost, x.channels))
