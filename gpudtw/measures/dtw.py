"""Dynamic time warping. Its kernels are tuned by hand, and a test holds them to this cell."""

from gpudtw._core.arrays import Array
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value
from gpudtw.measures.measure import Bound, Measure, Points, measure_class


@public
@measure_class
class DTW(Measure):
    """Dynamic time warping: the least sum of point costs along a path. It takes the options `cost` and `penalty`.

    Parameters
    ----------
    {shared}

    Examples
    --------
    >>> gpudtw.distance([0, 1, 2, 3], [5, 6, 7, 8], measure=gpudtw.DTW(derivative=True))
    0.0
    """

    takes_cost = True
    sensitivity = 2

    def cell(self, at: Cell) -> Value:
        return at.point_cost + at.cheapest

    def bound(self, points: Points, longest: Array) -> Bound:
        return Bound()
