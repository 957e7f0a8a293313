"""DTW's step patterns (Sakoe and Chiba 1978), each defined once for both devices.

A pattern is a few ways into a cell. A way is a run of moves, and a move pays its weight times the cost of the cell
that it lands on. Ways that begin alike share those moves, and the kernels keep a table for each such beginning.
So no move looks further back than a cell's three neighbours.
"""

import math
from enum import IntEnum
from functools import cache
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

StepOption: TypeAlias = (
    Literal["symmetric1", "symmetric2", "asymmetric", "symmetricP05", "symmetricP1", "symmetricP2"]
    | tuple[float, float, float]
)


class Direction(IntEnum):
    """Where a move comes from. kernels/stepped.cu has the same numbers."""

    DIAGONAL = 0
    UP = 1
    LEFT = 2


Move: TypeAlias = tuple[Direction, float]  # A move of weight 0 passes over its cell, which is then not on the path.


class Pattern(NamedTuple):
    ways: tuple[tuple[Move, ...], ...]  # The first wins a tie.
    divisor: tuple[int, int] | None = None  # of a normalised cost: so many times n, and so many times m

    @property
    def is_symmetric(self) -> bool:
        mirror = {Direction.UP: Direction.LEFT, Direction.LEFT: Direction.UP, Direction.DIAGONAL: Direction.DIAGONAL}
        return set(self.ways) == {tuple((mirror[to], weight) for to, weight in way) for way in self.ways}

    @property
    def advances(self) -> list[tuple[int, int]]:
        """The steps of x and of y that each way consumes."""
        return [
            (sum(to != Direction.LEFT for to, _ in way), sum(to != Direction.UP for to, _ in way)) for way in self.ways
        ]

    def can_join(self, n: Any, m: Any, is_open: bool) -> Any:
        """Whether the slope from corner to corner is within its limits. With an open end, y may be any longer."""
        (steep_x, steep_y), *_, (flat_x, flat_y) = sorted(self.advances, key=lambda steps: math.atan2(*steps[::-1]))
        return ((n - 1) * steep_y <= (m - 1) * steep_x) & (is_open | ((m - 1) * flat_x <= (n - 1) * flat_y))


def _three_ways(diagonal: float, up: float, left: float) -> tuple[tuple[Move, ...], ...]:
    return ((Direction.DIAGONAL, diagonal),), ((Direction.UP, up),), ((Direction.LEFT, left),)


_BOTH, _UP, _LEFT = (Direction.DIAGONAL, 2.0), (Direction.UP, 1.0), (Direction.LEFT, 1.0)
PATTERNS = {
    "symmetric1": Pattern(_three_ways(1, 1, 1)),
    "symmetric2": Pattern(_three_ways(2, 1, 1), (1, 1)),
    "asymmetric": Pattern((((Direction.DIAGONAL, 1),), (_UP,), ((Direction.DIAGONAL, 0), _LEFT)), (1, 0)),
    "symmetricP05": Pattern(((_BOTH,), (_BOTH, _UP), (_BOTH, _LEFT), (_BOTH, _UP, _UP), (_BOTH, _LEFT, _LEFT)), (1, 1)),
    "symmetricP1": Pattern(((_BOTH,), (_BOTH, _UP), (_BOTH, _LEFT)), (1, 1)),
    "symmetricP2": Pattern(((_BOTH,), (_BOTH, _BOTH, _UP), (_BOTH, _BOTH, _LEFT)), (1, 1)),
}


@cache
def pattern_of(step: Any) -> Pattern:
    return PATTERNS[step] if isinstance(step, str) else Pattern(_three_ways(*step))


def parse_step(step: Any) -> StepOption:
    if isinstance(step, str) and step in PATTERNS:
        return step  # type: ignore[return-value]
    is_triple = isinstance(step, tuple | list | np.ndarray) and len(step) == 3
    if is_triple and all(isinstance(w, Real) and not isinstance(w, bool) and 0 < float(w) < math.inf for w in step):
        return "symmetric1" if tuple(step) == (1, 1, 1) else (float(step[0]), float(step[1]), float(step[2]))
    raise ValueError(
        f"step must be one of {', '.join(PATTERNS)}, or three positive weights (diagonal, up, left); got {step!r}."
    )
