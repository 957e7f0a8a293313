"""Backends for a measure with a cell of its own: the usual ones, on series that carry the measure's features."""

from typing import Any

import numpy as np

from gpudtw._backends.cpu import CpuBackend
from gpudtw._backends.cuda import CudaBackend
from gpudtw._backends.protocol import Aligner, Backend, Paths, ProgressCallback
from gpudtw._core.arrays import FLOAT64, Array
from gpudtw._core.batch import Batch, Pairing
from gpudtw.measures.cost import Cost
from gpudtw.measures.measure import Points


def with_features(backend: Backend, batch: Batch) -> Batch:
    """The series with a plane for each feature of each channel. It is kept with the batch.

    If the measure may skip leading points, each series gains a first step that stands for the table's border.
    """
    if batch.featured is not None:
        return batch.featured
    measure, names, dtype = backend.cost.measure, backend.cost.formula(batch.channels).planes, batch.values.dtype
    border, padding = int(measure.skips_leading_points), np.finfo(dtype).max
    lengths = batch.lengths + border
    starts = np.cumsum(lengths) - lengths
    steps = np.arange(lengths.sum()) - np.repeat(starts, lengths)
    firsts = backend.receive(starts)
    values = batch.values[backend.receive(np.repeat(batch.starts, lengths) + np.maximum(steps - border, 0))]
    before = backend.xp.empty(values.shape, dtype)
    before[1:] = values[:-1]
    before[firsts + border] = before[firsts] = padding
    planes = backend.xp.empty((*values.shape, len(names)), dtype)
    with np.errstate(over="ignore"):
        features = {"value": values, "before": before} | measure.features(Points(values, before))
        if "by_lag" in names:
            table = measure.by_lag(steps.astype(FLOAT64), np.repeat(batch.lengths, lengths).astype(FLOAT64))
            features["by_lag"] = backend.receive(table.astype(dtype)[:, None])
    for plane, name in enumerate(names):
        planes[:, :, plane] = features[name]
    if border:
        planes[firsts] = backend.receive(np.array([0, *[padding] * (len(names) - 1)], dtype))
    radii = np.where(batch.radii >= batch.lengths, lengths, batch.radii)
    batch.featured = Batch(planes.reshape(len(values), -1), starts, lengths, radii)
    return batch.featured


class _Defined:
    """Its costs are the measure's distances before any root, which need not be the last cells of the tables."""

    cost: Cost

    def cell_rate(self: Any, dtype: np.dtype, channels: int) -> float:
        return super().cell_rate(dtype, channels) / self.cost.formula(channels).effort  # type: ignore[misc]

    def costs(
        self: Any, x: Batch, y: Batch, pairing: Pairing, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        n, m = self._lengths(x), self._lengths(y)
        n = n if pairing is Pairing.MATCHED else n[:, None]
        sides = with_features(self, x), with_features(self, y)
        limits = None if cutoffs is None else self.cost.measure.to_costs(cutoffs, n, m)
        costs = super().costs(*sides, pairing, on_progress, limits)  # type: ignore[misc]
        return self.cost.measure.to_distances(costs, n, m)

    def listed_costs(
        self: Any, x: Batch, y: Batch, pairs: Array, on_progress: ProgressCallback, cutoffs: Array = None
    ) -> Array:
        n, m = self._lengths(x)[pairs[:, 0]], self._lengths(y)[pairs[:, 1]]
        sides = with_features(self, x), with_features(self, y)
        limits = None if cutoffs is None else self.cost.measure.to_costs(cutoffs, n, m)
        costs = super().listed_costs(*sides, pairs, on_progress, limits)  # type: ignore[misc]
        return self.cost.measure.to_distances(costs, n, m)

    def aligner(self: Any, x: Batch, owners: np.ndarray, y: Batch) -> Aligner:
        inner = super().aligner(with_features(self, x), owners, with_features(self, y))  # type: ignore[misc]
        return _DefinedAligner(self, inner, self._lengths(x.select(owners)), self._lengths(y))

    def _lengths(self: Any, batch: Batch) -> Array:
        return self.receive(batch.lengths.astype(batch.values.dtype))


class CpuDefinedBackend(_Defined, CpuBackend):
    pass


class CudaDefinedBackend(_Defined, CudaBackend):
    pass


class _DefinedAligner:
    """Paths and tables without the step that stands for the border."""

    def __init__(self, backend: Backend, inner: Aligner, n: Array, m: Array) -> None:
        self.xp, self.measure, self.inner, self.lengths = backend.xp, backend.cost.measure, inner, (n, m)

    def paths(self, on_progress: ProgressCallback) -> Paths:
        costs, crossings = self.inner.paths(on_progress)
        if self.measure.skips_leading_points:  # The border merges into the first row and column.
            crossings = self.xp.maximum(crossings[:, 1:] - 2, 0)
            crossings[:, 0] = -1
        return Paths(self.measure.to_distances(costs, *self.lengths), crossings)

    def matched_sums(self, weights: Array, on_progress: ProgressCallback) -> tuple[Array, Array]:
        raise ValueError(f"{self.measure!r} has no mean.")

    def fill_table(self, table: Array, on_progress: ProgressCallback) -> None:
        if not self.measure.skips_leading_points:
            return self.inner.fill_table(table, on_progress)
        bordered = self.xp.full((table.shape[0] + 1, table.shape[1] + 1), np.inf, table.dtype)
        self.inner.fill_table(bordered, on_progress)
        table[...] = bordered[1:, 1:]
        return None
