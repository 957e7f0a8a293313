"""What a warping path pays: a cost for each pair of points, and a penalty for each step off the diagonal."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from gpudtw._core.arrays import Array, namespace
from gpudtw._core.messages import about
from gpudtw.measures.cost_function import CostFunction, PointFunction

CostOption: TypeAlias = Literal["squared", "absolute"] | PointFunction


class Traits(NamedTuple):
    """What is known of a point cost. Code asks for one of these, never for a cost's name."""

    symmetric: bool  # x against y costs the same as y against x, and a series against itself costs 0.
    rooted: bool  # A distance is the root of its path's cost, rather than that cost.
    shift_invariant: bool  # An offset that both series share changes nothing.
    scalable: bool  # Distances scale with the series, so tiny values can be lifted and a peak bounds every cost.
    paddable: bool  # The tuned kernels can pad its series.
    has_bounds: bool  # The lower bounds of gpudtw/_pruning/intervals.py hold.


_OF_DIFFERENCES = Traits(
    symmetric=True, rooted=False, shift_invariant=True, scalable=True, paddable=True, has_bounds=True
)
BUILT_IN_TRAITS = {"squared": _OF_DIFFERENCES._replace(rooted=True), "absolute": _OF_DIFFERENCES}
FUNCTION_TRAITS = Traits(*[False] * len(Traits._fields))


@dataclass(frozen=True, slots=True)
class Cost:
    point: str | CostFunction = "squared"
    penalty: float = 0.0

    @property
    def traits(self) -> Traits:
        return BUILT_IN_TRAITS[self.point] if isinstance(self.point, str) else FUNCTION_TRAITS

    @property
    def absolute(self) -> bool:
        return self.point == "absolute"

    def as_distances(self, costs: Array) -> Array:
        """Overwrites `costs`."""
        return namespace(costs).sqrt(costs, out=costs) if self.traits.rooted else costs

    def as_distance(self, cost: np.floating) -> float:
        return float(np.sqrt(cost) if self.traits.rooted else cost)

    def as_costs(self, distances: Array) -> Array:
        return distances * distances if self.traits.rooted else distances

    def scaled(self, scale: float) -> "Cost":
        """The same cost for series that are multiplied by `scale`."""
        if scale == 1:
            return self
        return replace(self, penalty=self.penalty * scale * (scale if self.traits.rooted else 1))

    def penalty_in(self, dtype: np.dtype) -> np.floating:
        return dtype.type(min(self.penalty, float(np.finfo(dtype).max)))

    def most(self, peak: float, channels: int, steps: int) -> float:
        """No path of so many steps costs more, among values within `peak`."""
        return steps * (self.as_costs(2 * peak) * channels + self.penalty) if self.traits.scalable else math.inf

    def require_default(self, method: str) -> None:
        if self != SQUARED:
            raise ValueError(
                f'{method} takes means, which minimise the plain squared cost, so it needs cost="squared" and '
                "penalty=0. `medoid` and `pairwise` take any cost."
            )


SQUARED = Cost()


def parse_point_cost(cost: Any) -> str | CostFunction:
    if callable(cost):
        return CostFunction.of(cost)
    if not isinstance(cost, str) or cost not in BUILT_IN_TRAITS:
        raise ValueError(f'cost must be "squared", "absolute" or a function of two points, got {cost!r}.')
    return cost


def parse_penalty(penalty: Any) -> float:
    if isinstance(penalty, bool) or not isinstance(penalty, Real):
        raise TypeError(f"penalty must be a number, got {penalty!r}.")
    if not 0 <= float(penalty) < math.inf:
        raise ValueError(about("penalty", f"must be finite and not negative, got {penalty!r}."))
    return float(penalty)
