"""The DTW recurrence on vectors, which both the batch and the wavefront kernels are built from.

Series are padded at the front, so every lane ends in the same cell whatever its lengths. Padding
costs 0 against padding and +inf against a sample, which draws each table's borders by itself.
"""

from typing import Any

from gpudtw.backends.cpu.jit import inlined
from gpudtw.backends.cpu.vectors import (
    infinite_outside,
    load,
    multiply_add,
    padding,
    smaller,
    splat,
    store,
)

ROWS = 4  # a pass: a quarter of the loads and stores of one row at a time


@inlined
def band_limits(n: int, m: int, radius: int) -> tuple[int, int]:
    """The lowest and highest diagonal (column - row), both counted from the table's last cell."""
    return -radius - max(0, m - n), radius + max(0, n - m)


@inlined
def border(samples: Any) -> Any:
    """The cells just outside the table, beside these samples."""
    gap = samples - splat(samples, padding(samples))
    return gap * gap


@inlined
def four_rows(
    x: Any, i: int, y: Any, channels: int | None, columns: Any, row: Any, edge: Any, band: Any
) -> Any:
    """Advance rows i to i + 3 over some columns, and return the four cells of the last column.

    `channels` is None for one channel, which compiles to a kernel of its own.
    `columns` is (begin, end, free_begin, free_end); the band is tested only outside the last two.
    `row` is (cells, read, write): the cell above column j is at j + read; row i + 3 goes to j + write.
    `edge` is the corner cell, then the four cells left of the first column.
    `band` is (origin, lowest, span): a lane holds the cells with 0 <= j - r + origin - lowest <= span.
    """
    begin, end, free_begin, free_end = columns
    cells, read, write = row
    diagonal, left0, left1, left2, left3 = edge
    origin, lowest, span = band
    stride = 1 if channels is None else channels
    x0, x1 = load(x, i * stride), load(x, (i + 1) * stride)
    x2, x3 = load(x, (i + 2) * stride), load(x, (i + 3) * stride)
    for j in range(begin, end):
        up, sample = load(cells, j + read), load(y, j * stride)
        # Each term is a gap for one channel, and a sum of squared gaps for several.
        term0, term1, term2, term3 = x0 - sample, x1 - sample, x2 - sample, x3 - sample
        if channels is not None:
            term0, term1, term2, term3 = term0 * term0, term1 * term1, term2 * term2, term3 * term3
            for c in range(1, channels):
                sample, at = load(y, j * stride + c), i * stride + c
                gap0, gap1 = load(x, at) - sample, load(x, at + stride) - sample
                gap2, gap3 = load(x, at + 2 * stride) - sample, load(x, at + 3 * stride) - sample
                term0, term1 = multiply_add(gap0, gap0, term0), multiply_add(gap1, gap1, term1)
                term2, term3 = multiply_add(gap2, gap2, term2), multiply_add(gap3, gap3, term3)
        if j < free_begin or j >= free_end:
            term0 = infinite_outside(term0, j + origin, lowest, span)
            term1 = infinite_outside(term1, j + origin - 1, lowest, span)
            term2 = infinite_outside(term2, j + origin - 2, lowest, span)
            term3 = infinite_outside(term3, j + origin - 3, lowest, span)
        new0 = _cell(term0, diagonal, up, left0, channels)
        new1 = _cell(term1, left0, left1, new0, channels)
        new2 = _cell(term2, left1, left2, new1, channels)
        left3 = _cell(term3, left2, left3, new2, channels)
        store(cells, j + write, left3)
        diagonal, left0, left1, left2 = up, new0, new1, new2
    return left0, left1, left2, left3


@inlined
def _cell(term: Any, diagonal: Any, earlier: Any, latest: Any, channels: int | None) -> Any:
    best = smaller(smaller(diagonal, earlier), latest)
    if channels is None:
        return multiply_add(term, term, best)
    return term + best
