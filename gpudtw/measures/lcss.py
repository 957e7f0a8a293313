"""The longest common subsequence. Its table counts the points that are left unmatched, so that less is better."""

import numpy as np

from gpudtw._core.arrays import Array, namespace
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value, if_within
from gpudtw.measures.measure import Bound, Measure, Points, measure_class


@public
@measure_class
class LCSS(Measure):
    """One less the share of the shorter series that is in the longest common subsequence (Vlachos et al. 2002).

    An outlier costs no more than any other point without a match.

    Parameters
    ----------
    epsilon : float, default 1.0
        Two points match if they are at most this far apart.
    {shared}

    Examples
    --------
    >>> gpudtw.distance([0, 99, 2, 3], [0, 1, 2, 3], measure=gpudtw.LCSS(epsilon=0.5))
    0.25
    """

    epsilon: float = 1.0

    skips_leading_points = unitless = True
    in_units_of_values = ("epsilon",)

    @property
    def parameter(self) -> float:
        return self.epsilon

    def features(self, points: Points) -> dict[str, float]:
        return {"skip": 1.0}

    def cell(self, at: Cell) -> Value:
        # A diagonal step may leave both points unmatched, so that even a window of 0 has a path.
        diagonal = if_within(at.norm(at.gap), at.parameter, at.diagonal, at.diagonal + (at.x.skip + at.x.skip))
        return at.best(diagonal, at.up + at.x.skip, at.left + at.y.skip)

    def to_distances(self, costs: Array, n: Array, m: Array) -> Array:
        return 1 - (n + m - costs) / 2 / namespace(costs).minimum(n, m)

    def to_costs(self, distances: Array, n: Array, m: Array) -> Array:
        return abs(n - m) + 2 * distances * namespace(distances).minimum(n, m) + 1

    def bound(self, points: Points, longest: Array) -> Bound:
        """It counts the points that are further than epsilon from the envelope: nearly any such gap reaches the cap."""
        precision, channels = np.finfo(points.values.dtype), points.values.shape[1]
        cap = max(self.epsilon / 1024, float(precision.tiny) ** 0.5)
        rounding = 4 * channels * float(precision.eps) * (abs(points.values) + self.epsilon)
        return Bound(1 / (cap * channels), cap, self.epsilon + rounding)

    def from_bound(self, bounds: Array, own: Array, other: Array) -> Array:
        xp = namespace(bounds)
        unmatched = xp.ceil(bounds * (1 - 4 * own * float(np.finfo(bounds.dtype).eps)))
        return xp.maximum(1 - (own - xp.maximum(unmatched, 0)) / xp.minimum(own, other), 0)
