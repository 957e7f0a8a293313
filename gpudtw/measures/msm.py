"""Move-split-merge."""

from gpudtw._core.arrays import Array
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value, greatest, least
from gpudtw.measures.measure import Bound, Measure, Points, measure_class


@public
@measure_class
class MSM(Measure):
    """Move-split-merge (Stefan, Athitsos and Das 2013): moving a value costs its change, and repeating one costs `c`.

    It is a metric. On one path, the channels' costs are summed.

    Parameters
    ----------
    c : float, default 1.0
        The cost of a split or a merge, in the units of the values.
    {shared}

    Examples
    --------
    >>> gpudtw.distance([0, 2, 2, 5], [0, 2, 4], measure=gpudtw.MSM(c=0.5))
    1.5
    """

    c: float = 1.0

    in_units_of_values = ("c",)
    sensitivity = 2

    @property
    def parameter(self) -> float:
        return self.c

    def features(self, points: Points) -> dict[str, Array]:
        step = points.values - points.before
        return {"sign": 1 - 2 * (step < 0).astype(step.dtype), "most": abs(step) + self.c}

    def cell(self, at: Cell) -> Value:
        # Each is c, plus the point's distance from the range between the point before it and the other series' point.
        merge = greatest(at.parameter, least(at.x.sign * at.gap + at.parameter, at.x.most))
        split = greatest(at.parameter, least(at.y.sign * -at.gap + at.parameter, at.y.most))
        return at.best(at.diagonal + at.total(abs(at.gap)), at.up + at.total(merge), at.left + at.total(split))

    def bound(self, points: Points, longest: Array) -> Bound:
        return Bound(cap=self.c)
