"""The discrete Fréchet distance."""

from gpudtw._core.arrays import Array
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value, greatest
from gpudtw.measures.measure import Bound, Measure, Points, measure_class


@public
@measure_class
class Frechet(Measure):
    """The discrete Fréchet distance (Eiter and Mannila 1994): the widest gap along the best path.

    It is a metric, and suits tracks whose speed does not matter.

    Parameters
    ----------
    {shared}

    Examples
    --------
    >>> gpudtw.distance([0, 1, 5, 1], [0, 3, 0], measure=gpudtw.Frechet())
    2.0
    """

    sensitivity = 2

    def cell(self, at: Cell) -> Value:
        return greatest(at.norm(at.gap), at.best(at.diagonal, at.up, at.left))

    def bound(self, points: Points, longest: Array) -> Bound:
        """The widest gap is at least their mean."""
        return Bound(1 / (longest * points.values.shape[1] ** 0.5))
