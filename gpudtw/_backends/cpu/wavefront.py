"""One pair: the SIMD lanes lie along an anti-diagonal.

The table is cut into strips of columns. In a strip each lane owns `width` adjacent columns and runs
four rows behind the lane to its left; the last lane leaves its right edge for the next strip.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from gpudtw._backends.cpu.formulas import fill_lags, lag_table
from gpudtw._backends.cpu.recurrence import ROWS, four_rows
from gpudtw._backends.cpu.vectors import (
    VECTOR_BYTES,
    as_integers,
    lanes_of,
    last_lane,
    load,
    padding,
    scratch,
    shift_in,
    splat,
    store,
)
from gpudtw._core.jit import inlined, kernel
from gpudtw.measures.band import band_from_end, band_width

CACHE_VECTORS = 24 * 1024 // VECTOR_BYTES  # what a strip may keep in the first-level cache
LEAST_WIDTH = 12  # With many channels, moving x along the lanes takes longer than reading y from the next cache.
PASS_COLUMNS = 4  # starting a pass takes about as long as this many columns


@register_jitable
def plan(rows: int, columns: int, band: int, channels: int, lanes: int) -> tuple[int, int, int]:
    """The columns a lane, the rows that a strip visits, and the size of the ring, for a band so wide.

    A wide strip starts fewer passes; a narrow one visits less outside the band. Each strip pays once
    to fill its pipeline, so callers make the longer series the rows.
    """
    width = max(LEAST_WIDTH, CACHE_VECTORS // (channels + 1))
    if band < rows:
        width = min(width, 1 + int(math.sqrt(PASS_COLUMNS * (band / lanes + ROWS) / channels)))
    strips = -(-columns // (width * lanes))
    width = -(-columns // (strips * lanes))
    strip_rows = min(rows, band + width * lanes) + (lanes + 2) * ROWS
    return width, strip_rows, 1 << math.frexp(float(strip_rows))[1]


@kernel
def whole_pair(x: np.ndarray, y: np.ndarray, channels: int | None, variant: Any, radius: int) -> float:
    """x must be no shorter than y."""
    width, _, ring_size = plan(len(x), len(y), band_width(len(x), len(y), radius), x.shape[1], lanes_of(x))
    strip = width * lanes_of(x)
    ring = np.empty(ring_size, x.dtype)
    return sweep_strips(x, y, channels, variant, radius, width, -len(y) // strip * strip, np.intp(0), ring)


@kernel
def sweep_strips(
    x: np.ndarray,
    y: np.ndarray,
    channels: int | None,
    variant: Any,
    radius: int,
    width: int,
    begin: int,
    end: int,
    ring: np.ndarray,
) -> float:
    """Sweep the strips from column `begin` to `end`, counted from the end, and return the last cell.

    `ring` carries a strip's right edge to the next one, across calls too. Its size is a power of two.
    """
    n, m, depth, lanes = len(x), len(y), x.shape[1], lanes_of(ring)
    memory, lags = strip_memory(width, depth, ring), lag_table(variant, width, ring)
    cost = np.inf
    for left in range(begin, end, width * lanes):
        cost = sweep_strip(x, y, channels, variant, band_from_end(n, m, radius), left, width, ring, memory, lags)
    return cost


@register_jitable
def strip_memory(width: int, channels: int, like: np.ndarray) -> np.ndarray:
    """The scratch vectors that `sweep_strip` needs."""
    return scratch(1 + ROWS * channels + width * (channels + 1), like)


@inlined
def sweep_strip(
    x: Any,
    y: Any,
    channels: int | None,
    variant: Any,
    limits: Any,
    left: int,
    width: int,
    ring: Any,
    memory: Any,
    lags: Any,
    move_recorder: Any = None,
    bottom: int = 0,
) -> float:
    n, m, lanes = len(x), len(y), lanes_of(ring)
    depth = 1 if channels is None else channels
    lowest, highest = limits
    lowest_of_lane, x_block = as_integers(memory), memory[1:]
    cells, y_block = x_block[ROWS * depth :], x_block[ROWS * depth + width :]
    pad, right, lag = padding(x), left + lanes * width, (lanes - 1) * ROWS

    for lane in range(lanes):
        lowest_of_lane[0, lane] = lowest - lane * (width + ROWS)
        for j in range(width):
            column = left + lane * width + j + m
            cells[j, lane] = np.inf if column >= 0 else 0
            for c in range(depth):
                y_block[j * depth + c, lane] = y[column, c] if column >= 0 else pad
    for k in range(ROWS * depth):
        store(x_block, k, splat(x, pad))
    right0 = right1 = right2 = right3 = load(cells, width - 1)
    corner = shift_in(right3, 0 if left + m <= 0 else np.inf)
    band = load(lowest_of_lane, 0), splat(lowest_of_lane, highest - lowest)

    ring_end = min(0, left - lowest) if left + m > 0 else -n - ROWS
    mask, top = len(ring) - 1, top_row(n, left, highest)
    for i in range(top, ((min(bottom, right - lowest) + ROWS - 1) & -ROWS) + lag, ROWS):
        for r in range(ROWS):
            for c in range(depth):
                sample = x[np.uintp(i + r + n), c] if -n <= i + r < 0 else pad
                store(x_block, r * depth + c, shift_in(load(x_block, r * depth + c), sample))
        left0 = shift_in(right0, _beside(ring, i, ring_end, n, left + m))
        left1 = shift_in(right1, _beside(ring, i + 1, ring_end, n, left + m))
        left2 = shift_in(right2, _beside(ring, i + 2, ring_end, n, left + m))
        left3 = shift_in(right3, _beside(ring, i + 3, ring_end, n, left + m))
        for lane in range(lanes):  # Each pass reaches four more diagonals.
            fill_lags(
                lags, lane, x, y, left - i - ROWS + 1, left - i + (width if i == top else 1), lane * (width + ROWS)
            )
        free = left - i - ROWS + 1 >= lowest and right - 1 - i + lag <= highest
        _, right0, right1, right2, right3 = four_rows(
            (x_block, 0, np.bool_(False)),
            y_block,
            channels,
            variant,
            (0, width, 0, width if free else 0),
            (cells, 0, 0, move_recorder, i - top, 0),
            (corner, left0, left1, left2, left3),
            (left - i, band[0], band[1], np.bool_(False)),
            lags,
            None,
        )
        corner, at = left3, np.uintp((i - lag) & mask)
        ring[at], ring[at + np.uintp(1)] = last_lane(right0), last_lane(right1)
        ring[at + np.uintp(2)], ring[at + np.uintp(3)] = last_lane(right2), last_lane(right3)
    return last_lane(right3)


@inlined
def top_row(n: int, left: int, highest: int) -> int:
    """Where the strip that begins at column `left` starts."""
    return max(-n, left - highest - 1) & -ROWS


@inlined
def _beside(ring: Any, row: int, ring_end: int, n: int, columns_before: int) -> float:
    """The cell left of the strip."""
    if row < ring_end:
        return ring[np.uintp(row & (len(ring) - 1))]
    return 0 if row < -n and columns_before <= 0 else np.inf
