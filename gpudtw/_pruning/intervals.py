"""Series and envelopes as one interval a step, from which every lower bound is a sum of squared gaps.

The arrays are (series, 2, channels, steps): high ends, then negated low ends, so that one sliding
maximum widens both. A sample is an interval of no width. Past a series' end stands the whole line,
which has no gap to anything.

Let each step of x and y pay for one cell in its row or column of any warping path.
- LB_Keogh: x's step pays its gap to y's envelope, and likewise with x and y exchanged.
- Both can be paid at once but for their overlap: the gap between x's envelope and y's `core`.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gpudtw._backends.protocol import Backend, WorkShape
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.extremes import least_and_most


class Intervals:
    """The intervals of a batch over `steps` steps, for partners whose band lies within `reach` of the diagonal.

    At `exact_steps` the envelope is the sample itself. That holds for the first step, where every path starts, and
    for the last if all series on both sides are equally long.
    """

    def __init__(self, backend: Backend, batch: Batch, steps: int, reach: int, exact_steps: Sequence[int] = ()) -> None:
        self.backend, self.batch, self.steps, self.reach = backend, batch, steps, reach
        self._exact_steps = exact_steps
        self._whole = least_and_most(batch.lengths) == (steps, steps)

    @cached_property
    def extended(self) -> Array:
        """The samples, with each series' last one repeated, which changes no envelope."""
        xp, batch = self.backend.xp, self.batch
        if self._whole and batch.is_stack(self.steps):
            samples = batch.values.reshape(len(batch), self.steps, -1)
        else:
            last = self.backend.receive(batch.lengths - 1)[:, None]
            samples = batch.values[
                self.backend.receive(batch.starts)[:, None] + xp.minimum(xp.arange(self.steps), last)
            ]
        planes = xp.empty((len(batch), 2, batch.channels, self.steps), samples.dtype)
        planes[:, 0] = samples.transpose(0, 2, 1)
        xp.negative(planes[:, 0], out=planes[:, 1])
        return planes

    @cached_property
    def points(self) -> Array:
        return self._ended(self.extended)

    @cached_property
    def envelope(self) -> Array:
        """From the least to the greatest sample that a partner's step can be matched with."""
        planes = self.backend.sliding_max(self.extended, self.reach)
        self._replaced = [planes[..., step].copy() for step in self._exact_steps]
        return self._made_exact(planes)

    @cached_property
    def core(self) -> Array:
        """What the envelopes of all the steps in reach have in common. It holds the sample."""
        planes = -self.envelope
        for step, ends in zip(self._exact_steps, self._replaced, strict=True):
            planes[..., step] = -ends
        planes = self.backend.sliding_max(planes, self.reach)
        return self._ended(self._made_exact(self.backend.xp.negative(planes, out=planes)))

    def _made_exact(self, planes: Array) -> Array:
        for step in self._exact_steps:
            planes[..., step] = self.extended[..., step]
        return planes

    def _ended(self, planes: Array) -> Array:
        if self._whole:
            return planes
        xp = self.backend.xp
        within = xp.arange(self.steps) < self.backend.receive(self.batch.lengths)[:, None, None, None]
        return xp.where(within, planes, planes.dtype.type(np.inf))


def segment_means(planes: Array, steps: int) -> Array:
    """The means of each so many steps, a power of two, of whole series. They are widened by their rounding.

    A cost is convex in its gap, so `steps` times the gaps of such means is at most the gaps of the steps.
    """
    sums = planes[..., : planes.shape[-1] // steps * steps]
    for _ in range(steps.bit_length() - 1):
        sums = sums[..., ::2] + sums[..., 1::2]
    return sums / steps + steps * np.finfo(planes.dtype).eps * planes.max()


def facing(backend: Backend, x: Batch, y: Batch) -> tuple[Intervals, Intervals]:
    """Intervals that hold for every pair between two batches."""
    shape = WorkShape.between(Pairing.RECTANGLE, x, y)
    steps = max(shape.rows, shape.columns)
    equal = shape.spread == 1 and shape.rows == shape.columns
    exact_steps = ([0, steps - 1] if equal else [0]) if backend.cost.traits.has_dtw_bounds else []
    left = Intervals(backend, x, steps, shape.reach, exact_steps)
    return left, left if y is x else Intervals(backend, y, steps, shape.reach, exact_steps)
