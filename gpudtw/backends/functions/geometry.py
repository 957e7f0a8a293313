"""What the CPU and the GPU kernel both need to know of a table. Each compiles these for itself.

Cell (i, j) lies on diagonal j - i and on anti-diagonal i + j. Its three neighbours are the latest cells of its
own diagonal and of the two beside it. So one cell a diagonal is all the state, and borders need no test.
"""

import math

from gpudtw.backends.cpu.logs import GOES_LEFT, LEAVES_DIAGONAL

ROUNDING = 8  # epsilons by which a cost such as 1 - cosine may fall below 0


def band_of(n: int, m: int, radius: int) -> tuple[int, int]:
    """The lowest and the highest diagonal."""
    return max(1 - n, -radius - max(0, n - m)), min(m - 1, radius + max(0, m - n))


def columns_on(antidiagonal: int, n: int, m: int, lowest: int, highest: int) -> tuple[int, int]:
    """Where its cells within the band begin and end."""
    begin = max(0, antidiagonal - n + 1, (antidiagonal + lowest + 1) >> 1)
    return begin, min(m - 1, antidiagonal, (antidiagonal + highest) >> 1) + 1


def move_into(diagonal: float, up: float, left: float, aside: float) -> int:
    """`aside` is the cheaper of `up` and `left`, with the penalty."""
    return (GOES_LEFT if left < up else LEAVES_DIAGONAL) if aside < diagonal else 0


def accepted(cost: float, least: float) -> float:
    """NaN for a point cost that is an error."""
    return cost if cost >= 0 else 0.0 if cost >= least else math.nan
