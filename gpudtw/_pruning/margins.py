"""How far a distance in float32 can lie from the one in float64.

A path of k cells or fewer is a sum of k point costs. Moving every value by at most e moves the root of a sum of
squares by at most 2 e sqrt(k channels), and any other sum by at most the measure's `sensitivity` times k channels e.
Each rounding then changes the sum by a share of at most 2 ** -24. What holds for every path holds for the cheapest.

Both parts are doubled. That covers float64's own rounding, underflow, and the rounding of the margins themselves.
"""

from typing import NamedTuple

from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, cast
from gpudtw.measures.cost import Cost

EPSILON = 2.0**-23
LEAST_PEAK, MOST_PEAK = 2.0**-30, 2.0**40  # Between these, squares neither overflow nor underflow by much.
MOST_SHARE = 1 / 16  # Up to here, roundings add up no faster than the doubling allows for.
UNIT_VECTOR_FACTOR = 3  # Half the square of a gap of up to 2 changes a little over twice as fast as the gap.
MIN_SECONDS = 0.05  # of work in float64. Less would not repay compiling the kernels for float32.


class Margin(NamedTuple):
    share: float
    amount: float

    @staticmethod
    def of(cost: Cost, peak: float, path_steps: int, channels: int, independent: bool) -> "Margin | None":
        """For values up to `peak` that are rounded to float32 once. None if no useful margin can be proved."""
        peak = max(peak, 0 if cost.measure.shift_invariant else cost.measure.largest_parameter)
        share, moved = (path_steps + channels + 8) * EPSILON, peak * EPSILON
        if cost.traits.rooted:
            amount = 2 * moved * path_steps**0.5 * (channels if independent else channels**0.5)
        else:
            amount = cost.measure.sensitivity * moved * path_steps * channels
            amount *= UNIT_VECTOR_FACTOR if cost.traits.on_unit_vectors else 1
        in_range = LEAST_PEAK < peak < MOST_PEAK and cost.largest_parameter < MOST_PEAK and amount < MOST_PEAK
        return Margin(share, amount) if cost.traits.paddable and in_range and share < MOST_SHARE else None

    def lower(self, rough: Array) -> Array:
        return cast(rough, FLOAT64) * (1 - self.share) - self.amount

    def upper(self, rough: Array) -> Array:
        return cast(rough, FLOAT64) * (1 + self.share) + self.amount

    def widened(self, cutoffs: Array) -> Array:
        """A pair that is within its cutoff in float64 is within this in float32."""
        return cast((cast(cutoffs, FLOAT64) + self.amount) * (1 + self.share), FLOAT32)
