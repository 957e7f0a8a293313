"""Exact distances between two batches, on one path or on one for each channel."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gpudtw._backends.protocol import Backend, ProgressCallback, WorkShape
from gpudtw._core.arrays import Array, cast
from gpudtw._core.batch import Batch, Pairing


class TileDistances:
    """A distance above its cutoff may come out as any value above it."""

    def __init__(self, backend: Backend, x: Batch, y: Batch, independent: bool, dtype: np.dtype) -> None:
        """Distances and cutoffs have this dtype, which may be narrower than that of the batches."""
        self.backend, self.x, self.y, self.dtype = backend, x, y, dtype
        rows = x.by_path(independent)
        self.paths = list(zip(rows, rows if y is x else y.by_path(independent), strict=True))

    @cached_property
    def shape(self) -> WorkShape:
        return WorkShape.between(Pairing.RECTANGLE, self.x, self.y)

    def block(
        self,
        pairing: Pairing,
        on_progress: ProgressCallback,
        spans: tuple[slice, slice] | None = None,
        cutoffs: Array = None,
    ) -> Array:
        def costs(x: Batch, y: Batch, limits: Array) -> Array:
            if spans is not None:
                x = x.part(spans[0])
                y = x if pairing is Pairing.TRIANGLE else y.part(spans[1])
            return self.backend.costs(x, y, pairing, self._shared(on_progress), limits)

        return self._summed(costs, cutoffs)

    def listed(self, pairs: Array, on_progress: ProgressCallback, cutoffs: Array = None) -> Array:
        return self._summed(
            lambda x, y, limits: self.backend.listed_costs(x, y, pairs, self._shared(on_progress), limits), cutoffs
        )

    def max_listed(self) -> int:
        """The longest list that is quick enough to heed Ctrl-C."""
        return max(1, int(self.backend.tile_limits(self.x.values.dtype, self.x.channels).max_cells // self.shape.cells))

    def loosened(self, cutoffs: Array) -> Array:
        """Wider by what rounding can do to a bound, which sums in another order than a cost does."""
        work_dtype = self.x.values.dtype
        if cutoffs.dtype != work_dtype:  # Any distance that rounds to a cutoff ties with it.
            coarse = np.finfo(cutoffs.dtype)
            cutoffs = cutoffs.astype(work_dtype) * (1 + float(coarse.eps)) + float(coarse.tiny)
        precision = np.finfo(work_dtype)
        terms = (self.shape.rows + self.shape.columns + 8) * self.x.channels
        slack = 2 if self.backend.cost.traits.rooted else 4  # A root halves the error.
        return cutoffs * (1 + slack * terms * float(precision.eps)) + (terms * float(precision.tiny)) ** 0.5

    def _shared(self, on_progress: ProgressCallback) -> ProgressCallback:
        return lambda pairs: on_progress(pairs / len(self.paths))

    def _summed(self, costs: Callable[[Batch, Batch, Array], Array], cutoffs: Array) -> Array:
        xp, budget = self.backend.xp, None if cutoffs is None else self.loosened(cutoffs)
        cost = self.backend.cost
        total: Any = None
        for x, y in self.paths:
            left = budget if total is None or budget is None else xp.maximum(budget - total, 0)
            distances = cost.as_distances(costs(x, y, None if left is None else cost.as_costs(left)))
            total = distances if total is None else total + distances
        return cast(total, self.dtype)
