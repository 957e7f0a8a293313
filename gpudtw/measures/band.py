"""The cells (i, j) that a window leaves in the table of two series. kernels/diagonals.cuh has the same for CUDA.

The series have n and m steps. A band is wider than its radius by their difference, so that it holds both corners.
These functions also compile into kernels.
"""

from typing import Any, NamedTuple

from numba.extending import register_jitable


class Band(NamedTuple):
    """The diagonals j - i from `lowest` to `highest`. They may reach beyond the table."""

    lowest: int
    highest: int


@register_jitable
def band_of(n: int, m: int, radius: int) -> Band:
    return Band(-radius - max(0, n - m), radius + max(0, m - n))


@register_jitable
def band_from_end(n: int, m: int, radius: int) -> Band:
    """For kernels that align series at their ends, and so count diagonals from the table's last cell."""
    return band_of(m, n, radius)


@register_jitable
def band_reach(n: Any, m: Any, radius: Any) -> Any:
    """The largest abs(i - j). It takes arrays too."""
    return radius + abs(n - m)


@register_jitable
def band_width(n: int, m: int, radius: int) -> int:
    """The number of diagonals."""
    return 2 * radius + 1 + abs(n - m)


def band_cells(n: int, m: int, width: int) -> int:
    """The cells of the table in so many diagonals, or slightly more."""
    return min(n * m, min(n, m) * width)
