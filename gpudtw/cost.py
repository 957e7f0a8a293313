"""What a warping path pays: a cost for each pair of points, and a penalty for each step off the diagonal."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from gpudtw.arrays import Array, namespace
from gpudtw.cost_function import CostFunction, PointFunction
from gpudtw.messages import about

CostOption: TypeAlias = Literal["squared", "absolute"] | PointFunction


@dataclass(frozen=True, slots=True)
class Cost:
    point: str | CostFunction = "squared"
    penalty: float = 0.0

    @property
    def built_in(self) -> bool:
        """Only then is it known to be symmetric, 0 between equal points, and a function of their difference."""
        return isinstance(self.point, str)

    @property
    def absolute(self) -> bool:
        return self.point == "absolute"

    @property
    def rooted(self) -> bool:
        """Whether a distance is the root of a path's cost, rather than that cost."""
        return self.point == "squared"

    def as_distances(self, costs: Array) -> Array:
        """Overwrites `costs`."""
        return namespace(costs).sqrt(costs, out=costs) if self.rooted else costs

    def as_distance(self, cost: np.floating) -> float:
        return float(np.sqrt(cost) if self.rooted else cost)

    def as_costs(self, distances: Array) -> Array:
        return distances * distances if self.rooted else distances

    def scaled(self, scale: float) -> "Cost":
        """For series that are multiplied by `scale`."""
        if scale == 1:
            return self
        return replace(self, penalty=self.penalty * scale * (scale if self.rooted else 1))

    def penalty_in(self, dtype: np.dtype) -> np.floating:
        return dtype.type(min(self.penalty, float(np.finfo(dtype).max)))

    def most(self, peak: float, channels: int, steps: int) -> float:
        """No path of so many steps costs more, among values within `peak`."""
        return steps * (self.as_costs(2 * peak) * channels + self.penalty) if self.built_in else math.inf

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
    if not isinstance(cost, str) or cost not in ("squared", "absolute"):
        raise ValueError(f'cost must be "squared", "absolute" or a function of two points, got {cost!r}.')
    return cost


def parse_penalty(penalty: Any) -> float:
    if isinstance(penalty, bool) or not isinstance(penalty, Real):
        raise TypeError(f"penalty must be a number, got {penalty!r}.")
    if not 0 <= float(penalty) < math.inf:
        raise ValueError(about("penalty", f"must be finite and not negative, got {penalty!r}."))
    return float(penalty)
