"""Weighted DTW."""

from typing import Any

import numpy as np

from gpudtw._core.arrays import Array, namespace
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value
from gpudtw.measures.measure import Bound, Measure, Points, measure_class


@public
@measure_class
class WDTW(Measure):
    """Weighted DTW (Jeong, Jeong and Omitaomu 2011): a point cost counts for more, the further off the diagonal it is.

    The weight is 1 / (1 + exp(-g (abs(i - j) - max(n, m) / 2))). It takes the options `cost` and `penalty`.

    Parameters
    ----------
    g : float, default 0.05
        How steeply the weights rise. At 0 they are all one half.
    {shared}

    Examples
    --------
    >>> gpudtw.distance([0, 0], [2, 2], measure=gpudtw.WDTW(g=0))
    2.0
    """

    g: float = 0.05

    takes_cost = True
    sensitivity = 2

    def cell(self, at: Cell) -> Value:
        # The cost against padding must be infinite, or a small weight would let a path through.
        return at.by_lag * at.unbounded_point_cost + at.cheapest

    def by_lag(self, lags: np.ndarray, longest: np.ndarray) -> np.ndarray:
        return _weight(self.g, lags, longest)

    def around(self, function: Any) -> Any:
        g = self.g

        def weighted(a: np.ndarray, b: np.ndarray) -> float:
            return _weight(g, abs(a[-2] - b[-2]), max(a[-1], b[-1])) * function(a[:-2], b[:-2])

        return weighted

    def bound(self, points: Points, longest: Array) -> Bound:
        return Bound(1 / (1 + namespace(longest).exp(self.g / 2 * longest)))

    def least_factor(self, longest: int) -> float:
        return float(np.exp(-self.g * longest / 2)) / 2


def _weight(g: float, lag: Any, longest: Any) -> Any:
    return 1 / (1 + np.exp(-g * (lag - longest / 2)))
