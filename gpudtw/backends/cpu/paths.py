"""Warping paths on the CPU: a pair in each lane where there are many, otherwise a wavefront."""

from typing import Any

import numpy as np

from gpudtw.backends import checkpoints
from gpudtw.backends.cpu import batched, tracing, wavefront, wide
from gpudtw.backends.cpu.costs import (
    CELLS_BETWEEN_TICKS,
    MOST_SCRATCH_VECTORS,
    batching_pays,
    fields_of,
    frozen,
    series_of,
)
from gpudtw.backends.cpu.recurrence import ROWS
from gpudtw.backends.cpu.vectors import lane_count
from gpudtw.backends.protocol import Paths, Tick
from gpudtw.batch import Batch, Tables

# A thread's. Fresh memory costs about as much as computing its cells again, so more would not be faster.
MOST_MOVE_BYTES = 1 << 27
MOST_LANE_MOVE_BYTES = 1 << 24
LEAST_WIDTH = 4  # columns a lane


class CpuAligner:
    def __init__(self, x: Batch, owners: np.ndarray, y: Batch, variant: Any) -> None:
        self.x, self.owners, self.y, self.variant = x, owners, y, variant
        self.tables = tables = Tables.owned(x, owners, y)
        self.depth = None if x.channels == 1 else x.channels
        lanes = lane_count(x.values.dtype)
        self.band = 2 * tables.width  # of a vector: the union of bands that all hold the last diagonal
        lanes_fit = tables.rows * min(tables.columns, self.band) * lanes // ROWS <= MOST_LANE_MOVE_BYTES
        self.is_wide = lanes_fit and wide.pays(tables.rows, tables.columns, tables.width, x.channels, x.values.itemsize)
        self.in_lanes = (
            (tables.rows + tables.columns) * x.channels + tables.columns <= MOST_SCRATCH_VECTORS
            and lanes_fit
            and batching_pays(tables, x.channels, lanes)
        )

    def paths(self, tick: Tick, summing: Any = None) -> Paths:
        x, y, count = self.x, self.y, len(self.y)
        paths = Paths(np.empty(count, x.values.dtype), np.zeros((count, self.tables.rows + 1), np.int32))
        if self.is_wide or self.in_lanes:
            sides = fields_of(x), self.owners, fields_of(y)
            if self.is_wide:
                wide.owned_paths(*sides, self.variant, *paths)
            else:
                tracing.owned_paths(*sides, self.depth, self.variant, self.band, *paths, summing)
            tick(count)
            return paths
        for pair, owner in enumerate(self.owners.tolist()):
            radius = int(max(x.radii[owner], y.radii[pair]))
            both = series_of(x, owner), series_of(y, pair)
            paths.costs[pair] = pair_path(*both, self.variant, radius, paths.crossings[pair], tick)
        return paths

    def matched_sums(self, weights: np.ndarray, tick: Tick) -> tuple[np.ndarray, np.ndarray]:
        sums = np.zeros((len(self.x), self.tables.rows, self.x.channels + 1))
        costs, crossings = self.paths(tick, (weights, sums))
        tracing.add_matches(self.x.lengths, self.owners, fields_of(self.y), self.depth, crossings, weights, sums)
        return costs, sums

    def fill_table(self, table: np.ndarray, tick: Tick) -> None:
        x, y = frozen(series_of(self.x, 0)), frozen(series_of(self.y, 0))
        batched.narrow_pair(x, y, self.depth, self.variant, self.tables.radius, table)
        tick(1)


def pair_path(x: np.ndarray, y: np.ndarray, variant: Any, radius: int, crossings: np.ndarray, tick: Tick) -> float:
    """Write one pair's crossings, and return its cost."""
    (n, channels), m, lanes = x.shape, len(y), lane_count(x.dtype)
    pair = frozen(x), frozen(y), None if channels == 1 else channels, variant, radius
    # The rows may be the shorter series here, since the order decides ties. The plan then needs the band's width.
    width, strip_rows, ring_size = wavefront.plan(n, m, radius + max(0, m - n), channels, lanes)
    passes = strip_rows // ROWS + 1
    width = min(width, max(LEAST_WIDTH, MOST_MOVE_BYTES // (passes * lanes)))  # so that one strip fits
    strip = width * lanes
    strips = range(-m // strip * strip, 0, strip)
    budget = min(MOST_MOVE_BYTES, CELLS_BETWEEN_TICKS // ROWS // channels)
    panel = min(len(strips), checkpoints.strips_that_fit(passes * strip, budget))
    moves = np.empty((panel, passes, width, lanes), np.uint8)
    cost, cursor = np.inf, (-1, -1)
    share = (1 if panel == len(strips) else 0.5) / len(strips)

    def advance(part: range, ring: np.ndarray) -> None:
        for first in range(0, len(part), panel):
            run = part[first : first + panel]
            wavefront.sweep_strips(*pair, width, run.start, run.stop, ring)
            tick(share * len(run) * (cost == np.inf))

    def trace(part: range, ring: np.ndarray) -> None:
        nonlocal cost, cursor
        rightmost, kept = part.stop == 0, moves[: len(part)]
        if rightmost:
            cost = tracing.record_strips(*pair, width, part.start, 0, ring, kept)
        elif cost < np.inf and cursor[0] > -n:
            tracing.record_strips(*pair, width, part.start, cursor[0] + 1, ring, kept)
        if cost < np.inf:
            cursor = tracing.trace_strips(n, m, radius, part.start, kept, *cursor, crossings)
        tick(len(part) / len(strips) if rightmost else share * len(part))

    checkpoints.trace_back(strips, np.empty(ring_size, x.dtype), panel, MOST_MOVE_BYTES, advance, trace)
    if cost < np.inf:
        crossings[0], crossings[n] = -1, 2 * m - 1
    return cost
