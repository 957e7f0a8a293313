"""Backends for a point cost that the caller wrote: the usual ones, with costs and paths from other kernels.

The tuned kernels pad series and swap them, which only a built-in cost can bear. These sweep anti-diagonals
and call the function on the cells of the band alone.
"""

from typing import Any

import numpy as np

from gpudtw._backends.cpu import CpuBackend
from gpudtw._backends.cuda import CudaBackend
from gpudtw._backends.protocol import Aligner, ProgressCallback, WorkShape
from gpudtw._backends.user_cost import sweeping
from gpudtw._backends.user_cost.cpu_sweep import function_sweep
from gpudtw._backends.user_cost.cuda_sweep import CudaSweep
from gpudtw._backends.user_cost.sweeping import Sweep, SweptAligner
from gpudtw._core.arrays import Array, namespace
from gpudtw._core.batch import Batch, Pairing
from gpudtw.measures.cost import Cost
from gpudtw.measures.cost_function import CostFunction

CPU_CELL_RATE = 4e8  # between that of arithmetic and that of trigonometry
GPU_SLOWDOWN = 40  # against the tuned kernels


def point_function(cost: Cost, channels: int) -> tuple[Any, int]:
    """The function that the kernels call, and the channels that they give it."""
    if cost.traits.has_own_cell:
        return CostFunction.of(cost.measure.around(cost.point.python)), channels + 2  # type: ignore[union-attr]
    return cost.point, channels


def _as_plain_dtw(cost: Cost, x: Batch, y: Batch) -> tuple[Cost, Batch, Batch]:
    if not cost.traits.has_own_cell:
        return cost, x, y
    return Cost(point_function(cost, x.channels)[0], cost.penalty), _with_positions(x), _with_positions(y)


def _with_positions(batch: Batch) -> Batch:
    xp, lengths = namespace(batch.values), batch.lengths
    starts = np.cumsum(lengths) - lengths
    steps = np.arange(lengths.sum()) - np.repeat(starts, lengths)
    positions = np.stack([steps, np.repeat(lengths, lengths)], axis=1).astype(batch.values.dtype)
    values = batch.values[xp.asarray(np.repeat(batch.starts, lengths) + steps)]
    return Batch(xp.concatenate([values, xp.asarray(positions)], axis=1), starts, lengths, batch.radii)


class _Swept:
    """Cutoffs go unused, so that a bad point cost is an error whatever the order of the pairs."""

    xp: Any
    cost: Cost

    def sweep(self, x: Batch, y: Batch, work: WorkShape, tracing: bool = False) -> Sweep:
        raise NotImplementedError

    def costs(
        self, x: Batch, y: Batch, pairing: Pairing, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        xp, work = self.xp, WorkShape.between(pairing, x, y)
        pairs = xp.empty((len(x), 2) if pairing is Pairing.MATCHED else (len(x), len(y), 2), np.int32)
        pairs[..., 0] = xp.arange(len(x)) if pairing is Pairing.MATCHED else xp.arange(len(x))[:, None]
        pairs[..., 1] = xp.arange(len(y))
        return sweeping.costs(self.sweep(x, y, work), pairs.reshape(-1, 2), on_progress).reshape(pairs.shape[:-1])

    def listed_costs(
        self, x: Batch, y: Batch, pairs: Array, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        work = WorkShape.between(Pairing.RECTANGLE, x, y)._replace(pairs=len(pairs))
        return sweeping.costs(self.sweep(x, y, work), pairs, on_progress)

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        return SweptAligner(self.sweep(x, y, WorkShape.owned(x, owners, y), tracing=True), owners)


class CpuFunctionBackend(_Swept, CpuBackend):
    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return CPU_CELL_RATE * 2 / (channels + 1)

    def sweep(self, x: Batch, y: Batch, work: WorkShape, tracing: bool = False) -> Sweep:
        return function_sweep(*_as_plain_dtw(self.cost, x, y), work)


class CudaFunctionBackend(_Swept, CudaBackend):
    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return self.card.cell_rate(dtype, channels) / GPU_SLOWDOWN

    def sweep(self, x: Batch, y: Batch, work: WorkShape, tracing: bool = False) -> Sweep:
        rate = self.cell_rate(x.values.dtype, x.channels)
        return CudaSweep(self.card, *_as_plain_dtw(self.cost, x, y), work, rate, tracing)
