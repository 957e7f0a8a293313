"""Lower bounds from a measure's `Bound`, after the generalised bound of Paparrizos et al. (2023)."""

import numpy as np

from gpudtw._backends.protocol import Backend
from gpudtw._core.arrays import Array
from gpudtw._pruning.intervals import Intervals
from gpudtw.measures.measure import Points


def edit_bounds(backend: Backend, x: Intervals, y: Intervals) -> Array:
    """For every x and y, the greater of the bounds from each one's points, before any root."""
    with np.errstate(over="ignore", invalid="ignore"):
        return backend.xp.maximum(_from_points(backend, x, y), _from_points(backend, y, x).T)


def _from_points(backend: Backend, x: Intervals, y: Intervals) -> Array:
    xp, cost, batch = backend.xp, backend.cost, x.batch
    dtype, shape = batch.values.dtype, (len(batch), x.steps, batch.channels)
    own, other = (backend.receive(side.batch.lengths.astype(dtype)) for side in (x, y))
    values = xp.ascontiguousarray(x.extended[:, 0].transpose(0, 2, 1))
    before = xp.full(shape, np.finfo(dtype).max, dtype)
    before[:, 1:] = values[:, :-1]
    points = Points(values.reshape(-1, batch.channels), before.reshape(-1, batch.channels))
    bound = cost.measure.bound(points, xp.maximum(own[:, None], other))
    assert bound is not None

    def as_planes(each: Array) -> Array:
        whole = xp.empty(points.values.shape, dtype)
        whole[...] = each
        return whole.reshape(shape).transpose(0, 2, 1)[:, None]

    planes = xp.empty((len(batch), 4, batch.channels, x.steps), dtype)
    planes[:, :2], planes[:, 2:] = x.points + as_planes(bound.slack), as_planes(bound.cap)
    sums = backend.gaps(planes, y.envelope)
    # A sum that overflows proves nothing.
    bounds = xp.where(sums < np.inf, sums, dtype.type(0)) * bound.factor
    if cost.traits.roots_points:
        bounds /= batch.channels**0.5
    return cost.measure.from_bound(bounds, own[:, None], other)
