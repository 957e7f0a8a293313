"""Backends for DTW with a step pattern, an open end or a shaped window, which the tuned kernels' padding rules out.

They are the usual backends, with costs and paths from a sweep that tests its borders and reads its moves from a table.
"""

from typing import Any

import numpy as np

from gpudtw._backends.cpu import CpuBackend
from gpudtw._backends.cuda import CudaBackend
from gpudtw._backends.protocol import Aligner, ProgressCallback
from gpudtw._backends.stepped.devices import GPU_SLOWDOWN, CpuSweep, CudaSweep, FunctionSweep
from gpudtw._backends.stepped.sweeping import SteppedAligner, Sweep
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch, Pairing

CPU_SLOWDOWN = 8  # against the tuned kernels, for one channel


class _Stepped:
    """Cutoffs go unused."""

    xp: Any

    def sweep(self, x: Batch, y: Batch) -> Sweep:
        raise NotImplementedError

    def costs(
        self, x: Batch, y: Batch, pairing: Pairing, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        xp = self.xp
        if pairing is Pairing.MATCHED:
            return self.listed_costs(x, y, xp.stack([xp.arange(len(x), dtype=np.int32)] * 2, axis=1), on_progress)
        costs, first_columns = xp.zeros((len(x), len(y)), x.values.dtype), xp.zeros((len(x), 1), np.int64)
        if pairing is Pairing.TRIANGLE:
            first_columns[:, 0] = xp.arange(1, len(x) + 1)
        down, across = (xp.arange(len(y)) >= first_columns).nonzero()
        costs[down, across] = self.listed_costs(x, y, xp.stack([down, across], axis=1).astype(np.int32), on_progress)
        return xp.ascontiguousarray(costs + costs.T) if pairing is Pairing.TRIANGLE else costs

    def listed_costs(
        self, x: Batch, y: Batch, pairs: Array, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        return self.sweep(x, y).costs(pairs, on_progress)

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        return SteppedAligner(self.sweep(x, y), owners)


class CpuSteppedBackend(_Stepped, CpuBackend):
    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return super().cell_rate(dtype, channels + 2 * CPU_SLOWDOWN)

    def sweep(self, x: Batch, y: Batch) -> Sweep:
        return (CpuSweep if self.cost.traits.scalable else FunctionSweep)(self.cost, x, y)


class CudaSteppedBackend(_Stepped, CudaBackend):
    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return super().cell_rate(dtype, 1) / (GPU_SLOWDOWN + 2 * channels)

    def sweep(self, x: Batch, y: Batch) -> Sweep:
        return CudaSweep(self.card, self.cost, x, y)
