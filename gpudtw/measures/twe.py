"""Time warp edit distance."""

import numpy as np

from gpudtw._core.arrays import Array
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value
from gpudtw.measures.measure import Bound, Measure, Points, bound_on_norms, measure_class, norm


@public
@measure_class
class TWE(Measure):
    """Time warp edit distance (Marteau 2009): it matches segments between two points, and charges for their lag.

    It is a metric.

    Parameters
    ----------
    stiffness : float, default 0.001
        The cost of each step of lag, in the units of the values.
    penalty : float, default 1.0
        The cost of deleting a point, besides its distance from the one before.
    {shared}

    Examples
    --------
    >>> gpudtw.distance([0, 2, 2], [0, 2], measure=gpudtw.TWE(stiffness=0.25, penalty=1))
    1.25
    """

    stiffness: float = 0.001
    penalty: float = 1.0

    in_units_of_values = ("stiffness", "penalty")
    sensitivity = 4

    def features(self, points: Points) -> dict[str, Array]:
        return {"deletion": norm(points.values - points.before) + (self.stiffness + self.penalty)}

    def by_lag(self, lags: np.ndarray, longest: np.ndarray) -> np.ndarray:
        return 2 * self.stiffness * lags

    def cell(self, at: Cell) -> Value:
        match = at.norm(at.gap) + at.norm(at.x.before - at.y.before) + at.by_lag
        return at.best(at.diagonal + match, at.up + at.x.deletion, at.left + at.y.deletion)

    def bound(self, points: Points, longest: Array) -> Bound:
        return bound_on_norms(points, self.features(points)["deletion"])
