"""Windows that are no band around the diagonal. kernels/stepped.cu has `rows_of` too."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numba.extending import register_jitable

from gpudtw._core.public import numbered, public, unnumbered
from gpudtw.measures.band import band_of

BAND, ITAKURA, SLANTED = 0, 1, 2


class Region:
    kind: ClassVar[int]

    @property
    def parameter(self) -> float:
        return float(*vars(self).values())

    def _check(self, name: str, least: int) -> None:
        value = getattr(self, name)
        if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= 1e9:
            raise ValueError(f"{name} of {type(self).__name__} must be a number from {least} to 1e9, got {value!r}.")
        vars(self)[name] = int(float(value)) if float(value).is_integer() else float(value)

    def __getstate__(self) -> dict[str, Any]:
        return numbered(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(unnumbered(state))


@public
@dataclass(frozen=True)
class Itakura(Region):
    """A `window` that is a parallelogram (Itakura 1975): narrow at both ends of the series, and widest in the middle.

    Parameters
    ----------
    slope : float, default 2
        How many times steeper or flatter its sides are than the line from corner to corner.

    Examples
    --------
    >>> gpudtw.distance([0, 4, 4, 4, 4], [0, 0, 0, 4, 4], window=gpudtw.Itakura(2))
    5.656854249492381
    """

    slope: float = 2
    kind = ITAKURA

    def __post_init__(self) -> None:
        self._check("slope", 1)


@public
@dataclass(frozen=True)
class Slanted(Region):
    """A `window` around the line from corner to corner: abs(j - i (m - 1) / (n - 1)) <= radius.

    Unlike a plain radius, it stays narrow for series of unlike lengths.

    Parameters
    ----------
    radius : float
        In steps of y.

    Examples
    --------
    >>> gpudtw.align([0, 1, 2], [0, 0, 1, 1, 2], window=gpudtw.Slanted(1)).path[:, 0].tolist()
    [0, 0, 1, 1, 2]
    """

    radius: float
    kind = SLANTED

    def __post_init__(self) -> None:
        self._check("radius", 0)


@register_jitable
def rows_of(column: int, n: int, m: int, kind: int, parameter: float) -> tuple[int, int]:
    """The first and the last row that a window leaves in a column. Neither ever falls as the column rises."""
    if kind == BAND:
        band = band_of(n, m, int(parameter))
        first, last = float(column - band.highest), float(column - band.lowest)
    elif kind == ITAKURA:
        steep, flat = parameter * (n / m), 1 / parameter * (n / m)
        first = max(flat * column, n - 1 - steep * (m - 1) + steep * column)
        last = min(steep * column, n - 1 - flat * (m - 1) + flat * column)
        first, last = np.rint(100 * first) / 100, np.rint(100 * last) / 100  # As tslearn rounds them.
    elif n == 1 or m == 1:
        first, last = 0.0, float(n)
    else:
        first, last = (column - parameter) * (n - 1) / (m - 1), (column + parameter) * (n - 1) / (m - 1)
    return math.ceil(min(max(first, 0.0), float(n))), math.floor(min(max(last, -1.0), n - 1.0))
