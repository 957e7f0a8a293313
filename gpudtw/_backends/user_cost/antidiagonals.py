"""What the CPU and the GPU kernel both need to know of a table. Each compiles these for itself.

Cell (i, j) lies on diagonal j - i and on anti-diagonal i + j. Its three neighbours are the latest cells of its
own diagonal and of the two beside it. So one cell a diagonal is all the state, and borders need no test.
"""

from gpudtw._backends.cpu.move_recorders import GOES_LEFT, LEAVES_DIAGONAL
from gpudtw.measures.band import Band


def within_table(band: Band, n: int, m: int) -> tuple[int, int]:
    """The lowest and the highest diagonal that has a cell."""
    return max(1 - n, band.lowest), min(m - 1, band.highest)


def columns_on(antidiagonal: int, n: int, m: int, lowest: int, highest: int) -> tuple[int, int]:
    """Where its cells within the band begin and end."""
    begin = max(0, antidiagonal - n + 1, (antidiagonal + lowest + 1) >> 1)
    return begin, min(m - 1, antidiagonal, (antidiagonal + highest) >> 1) + 1


def aside(up: float, left: float, penalty: float) -> float:
    """The cheaper way into a cell from off its diagonal."""
    return (left if left < up else up) + penalty


def move_into(diagonal: float, up: float, left: float, aside: float) -> int:
    return (GOES_LEFT if left < up else LEAVES_DIAGONAL) if aside < diagonal else 0
