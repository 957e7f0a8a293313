"""Dynamic time warping. The kernels of its plain steps are tuned by hand, and a test holds them to this cell."""

from typing import Any

import numpy as np

from gpudtw._core.arrays import Array
from gpudtw._core.public import public
from gpudtw.measures.formula import Cell, Value
from gpudtw.measures.measure import Bound, Measure, Points, measure_class
from gpudtw.measures.steps import Pattern, StepOption, parse_step, pattern_of


@public
@measure_class
class DTW(Measure):
    """Dynamic time warping: the least sum of point costs along a path. It takes the options `cost` and `penalty`.

    Parameters
    ----------
    step : str or (float, float, float), default "symmetric1"
        The step pattern: "symmetric1", "symmetric2", "asymmetric", or one that limits the slope: "symmetricP05",
        "symmetricP1" or "symmetricP2". Three numbers weigh the moves (diagonal, up, left); up advances x alone.
    open_begin : bool, default False
        Let the path start at any step of y.
    open_end : bool, default False
        Let it end at any step of y: the cheapest, and the earliest on a tie.
    normalized : bool, default False
        Divide the path's cost by n + m, or by n for "asymmetric", before any root. m counts the steps up to its end.
    {shared}

    Examples
    --------
    >>> gpudtw.distance([0, 1, 2, 3], [5, 6, 7, 8], measure=gpudtw.DTW(derivative=True))
    0.0
    >>> gpudtw.distance([0, 4], [1, 3, 9], measure=gpudtw.DTW("symmetric2", open_end=True), cost="absolute")
    3.0
    """

    step: StepOption = "symmetric1"
    open_begin: bool = False
    open_end: bool = False
    normalized: bool = False

    takes_cost = True
    sensitivity = 2

    @property
    def pattern(self) -> Pattern:
        return pattern_of(self.step)

    @property
    def is_plain(self) -> bool:
        return self.step == "symmetric1" and not (self.open_begin or self.open_end)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.normalized and self.pattern.divisor is None:
            raise ValueError(
                f'step={self.step!r} has no divisor that suits every path. To normalise, use "symmetric2".'
            )
        if self.normalized and self.open_begin and self.pattern.divisor != (1, 0):
            raise ValueError('With an open beginning, only step="asymmetric" can be normalised.')

    def _checked(self, name: str, value: Any) -> Any:
        if name == "step":
            return parse_step(value)
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} must be True or False, got {value!r}.")
        return bool(value)

    def cell(self, at: Cell) -> Value:
        return at.point_cost + at.cheapest

    def bound(self, points: Points, longest: Array) -> Bound:
        return Bound()
