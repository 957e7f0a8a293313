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
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch, Pairing

CPU_CELL_RATE = 4e8  # between that of arithmetic and that of trigonometry
GPU_SLOWDOWN = 40  # against the tuned kernels


class _Swept:
    """Cutoffs go unused, so that a bad point cost is an error whatever the order of the pairs."""

    xp: Any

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
        return function_sweep(self.cost, x, y, work)


class CudaFunctionBackend(_Swept, CudaBackend):
    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return self.card.cell_rate(dtype, channels) / GPU_SLOWDOWN

    def sweep(self, x: Batch, y: Batch, work: WorkShape, tracing: bool = False) -> Sweep:
        return CudaSweep(self.card, self.cost, x, y, work, self.cell_rate(x.values.dtype, x.channels), tracing)
