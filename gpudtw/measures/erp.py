"""Edit distance with real penalty."""

from gpudtw._core.arrays import Array
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value
from gpudtw.measures.measure import Bound, Measure, Points, bound_on_norms, measure_class, norm


@public
@measure_class
class ERP(Measure):
    """Edit distance with real penalty (Chen and Ng 2004): a point is matched with another, or else with `gap`.

    It is a metric.

    Parameters
    ----------
    gap : float, default 0.0
        The value, in every channel, that a skipped point is compared with.
    {shared}

    Examples
    --------
    >>> gpudtw.distance([1, 5, 3], [5, 3], measure=gpudtw.ERP())
    1.0
    """

    gap: float = 0.0

    skips_leading_points = True
    shift_invariant = False
    sensitivity = 2
    in_units_of_values = may_be_negative = ("gap",)

    def features(self, points: Points) -> dict[str, Array]:
        return {"skip": norm(points.values - self.gap)}

    def cell(self, at: Cell) -> Value:
        return at.best(at.diagonal + at.norm(at.gap), at.up + at.x.skip, at.left + at.y.skip)

    def bound(self, points: Points, longest: Array) -> Bound:
        return bound_on_norms(points, self.features(points)["skip"])
