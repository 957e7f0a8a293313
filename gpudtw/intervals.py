"""Series and envelopes as one interval a step, from which every lower bound is a sum of squared gaps.

The arrays are (series, 2, channels, steps): high ends, then negated low ends, so that one sliding
maximum widens both. A sample is an interval of no width. Past a series' end stands the whole line,
which has no gap to anything.

Let each step of x and y pay for one cell in its row or column of any warping path.
- LB_Keogh: x's step pays its gap to y's envelope, and likewise with x and y exchanged.
- Both can be paid at once but for their overlap: the gap between x's envelope and y's `core`.
"""

from functools import cached_property

import numpy as np

from gpudtw.arrays import Array
from gpudtw.backends.protocol import Backend
from gpudtw.batch import Batch
from gpudtw.extremes import least_and_most


class Intervals:
    """Of a batch, over `steps` steps, for partners whose band lies within `reach` of the diagonal.

    With `pinned`, the first step's envelope is the sample itself, since every path starts there. So is
    the last step's if all series on both sides are `steps` long, which `pinned=2` vouches for.
    """

    def __init__(self, backend: Backend, batch: Batch, steps: int, reach: int, pinned: int = 0) -> None:
        self.backend, self.batch, self.steps, self.reach = backend, batch, steps, reach
        self._pins = [0, steps - 1][:pinned]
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
        self._unpinned = [planes[..., step].copy() for step in self._pins]
        return self._pinned(planes)

    @cached_property
    def core(self) -> Array:
        """What the envelopes of all the steps in reach have in common. It holds the sample."""
        planes = -self.envelope
        for step, ends in zip(self._pins, self._unpinned, strict=True):
            planes[..., step] = -ends
        planes = self.backend.sliding_max(planes, self.reach)
        return self._ended(self._pinned(self.backend.xp.negative(planes, out=planes)))

    def _pinned(self, planes: Array) -> Array:
        for step in self._pins:
            planes[..., step] = self.extended[..., step]
        return planes

    def _ended(self, planes: Array) -> Array:
        if self._whole:
            return planes
        xp = self.backend.xp
        within = xp.arange(self.steps) < self.backend.receive(self.batch.lengths)[:, None, None, None]
        return xp.where(within, planes, planes.dtype.type(np.inf))


def facing(backend: Backend, x: Batch, y: Batch, pinned: bool) -> tuple[Intervals, Intervals]:
    """Intervals that hold for every pair between two batches."""
    lengths = *least_and_most(x.lengths), *least_and_most(y.lengths)
    reach = int(max(x.radii.max(), y.radii.max())) + max(lengths[1] - lengths[2], lengths[3] - lengths[0])
    pins = pinned + (pinned and min(lengths) == max(lengths))
    left = Intervals(backend, x, max(lengths), reach, pins)
    return left, left if y is x else Intervals(backend, y, max(lengths), reach, pins)
