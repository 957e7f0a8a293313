"""Warping paths on the CPU: a pair in each lane where there are many, otherwise a wavefront."""

from typing import Any

import numpy as np

from gpudtw._backends import checkpoints
from gpudtw._backends.cpu import batched, tracing, wavefront, wide
from gpudtw._backends.cpu.arguments import fields_of, frozen, series_at
from gpudtw._backends.cpu.cell import has_own_cell
from gpudtw._backends.cpu.costs import MAX_SCRATCH_VECTORS, batching_pays
from gpudtw._backends.cpu.recurrence import ROWS
from gpudtw._backends.cpu.vectors import lane_count
from gpudtw._backends.protocol import Paths, ProgressCallback, WorkShape
from gpudtw._core.batch import Batch
from gpudtw.measures.band import band_width

# A thread's. Fresh memory costs about as much as computing its cells again, so more would not be faster.
MAX_MOVE_BYTES = 1 << 27
MAX_LANE_MOVE_BYTES = 1 << 24
MOST_WORK = 1 << 32  # cells times channels between two reports. Beyond it, a table is computed twice.
MIN_WIDTH = 4  # columns a lane


class CpuAligner:
    def __init__(self, x: Batch, owners: np.ndarray, y: Batch, variant: Any) -> None:
        self.x, self.owners, self.y, self.variant = x, owners, y, variant
        self.work = work = WorkShape.owned(x, owners, y)
        self.depth = None if x.channels == 1 else x.channels
        lanes = lane_count(x.values.dtype)
        self.band = 2 * work.width  # A vector spans the union of bands that all hold the last diagonal.
        lanes_fit = work.rows * min(work.columns, self.band) * lanes // ROWS <= MAX_LANE_MOVE_BYTES
        may_be_wide = lanes_fit and not has_own_cell(variant)
        self.is_wide = may_be_wide and wide.pays(work.rows, work.columns, work.width, x.channels, x.values.itemsize)
        self.in_lanes = (
            (work.rows + work.columns) * x.channels + work.columns <= MAX_SCRATCH_VECTORS
            and lanes_fit
            and batching_pays(work, x.channels, lanes)
        )

    def paths(self, on_progress: ProgressCallback, summing: Any = None) -> Paths:
        x, y, count = self.x, self.y, len(self.y)
        paths = Paths(np.empty(count, x.values.dtype), np.zeros((count, self.work.rows + 1), np.int32))
        if self.is_wide or self.in_lanes:
            sides = fields_of(x), self.owners, fields_of(y)
            if self.is_wide:
                wide.owned_paths(*sides, self.variant, *paths)
            else:
                tracing.owned_paths(*sides, self.depth, self.variant, self.band, *paths, summing)
            on_progress(count)
            return paths
        for pair, owner in enumerate(self.owners.tolist()):
            radius = int(max(x.radii[owner], y.radii[pair]))
            both = series_at(x, owner), series_at(y, pair)
            paths.costs[pair] = pair_path(*both, self.variant, radius, paths.crossings[pair], on_progress)
        return paths

    def matched_sums(self, weights: np.ndarray, on_progress: ProgressCallback) -> tuple[np.ndarray, np.ndarray]:
        sums = np.zeros((len(self.x), self.work.rows, self.x.channels + 1))
        costs, crossings = self.paths(on_progress, (weights, sums))
        tracing.add_matches(self.x.lengths, self.owners, fields_of(self.y), self.depth, crossings, weights, sums)
        return costs, sums

    def fill_table(self, table: np.ndarray, on_progress: ProgressCallback) -> None:
        x, y = frozen(series_at(self.x, 0)), frozen(series_at(self.y, 0))
        batched.narrow_pair(x, y, self.depth, self.variant, self.work.radius, table)
        on_progress(1)


def pair_path(
    x: np.ndarray, y: np.ndarray, variant: Any, radius: int, crossings: np.ndarray, on_progress: ProgressCallback
) -> float:
    """Write one pair's crossings, and return its cost."""
    (n, channels), m, lanes = x.shape, len(y), lane_count(x.dtype)
    pair = frozen(x), frozen(y), None if channels == 1 else channels, variant, radius
    width, strip_rows, ring_size = wavefront.plan(n, m, band_width(n, m, radius), channels, lanes)
    passes = strip_rows // ROWS + 1
    width = min(width, max(MIN_WIDTH, MAX_MOVE_BYTES // (passes * lanes)))  # so that one strip fits
    strip = width * lanes
    strips = range(-m // strip * strip, 0, strip)
    budget = min(MAX_MOVE_BYTES, MOST_WORK // ROWS // channels)
    panel = min(len(strips), checkpoints.strips_that_fit(passes * strip, budget))
    moves = np.empty((panel, passes, width, lanes), np.uint8)
    cost, cursor = np.inf, (-1, -1)
    share = (1 if panel == len(strips) else 0.5) / len(strips)

    def advance(part: range, ring: np.ndarray) -> None:
        for first in range(0, len(part), panel):
            run = part[first : first + panel]
            wavefront.sweep_strips(*pair, width, run.start, run.stop, ring)
            on_progress(share * len(run) * (cost == np.inf))

    def trace(part: range, ring: np.ndarray) -> None:
        nonlocal cost, cursor
        rightmost, kept = part.stop == 0, moves[: len(part)]
        if rightmost:
            cost = tracing.record_strips(*pair, width, part.start, 0, ring, kept)
        elif cost < np.inf and cursor[0] > -n:
            tracing.record_strips(*pair, width, part.start, cursor[0] + 1, ring, kept)
        if cost < np.inf:
            cursor = tracing.trace_strips(n, m, radius, part.start, kept, *cursor, crossings)
        on_progress(len(part) / len(strips) if rightmost else share * len(part))

    checkpoints.trace_back(strips, np.empty(ring_size, x.dtype), panel, MAX_MOVE_BYTES, advance, trace)
    if cost < np.inf:
        crossings[0], crossings[n] = -1, 2 * m - 1
    return cost
