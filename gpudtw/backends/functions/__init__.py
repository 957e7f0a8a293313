"""Backends for a point cost that the caller wrote: the usual ones, with costs and paths from other kernels.

The tuned kernels pad series and swap them, which only a built-in cost can bear. These sweep anti-diagonals
and call the function on the cells of the band alone.
"""

from typing import Any

import numpy as np

from gpudtw.arrays import Array
from gpudtw.backends.cpu import CpuBackend
from gpudtw.backends.cuda import CudaBackend
from gpudtw.backends.functions import sweeping
from gpudtw.backends.functions.cpu_sweep import function_sweep
from gpudtw.backends.functions.cuda_sweep import CudaSweep
from gpudtw.backends.functions.sweeping import Sweep, SweptAligner
from gpudtw.backends.protocol import Aligner, Tick
from gpudtw.batch import Batch, Layout, Tables

CPU_CELL_RATE = 4e8  # between that of arithmetic and that of trigonometry
GPU_SLOWDOWN = 40  # against the tuned kernels


class _Swept:
    """Cutoffs go unused, so that a bad point cost is an error whatever the order of the pairs."""

    xp: Any

    def sweep(self, x: Batch, y: Batch, tables: Tables, tracing: bool = False) -> Sweep:
        raise NotImplementedError

    def costs(self, x: Batch, y: Batch, layout: Layout, tick: Tick, cutoffs: Array = None) -> Array:
        xp, tables = self.xp, Tables.between(layout, x, y)
        pairs = xp.empty((len(x), 2) if layout is Layout.MATCHED else (len(x), len(y), 2), np.int32)
        pairs[..., 0] = xp.arange(len(x)) if layout is Layout.MATCHED else xp.arange(len(x))[:, None]
        pairs[..., 1] = xp.arange(len(y))
        return sweeping.costs(self.sweep(x, y, tables), pairs.reshape(-1, 2), tick).reshape(pairs.shape[:-1])

    def listed_costs(self, x: Batch, y: Batch, pairs: Array, tick: Tick, cutoffs: Array = None) -> Array:
        tables = Tables.between(Layout.RECTANGLE, x, y)._replace(pairs=len(pairs))
        return sweeping.costs(self.sweep(x, y, tables), pairs, tick)

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        return SweptAligner(self.sweep(x, y, Tables.owned(x, owners, y), tracing=True), owners)


class CpuFunctionBackend(_Swept, CpuBackend):
    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return CPU_CELL_RATE * 2 / (channels + 1)

    def sweep(self, x: Batch, y: Batch, tables: Tables, tracing: bool = False) -> Sweep:
        return function_sweep(self.cost, x, y, tables)


class CudaFunctionBackend(_Swept, CudaBackend):
    def cell_rate(self, dtype: np.dtype, channels: int) -> float:
        return self.card.cell_rate(dtype, channels) / GPU_SLOWDOWN

    def sweep(self, x: Batch, y: Batch, tables: Tables, tracing: bool = False) -> Sweep:
        return CudaSweep(self.card, self.cost, x, y, tables, self.cell_rate(x.values.dtype, x.channels), tracing)
