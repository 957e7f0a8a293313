"""The pruned search of one tile: bound every pair, then measure the most promising ones first.

Cutoffs fall as distances come in, so later pairs meet tighter ones. A bound runs only while it saves
more than it costs, and a tile where little prunes is measured whole. So is every tile under a cost
function, for which no bound holds.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gpudtw._backends.protocol import ProgressCallback, TileLimits, WorkShape
from gpudtw._core.arrays import Array
from gpudtw._core.batch import Pairing
from gpudtw._core.selection import kept
from gpudtw._engine import tiles
from gpudtw._engine.distance_engine import Plan
from gpudtw._engine.tiles import Tile
from gpudtw._pruning import intervals
from gpudtw._pruning.collectors import Collector
from gpudtw._pruning.edit_bounds import edit_bounds
from gpudtw._pruning.grid import Grid
from gpudtw._pruning.intervals import Intervals
from gpudtw._pruning.screening import Rough, Screen

STAGES = "keogh", "reverse_keogh", "tight", "dtw"
WORTH_LISTING = 0.7  # of the time of a whole block, which abandons early too
RETRY = 4  # tiles between attempts, once bounds keep failing to pay
TRIAL = 16  # rows of the corner on which the first bound is tried
MAX_UNSEEDED_PAIRS = 64  # For so few, working out cutoffs takes longer than offering them all.
LEAST_COARSE_STEPS, LEAST_COARSE_SIDE = 96, 256  # of the series and of a tile, for a coarse bound to be tried
CACHED_PAIRS = 1 << 16  # A coarse bound is so quick that a larger matrix of them would wait for memory.
LISTED_BOUND = 3  # The first bound of a pair from a list takes as long as so many in a block.
SEGMENTS = 8, 32  # steps that a mean of a coarse bound may stand for
SAMPLE = 256  # survivors on which the later bounds are tried before the tile commits to them


@dataclass
class Prices:
    """Rough times, in cells of one channel."""

    dtw: float
    listing: float  # to measure a pair from a list rather than in a block
    first_bound: float
    later_bounds: float
    points: float  # to lay out one series
    envelopes: float

    @staticmethod
    def of(shape: WorkShape, channels: int) -> "Prices":
        values = max(shape.rows, shape.columns) * channels
        dtw = (shape.cells + 3 * shape.rows) * (channels + 1) / 2 + 100
        return Prices(dtw, 5 * values + 1000, 1.3 * values + 25, 7 * values + 500, 25 * values, 120 * values)


def search(
    plan: Plan,
    collector: Collector,
    on_progress: ProgressCallback,
    skip_self: bool = False,
    limits: TileLimits | None = None,
) -> Counter[str]:
    """Give the collector every pair that may matter to it. Returns how many pairs each stage settled."""
    settled: Counter[str] = Counter()
    lock, failures = threading.Lock(), 0
    rough = Rough.of(plan, collector.wanted, skip_self, collector)
    screen = rough and Screen(plan, rough.margin, collector)
    plan = rough.plan if rough else plan

    def work(tile: Tile, on_progress: ProgressCallback) -> None:
        nonlocal failures
        with np.errstate(over="ignore", invalid="ignore"):
            tile_search = TileSearch(plan, tile, screen or collector, skip_self, on_progress)
            paid = tile_search.run(bounding=failures < 2 or failures % RETRY == 0)
        failures = 0 if paid else failures + 1
        if screen:
            screen.settle(on_progress, is_last=False)
        with lock:
            settled.update(tile_search.pruned)

    plan.run(work, limits or plan.backend.search_limits(plan.x.work_dtype, plan.x.channels), on_progress)
    if screen:
        screen.settle(on_progress, is_last=True)
    return settled


class TileSearch:
    def __init__(
        self, plan: Plan, tile: Tile, collector: Collector | Screen, skip_self: bool, on_progress: ProgressCallback
    ) -> None:
        self.backend, self.xp, self.sides, self.tile = plan.backend, plan.backend.xp, plan.sides, tile
        self.collector, self.cost, self._on_progress = collector, plan.backend.cost, on_progress
        self.tile_distances = plan.tile_distances(tile)
        rows, columns = (
            self.backend.receive(side.indices(span)) for side, span in zip(self.sides, tile[1:], strict=True)
        )
        skip_self &= plan.whole.pairing is not Pairing.TRIANGLE
        self.grid = Grid(self.xp, tile.pairing, rows, columns, skip_self, tile.rows.start, tile.columns.start)
        self.shape = plan.shape if tile is plan.whole else tiles.shape_of(*self.sides, tile)
        # The smaller side gets the envelopes, which the other then needs only if many pairs survive.
        self._flipped = len(columns) < len(rows)
        self.pruned: Counter[str] = Counter()  # pairs settled at each stage

    @cached_property
    def prices(self) -> Prices:
        prices = Prices.of(self.shape, channels := self.tile_distances.x.channels)
        if self.cost.traits.has_own_cell:
            prices.dtw *= self.cost.formula(channels).effort
        if not self.cost.traits.has_dtw_bounds:
            # Both sides get envelopes and caps, and are bounded against each other.
            prices.first_bound, prices.points = 3 * prices.first_bound, 2 * prices.envelopes
        return prices

    @cached_property
    def intervals(self) -> list[tuple[Intervals, Intervals]]:
        return [intervals.facing(self.backend, *path) for path in self.tile_distances.paths]

    def run(self, bounding: bool) -> bool:
        """Returns whether bounds paid."""
        if bounding and self.cost.traits.has_bounds and self._worth_bounding() and self._search_bounded():
            self._on_progress(self.shape.pairs)
            return True
        self.pruned = Counter(dtw=self.shape.pairs)
        self._measure_all()
        return False

    def _worth_bounding(self) -> bool:
        prices, shape, height, width = self.prices, self.shape, len(self.grid.rows), len(self.grid.columns)
        if max(shape.rows, shape.columns) * shape.spread > 4 * min(shape.rows, shape.columns):
            return False  # such envelopes are loose, and as long as the longest series
        if not shape.banded and width < tiles.VECTOR:
            return False  # without a band they are loose too, and the seeds alone take much of the time
        layouts = (height + width) * prices.points + min(height, width) * prices.envelopes
        risk = (height * width * prices.first_bound + layouts) / (shape.pairs * prices.dtw)
        if risk < 0.08 or risk > 0.5 or min(height, width) < 12 * TRIAL:
            return risk <= 0.5
        # Bounds that fail would cost much, so they are tried on a corner first.
        spans = slice(0, TRIAL), slice(width - 8 * TRIAL, width)
        nearest = self.tile_distances.block(Pairing.RECTANGLE, lambda _: None, spans).min(axis=1)[:, None]
        cutoffs = self.xp.minimum(
            nearest, self.collector.cutoffs(self.grid.rows[spans[0], None], self.grid.columns[spans[1]])
        )
        corner = [
            intervals.facing(self.backend, x.part(spans[0]), y.part(spans[1])) for x, y in self.tile_distances.paths
        ]
        bounds = self._combined(lambda x, y: self._first_bounds(x, y, flipped=False), corner)
        return int(self.xp.count_nonzero(bounds <= self.cost.as_costs(cutoffs))) < 0.85 * bounds.size

    def _first_bounds(self, x: Intervals, y: Intervals, flipped: bool) -> Array:
        if not self.cost.traits.has_dtw_bounds:
            return self.xp.ascontiguousarray(edit_bounds(self.backend, x, y))
        return self.backend.gaps(x.points, y.envelope) if flipped else self.backend.gaps(x.envelope, y.points)

    def _survivors(self) -> tuple[Array, Array, int]:
        """The flat positions of the pairs that pass the first bound, their bounds, and how many seeds were measured."""
        grid = self.grid
        wanted = self.collector.seeds(grid.rows, grid.columns, exact=False)
        if not any(wanted) and (found := self._survivors_of_coarse_bound()):
            return found[0], found[1], 0
        bounds = self._combined(lambda x, y: self._first_bounds(x, y, self._flipped))
        seeds = self._seeds(grid, bounds, wanted)
        self._measure_listed(grid.pairs(seeds))
        self.pruned["dtw"] += len(seeds)
        bounds.reshape(-1)[seeds] = np.nan  # NaN passes no cutoff, so the seeds are not measured twice.
        positions = grid.where(bounds <= self._limits(grid.rows[:, None], grid.columns))
        return positions, bounds.reshape(-1)[positions], len(seeds)

    def _survivors_of_coarse_bound(self) -> tuple[Array, ...] | None:
        """The same pairs and bounds, after a sieve of segment means. None where that would not pay."""
        grid, shape, (x, y) = self.grid, self.shape, self.intervals[0]
        suits = self.cost.traits.has_dtw_bounds and len(self.intervals) == 1 and shape.spread == 1 and shape.banded
        suits &= shape.rows == shape.columns >= LEAST_COARSE_STEPS and self.sides[0].collection.batch_peak < 1e15
        if not suits or min(len(grid.rows), len(grid.columns)) < LEAST_COARSE_SIDE:
            return None
        fine = (x.points, y.envelope) if self._flipped else (x.envelope, y.points)
        sample, choices = slice(None, None, len(grid.rows) // TRIAL), []
        means, limits, done = list(fine), self._limits(grid.rows[sample, None], grid.columns), 1
        for steps in SEGMENTS:
            means, done = [intervals.segment_means(planes, steps // done) for planes in means], steps
            trial = self.backend.gaps(self.xp.ascontiguousarray(means[0][sample]), means[1]) * steps
            passed = int(self.xp.count_nonzero(trial <= limits)) / trial.size
            choices.append((1 / steps + LISTED_BOUND * passed, steps, means))
        time, steps, means = min(choices, key=lambda choice: choice[0])
        if time > 1:
            return None
        passes = self.xp.empty((len(grid.rows), len(grid.columns)), bool)
        height = max(1, CACHED_PAIRS // len(grid.columns)) if self.xp is np else len(grid.rows)
        for rows in (slice(top, top + height) for top in range(0, len(grid.rows), height)):
            coarse = self.backend.gaps(means[0][rows], means[1])
            coarse *= steps
            passes[rows] = coarse <= self._limits(grid.rows[rows, None], grid.columns)
        if len(positions := grid.where(passes)) == 0:
            return positions, self.xp.empty(0, fine[0].dtype)
        pairs = grid.pairs(positions)
        bounds = self.backend.listed_gaps(*fine, pairs)
        return kept(self.xp, bounds <= self._limits(*grid.members(pairs)), positions, bounds)

    def _search_bounded(self) -> bool:
        prices, grid, (positions, bounds, seeds) = self.prices, self.grid, self._survivors()
        count, each = len(positions), prices.dtw + prices.listing
        refine = (
            each > 2 * prices.later_bounds
            and count * each > 4 * (len(grid.rows) + len(grid.columns)) * prices.envelopes
        )
        refine &= self.cost.traits.has_dtw_bounds
        if refine and count > 8 * SAMPLE:
            sample = slice(None, None, count // SAMPLE | 1)
            passed = len(self._refined(grid.pairs(positions[sample]), bounds[sample], Counter())) / len(bounds[sample])
            refine = prices.later_bounds + passed * each < each
            each = min(each, prices.later_bounds + passed * each)
        if count * each > WORTH_LISTING * self.shape.pairs * prices.dtw:
            return False

        for pairs, first in self._rounds(grid.pairs(positions), bounds, seeds > 0):
            pairs = self._refined(pairs, first, self.pruned) if refine else pairs
            self.pruned["dtw"] += len(pairs)
            self._measure_listed(pairs)
        self.pruned["keogh"] = self.shape.pairs - self.pruned.total()
        return True

    def _rounds(self, pairs: Array, bounds: Array, fresh: bool) -> Iterator[tuple[Array, ...]]:
        """Yield the pairs in growing parts, those furthest below their cutoffs first. A part keeps its rows together.

        Cutoffs that earlier tiles have already tightened will fall too little to repay the sort.
        """
        size = 2 * (len(self.grid.rows) + len(self.grid.columns))
        if len(pairs) <= 2 * size or (not fresh and self.prices.dtw < 10 * self.prices.listing):
            yield pairs, bounds
            return
        order, first = self.xp.argsort(bounds / self._limits(*self.grid.members(pairs))), 0
        while first < len(order):
            part = self.xp.sort(order[first : first + size])
            some, lows = pairs[part], bounds[part]
            yield kept(self.xp, lows <= self._limits(*self.grid.members(some)), some, lows)
            first, size = first + size, 4 * size

    def _refined(self, pairs: Array, first: Array, pruned: Counter[str]) -> Array:
        """The pairs that pass LB_Keogh in the other direction, and then both directions at once."""
        if len(pairs) == 0:
            return pairs
        xp, gaps, before = self.xp, self.backend.listed_gaps, len(pairs)
        limits = self._limits(*self.grid.members(pairs))
        second = self._combined(
            lambda x, y: gaps(x.envelope, y.points, pairs) if self._flipped else gaps(x.points, y.envelope, pairs)
        )
        pairs, limits, first, second = kept(xp, second <= limits, pairs, limits, first, second)
        pruned["reverse_keogh"] += before - len(pairs)
        if len(pairs) == 0:
            return pairs

        def both(x: Intervals, y: Intervals) -> Array:
            single = len(self.intervals) == 1
            total = first + second if single else gaps(x.envelope, y.points, pairs) + gaps(x.points, y.envelope, pairs)
            tight = total - xp.minimum(gaps(x.envelope, y.core, pairs), gaps(x.core, y.envelope, pairs))
            return xp.where(total < np.inf, tight, 0)  # A sum that overflows proves nothing.

        (survivors,) = kept(xp, self._combined(both) <= limits, pairs)
        pruned["tight"] += len(pairs) - len(survivors)
        return survivors

    def _measure_listed(self, pairs: Array) -> None:
        most = self.tile_distances.max_listed()
        for first in range(0, len(pairs), most):
            part = pairs[first : first + most]
            cutoffs = self.collector.cutoffs(*self.grid.members(part))
            self._collect(self.grid, part, self.tile_distances.listed(part, lambda _: self._on_progress(0), cutoffs))

    def _measure_all(self) -> None:
        x, top, left = self.tile_distances.x, self.tile.rows.start, self.tile.columns.start
        limits = self.backend.tile_limits(x.values.dtype, x.channels)
        if tiles.is_small(self.shape, self.tile, limits) and self.shape.pairs <= MAX_UNSEEDED_PAIRS:
            block = self.tile_distances.block(self.tile.pairing, self._on_progress)
            self._offer(block, self.grid, self.grid.where(block >= 0))
            return
        limits = limits._replace(max_pairs=4 * limits.max_pairs)
        for pairing, down, across in tiles.split(*self.sides, self.tile, limits):
            spans = slice(down.start - top, down.stop - top), slice(across.start - left, across.stop - left)
            grid = self.grid.part(pairing, *spans)
            block = self.tile_distances.block(
                pairing, self._on_progress, spans, self.collector.cutoffs(grid.rows[:, None], grid.columns)
            )
            self._offer(
                block, grid, self._seeds(grid, block, self.collector.seeds(grid.rows, grid.columns, exact=True))
            )
            self._offer(block, grid, grid.where(block <= self.collector.cutoffs(grid.rows[:, None], grid.columns)))

    def _seeds(self, grid: Grid, matrix: Array, wanted: tuple[int, int]) -> Array:
        """A negative cutoff rules a pair out however near it is, so that it would earn no cutoff."""
        if any(wanted):
            cutoffs = self.collector.cutoffs(grid.rows[:, None], grid.columns)
            if bool(cutoffs.min() < 0):
                matrix[cutoffs < 0] = np.inf
        return grid.lowest(matrix, *wanted)

    def _offer(self, block: Array, grid: Grid, positions: Array) -> None:
        if len(positions):
            self._collect(grid, grid.pairs(positions), block.reshape(-1)[positions])

    def _collect(self, grid: Grid, pairs: Array, distances: Array) -> None:
        if isinstance(self.collector, Screen):
            self.collector.hold(grid.places(pairs), *grid.members(pairs), distances)
        else:
            self.collector.add(*grid.members(pairs), distances)

    def _limits(self, rows: Array, columns: Array) -> Array:
        """Cutoffs for bounds, which take no root."""
        return self.collector.cutoffs(
            rows, columns, lambda cutoffs: self.cost.as_costs(self.tile_distances.loosened(cutoffs))
        )

    def _combined(self, bound: Callable[[Intervals, Intervals], Array], paths: Any = None) -> Array:
        paths = paths or self.intervals
        if len(paths) == 1:
            return bound(*paths[0])
        return self.cost.as_costs(sum(self.cost.as_distances(self.xp.maximum(bound(*path), 0)) for path in paths))
