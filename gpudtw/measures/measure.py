"""What every measure has. docs/architecture.md shows how to add one."""

import inspect
import math
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

import numpy as np

from gpudtw._core.arrays import Array, namespace
from gpudtw._core.public import numbered, unnumbered
from gpudtw.measures.formula import Cell, Value

SHARED_PARAMETERS = """derivative : bool, default False
    Compare the series' slopes (Keogh and Pazzani 2001), which drops their first and last steps.
channel_weights : sequence of float or None, default None
    A factor for each channel's values, applied after any normalising."""


class Bound(NamedTuple):
    """Each point must be consumed, by a match or by an edit. So a path costs at least `factor` times a sum over the
    points and channels of one series: of the gap to the other's envelope, less `slack`, and at most `cap`.
    """

    factor: Any = 1.0  # a number, or one for each pair
    cap: Any = np.inf  # a number, or one for each step and channel
    slack: Any = 0.0


class Points(NamedTuple):
    """The (steps, channels) values of some series, on either device, and the value before each."""

    values: Array
    before: Array  # Before a series' first value stands the largest finite one.


@dataclass_transform(frozen_default=True)
def measure_class[Kind: type](cls: Kind) -> Kind:
    """Makes a measure a frozen value, and completes its docstring."""
    cls.__doc__ = cls.__doc__ and inspect.cleandoc(cls.__doc__).replace("{shared}", SHARED_PARAMETERS)
    dataclass(frozen=True, repr=False)(cls)
    return cls


@dataclass(frozen=True, repr=False)
class Measure:
    """A table in which a path starts before the first cell at no cost, and can enter nowhere else.

    A measure must be symmetric, and its moves must not cost less than 0. The kernels pad series at the front with
    points whose value and features are all the largest finite number. So a cell must keep `diagonal` for two such
    points, and be that large if the only finite neighbour is reached by a point's first step. See "Padding instead
    of tests" in docs/architecture.md.
    """

    derivative: bool = field(default=False, kw_only=True)
    channel_weights: tuple[float, ...] | None = field(default=None, kw_only=True)

    takes_cost: ClassVar[bool] = False  # whether the options `cost` and `penalty` apply
    skips_leading_points: ClassVar[bool] = False  # If so, its borders are running sums of its edits.
    shift_invariant: ClassVar[bool] = True
    unitless: ClassVar[bool] = False  # whether distances stay as they are when the series are rescaled
    in_units_of_values: ClassVar[tuple[str, ...]] = ()  # the parameters that are rescaled with the series
    may_be_negative: ClassVar[tuple[str, ...]] = ()
    # The most that a step's cost changes when each value of one channel moves by 1. If known, float32 can screen pairs.
    sensitivity: ClassVar[float] = math.inf

    def cell(self, at: Cell) -> Value:
        """The recurrence. It reads parameters only through `at.parameter`, the features and `at.by_lag`."""
        raise NotImplementedError

    @property
    def parameter(self) -> float:
        return 0.0

    def features(self, points: Points) -> dict[str, Any]:
        """Values for each point that `cell` reads. Each broadcasts to the points' shape."""
        return {}

    def by_lag(self, lags: np.ndarray, longest: np.ndarray) -> np.ndarray:
        """A value for each abs(i - j), given the length of the pair's longer series."""
        raise NotImplementedError

    def around(self, function: Any) -> Any:
        """If `takes_cost`: a caller's cost as one for plain DTW, on points that end in their step and their length."""
        raise NotImplementedError

    def bound(self, points: Points, longest: Array) -> Bound | None:
        """A lower bound, if there is one. `longest` is the greater length of each pair."""
        return None

    def from_bound(self, bounds: Array, own: Array, other: Array) -> Array:
        """Bounds on distances, from those that the points of series of the lengths `own` give."""
        return bounds

    def to_distances(self, costs: Array, n: Array, m: Array) -> Array:
        """What the last cells of tables of these sizes stand for. It must rise with the costs."""
        return costs

    def to_costs(self, distances: Array, n: Array, m: Array) -> Array:
        """The inverse of `to_distances`, rounded up."""
        return distances

    def least_factor(self, longest: int) -> float:
        """The smallest factor by which a cost may be multiplied, which the precision must be able to hold."""
        return 1.0

    def scaled(self, scale: float) -> Self:
        """The same measure for series that are multiplied by `scale`."""
        return replace(self, **{name: getattr(self, name) * scale for name in self.in_units_of_values})

    @property
    def largest_parameter(self) -> float:
        return max((abs(getattr(self, name)) for name in self.in_units_of_values), default=0.0)

    def __post_init__(self) -> None:
        if not isinstance(self.derivative, bool | np.bool_):
            raise TypeError(f"derivative must be True or False, got {self.derivative!r}.")
        checked: dict[str, Any] = {"derivative": bool(self.derivative)}
        for own in fields(self)[2:]:
            checked[own.name] = self._checked(own.name, getattr(self, own.name))
        if self.channel_weights is not None:
            weights = np.asarray(self.channel_weights, object)
            if weights.ndim != 1 or not any(weights):
                raise ValueError(f"channel_weights must list a number for each channel, not all 0; got {weights}.")
            checked["channel_weights"] = tuple(self._number("channel_weights", weight) for weight in weights)
        vars(self).update(checked)

    def _checked(self, name: str, value: Any) -> Any:
        return self._number(name, value)

    def _number(self, name: str, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real):
            raise TypeError(f"{name} of {type(self).__name__} must be a number, got {value!r}.")
        if not math.isfinite(value) or (float(value) < 0 and name not in self.may_be_negative):
            rule = "finite" if name in self.may_be_negative else "finite and not negative"
            raise ValueError(f"{name} of {type(self).__name__} must be {rule}, got {value!r}.")
        return float(value) + 0.0  # This turns -0.0 into 0.0.

    def __repr__(self) -> str:
        ordered = *fields(self)[2:], *fields(self)[:2]
        shown = [own for own in ordered if own.type is float or getattr(self, own.name) != own.default]
        return f"{type(self).__name__}({', '.join(f'{own.name}={getattr(self, own.name)!r}' for own in shown)})"

    def __getstate__(self) -> dict[str, Any]:
        return numbered(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unnumbered(state))


def norm(gaps: Array) -> Array:
    """The Euclidean length of each step, as a column. Channels are added in order, so no batch changes its bits."""
    if gaps.shape[1] == 1:
        return abs(gaps)
    squares = gaps * gaps
    return namespace(gaps).sqrt(sum(squares[:, channel : channel + 1] for channel in range(gaps.shape[1])))


def bound_on_norms(points: Points, edits: Any) -> Bound:
    """For matches at their Euclidean distance, which is at least the summed gaps over the root of their number."""
    root = points.values.shape[1] ** 0.5
    return Bound(1 / root, edits / root)
