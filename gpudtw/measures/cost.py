"""What a warping path pays: a measure and, for DTW and WDTW, a point cost and a penalty for leaving the diagonal."""

import math
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gpudtw._core.arrays import Array, namespace
from gpudtw._core.messages import about, joined, keyword
from gpudtw.measures.cost_function import CostFunction, PointFunction
from gpudtw.measures.dtw import DTW
from gpudtw.measures.formula import Cell, Formula
from gpudtw.measures.measure import Measure
from gpudtw.measures.regions import Region

CostOption: TypeAlias = Literal["squared", "absolute", "euclidean", "cosine"] | PointFunction
BUILT_IN_COSTS = "squared", "absolute", "euclidean", "cosine"


class Traits(NamedTuple):
    """What is known of a cost. Code asks for one of these, never for the name of a cost or a measure."""

    symmetric: bool  # x against y costs the same as y against x, and a series against itself costs 0.
    rooted: bool  # A distance is the root of its path's cost, rather than that cost.
    shift_invariant: bool  # An offset that both series share changes nothing.
    scalable: bool  # The series can be rescaled, so tiny values can be lifted and a peak bounds every cost.
    paddable: bool  # The tuned kernels can pad its series.
    has_bounds: bool  # Lower bounds are known.
    has_dtw_bounds: bool  # All those of gpudtw/_pruning/intervals.py hold.
    on_unit_vectors: bool  # Points are normalised, and a distance is half of the squared cost of their path.
    squares_gaps: bool  # A point cost is the sum of squared gaps, with no root.
    roots_points: bool  # A point cost is the root of that sum.
    has_own_cell: bool  # Its kernels are generated from the measure's cell, and are not those of plain DTW.
    stepped: bool  # It is DTW with a step pattern, an open end or a shaped window.


@dataclass(frozen=True, slots=True)
class Cost:
    point: str | CostFunction = "squared"
    penalty: float = 0.0
    measure: Measure = field(default_factory=DTW)
    region: Region | None = None  # a window that is no band
    traits: Traits = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        measure, built_in, is_dtw = self.measure, isinstance(self.point, str), type(self.measure) is DTW
        if not measure.takes_cost and (self.point != "squared" or self.penalty):
            option = keyword("penalty" if self.penalty else "cost")
            raise ValueError(joined(option, f" applies only to DTW and WDTW. {measure!r} has costs of its own."))
        if self.region is not None and not is_dtw:
            raise ValueError(about("window", f"can be {self.region!r} only under DTW, not {measure!r}."))
        stepped, mirrors = self.region is not None, self.region is None
        if isinstance(measure, DTW):
            stepped |= not measure.is_plain
            mirrors &= measure.pattern.is_symmetric and not (measure.open_begin or measure.open_end)
        squared = measure.takes_cost and self.point in ("squared", "cosine")
        traits = Traits(
            symmetric=built_in and mirrors,
            rooted=squared and self.point == "squared",
            shift_invariant=built_in and measure.shift_invariant,
            scalable=built_in,
            paddable=built_in and not stepped,
            has_bounds=built_in and not stepped and type(measure).bound is not Measure.bound,
            has_dtw_bounds=built_in and not stepped and is_dtw and self.point != "euclidean",
            on_unit_vectors=self.point == "cosine",
            squares_gaps=squared,
            roots_points=self.point == "euclidean",
            has_own_cell=not is_dtw,
            stepped=stepped,
        )
        object.__setattr__(self, "traits", traits)

    @property
    def absolute(self) -> bool:
        return self.point == "absolute"

    @property
    def of_bounds(self) -> "Cost":
        """How lower bounds sum their gaps."""
        return SQUARED if self.traits.squares_gaps else Cost("absolute")

    def formula(self, channels: int) -> Formula:
        kind: Any = type(self.measure)
        return _formula(kind, channels > 1, self.point, self.penalty > 0)

    def formula_for_planes(self, planes: int) -> Formula:
        """The formula for points that carry their features."""
        return self.formula(planes // len(self.formula(1).planes))

    def as_distances(self, costs: Array) -> Array:
        """Overwrites `costs`."""
        if self.traits.on_unit_vectors:
            costs /= 2
        return namespace(costs).sqrt(costs, out=costs) if self.traits.rooted else costs

    def as_distance(self, cost: np.floating) -> float:
        return float(np.sqrt(cost) if self.traits.rooted else cost)

    def as_costs(self, distances: Array) -> Array:
        if self.traits.on_unit_vectors:
            return 2 * distances
        return distances * distances if self.traits.rooted else distances

    def scaled(self, scale: float) -> "Cost":
        """The same cost for series that are multiplied by `scale`."""
        if scale == 1:
            return self
        penalty = self.penalty * scale * (scale if self.traits.rooted else 1)
        return replace(self, penalty=penalty, measure=self.measure.scaled(scale))

    def distance_scale(self, scale: float) -> float:
        """What distances are multiplied by, when the series are by `scale`."""
        return 1.0 if self.measure.unitless else scale

    @property
    def largest_parameter(self) -> float:
        return max(self.penalty, self.measure.largest_parameter)

    @property
    def parameter(self) -> float:
        """The one number that the kernels take: the penalty, or else the measure's own."""
        return self.penalty * (1 + self.traits.on_unit_vectors) if self.measure.takes_cost else self.measure.parameter

    def parameter_in(self, dtype: np.dtype) -> np.floating:
        return dtype.type(min(self.parameter, float(np.finfo(dtype).max)))

    def most(self, peak: float, channels: int, steps: int) -> float:
        """No path of so many steps costs more, nor does any value on the way, among values within `peak`."""
        if not self.traits.paddable:
            return math.inf
        if self.traits.squares_gaps or self.absolute:
            return steps * (2 * peak * (2 * peak if self.traits.squares_gaps else 1) * channels + self.parameter)
        gap = 2 * peak + self.measure.largest_parameter
        return max(steps * (2 * gap * channels + (steps + 2) * self.largest_parameter), gap * gap * (channels - 1) * 2)

    def with_open_ends(self) -> "Cost":
        if type(self.measure) is not DTW:
            raise ValueError(about("measure", f"must be DTW for matches of any length, not {self.measure!r}."))
        return replace(self, measure=replace(self.measure, open_begin=True, open_end=True))

    def require_band(self, method: str) -> None:
        if self.region is not None:
            raise ValueError(
                about("window", f"must be a radius or a share of the length for {method}, not {self.region!r}.")
            )

    def require_default(self, method: str) -> None:
        self.require_band(method)
        if self != SQUARED:
            raise ValueError(
                f'{method} takes means, which minimise the plain squared cost, so it needs cost="squared", '
                'penalty=0 and measure="dtw". `medoid` and `pairwise` take any cost or measure.'
            )


SQUARED = Cost()


@cache
def _formula(measure: Any, multichannel: bool, point: str, penalised: bool) -> Formula:
    return Formula.of(measure().cell(Cell(multichannel, point, penalised)), multichannel)


def parse_point_cost(cost: Any) -> str | CostFunction:
    if callable(cost):
        return CostFunction.of(cost)
    if not isinstance(cost, str) or cost not in BUILT_IN_COSTS:
        listed = ", ".join(f'"{name}"' for name in BUILT_IN_COSTS)
        raise ValueError(f"cost must be {listed} or a function of two points, got {cost!r}.")
    return cost


def parse_penalty(penalty: Any) -> float:
    if isinstance(penalty, bool) or not isinstance(penalty, Real):
        raise TypeError(f"penalty must be a number, got {penalty!r}.")
    if not 0 <= float(penalty) < math.inf:
        raise ValueError(about("penalty", f"must be finite and not negative, got {penalty!r}."))
    return float(penalty)
