"""The pruned search of one tile: bound every pair, then measure the most promising ones first.

Cutoffs fall as distances come in, so later pairs meet tighter ones. A bound runs only while it saves
more than it costs, and a tile where little prunes is measured whole.
"""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from gpudtw import intervals, tiles
from gpudtw.arrays import Array
from gpudtw.backends.protocol import Tick
from gpudtw.batch import Layout, Tables
from gpudtw.collectors import Collector, kept
from gpudtw.engine import Plan
from gpudtw.tiles import Tile

STAGES = "keogh", "reverse_keogh", "tight", "dtw"
WORTH_LISTING = 0.7  # of the time of a whole block, which abandons early too
RETRY = 4  # tiles between attempts, once bounds keep failing to pay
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
    def of(tables: Tables, channels: int) -> "Prices":
        values = max(tables.rows, tables.columns) * channels
        dtw = (tables.cells + 3 * tables.rows) * (channels + 1) / 2 + 100
        return Prices(dtw, 5 * values + 1000, 1.3 * values + 25, 8 * values + 800, 25 * values, 120 * values)


def search(plan: Plan, collector: Collector, tick: Tick, skip_self: bool = False) -> Counter[str]:
    """Give the collector every pair that may matter to it. Returns how many pairs each stage settled."""
    settled: Counter[str] = Counter()
    lock, failures = threading.Lock(), 0

    def work(tile: Tile, tick: Tick) -> None:
        nonlocal failures
        with np.errstate(over="ignore", invalid="ignore"):
            tile_search = TileSearch(plan, tile, collector, skip_self, tick)
            paid = tile_search.run(bounding=failures < 2 or failures % RETRY == 0)
        failures = 0 if paid else failures + 1
        with lock:
            settled.update(tile_search.pruned)

    plan.run(work, plan.backend.search_limits(plan.x.dtype, plan.x.channels), tick)
    return settled


class TileSearch:
    def __init__(self, plan: Plan, tile: Tile, collector: Collector, skip_self: bool, tick: Tick) -> None:
        self.backend, self.xp, self.sides, self.tile = plan.backend, plan.backend.xp, plan.sides, tile
        self.collector, self.skip_self, self._tick = collector, skip_self, tick
        self.measure, backend = plan.measure(tile), plan.backend
        self.rows = backend.receive(self.sides[0].indices(tile.rows))
        self.columns = backend.receive(self.sides[1].indices(tile.columns))
        x, y = self.measure.x, self.measure.y
        self.tables = Tables.between(tile.layout, x, y)
        self.prices = Prices.of(self.tables, x.channels)
        self.intervals = [intervals.facing(backend, *path, pinned=True) for path in self.measure.paths]
        self.pruned: Counter[str] = Counter()  # pairs settled at each stage

    def run(self, bounding: bool) -> bool:
        """Returns whether bounds paid."""
        prices, tables, (height, width) = self.prices, self.tables, (len(self.rows), len(self.columns))
        overhead = (
            height * width * prices.first_bound
            + (height + width) * prices.points
            + min(height, width) * prices.envelopes
        )
        alike = max(tables.rows, tables.columns) * tables.spread <= 4 * min(tables.rows, tables.columns)
        if bounding and alike and overhead < 0.5 * tables.pairs * prices.dtw and self._search_bounded():
            self._tick(tables.pairs)
            return True
        self.pruned = Counter(dtw=tables.pairs)
        self._measure_all()
        return False

    def _search_bounded(self) -> bool:
        xp, prices, pairs = self.xp, self.prices, self.tables.pairs
        # The smaller side gets the envelopes, which the other then needs only if many pairs survive.
        self._flipped = len(self.columns) < len(self.rows)
        bounds = self._combined(
            lambda x, y: (
                self.backend.gaps(x.points, y.envelope) if self._flipped else self.backend.gaps(x.envelope, y.points)
            )
        )
        self._measure_listed(self._seeds(bounds, self.tile.layout, self.rows, self.columns))
        limits = self._limits(self.rows[:, None], self.columns)
        hopeful = self._hopeful(bounds <= limits, self.tile.layout, self.rows, self.columns)
        count = int(xp.count_nonzero(hopeful))
        refine = count * prices.dtw > 4 * (len(self.rows) + len(self.columns)) * prices.envelopes
        refine &= prices.dtw + prices.listing > 2 * prices.later_bounds
        each, positions = prices.dtw + prices.listing, xp.flatnonzero(hopeful)
        if refine and count > 8 * SAMPLE:
            sample = positions[:: count // SAMPLE | 1]
            passed = len(self._refined(self._pairs(sample), bounds.reshape(-1)[sample], Counter())) / len(sample)
            refine = prices.later_bounds + passed * each < each
            each = min(each, prices.later_bounds + passed * each)
        if count * each > WORTH_LISTING * pairs * prices.dtw:
            return False

        for listed, first in self._rounds(self._pairs(positions), bounds.reshape(-1)[positions]):
            listed, first = kept(xp, first <= self._limits(*self._members(listed)), listed, first)
            listed = self._refined(listed, first, self.pruned) if refine else listed
            self.pruned["dtw"] += len(listed)
            self._measure_listed(listed)
        self.pruned["keogh"] = pairs - self.pruned.total()
        return True

    def _rounds(self, pairs: Array, bounds: Array) -> Iterator[tuple[Array, Array]]:
        """In growing parts, from the lowest bounds for their cutoffs. A part keeps its rows together."""
        size = 2 * (len(self.rows) + len(self.columns))
        if len(pairs) <= 2 * size:
            yield pairs, bounds
            return
        order = self.xp.argsort(bounds / self._limits(*self._members(pairs)))
        first = 0
        while first < len(order):
            part = self.xp.sort(order[first : first + size])
            yield pairs[part], bounds[part]
            first, size = first + size, 4 * size

    def _refined(self, pairs: Array, first: Array, pruned: Counter[str]) -> Array:
        """The pairs that pass LB_Keogh in the other direction, and then both directions at once."""
        if len(pairs) == 0:
            return pairs
        xp, gaps, before = self.xp, self.backend.listed_gaps, len(pairs)
        limits = self._limits(*self._members(pairs))
        second = self._combined(
            lambda x, y: gaps(x.envelope, y.points, pairs) if self._flipped else gaps(x.points, y.envelope, pairs)
        )
        pairs, limits, first, second = kept(xp, second <= limits, pairs, limits, first, second)
        pruned["reverse_keogh"] += before - len(pairs)
        if len(pairs) == 0:
            return pairs

        def both(x: intervals.Intervals, y: intervals.Intervals) -> Array:
            single = len(self.intervals) == 1
            total = first + second if single else gaps(x.envelope, y.points, pairs) + gaps(x.points, y.envelope, pairs)
            tight = total - xp.minimum(gaps(x.envelope, y.core, pairs), gaps(x.core, y.envelope, pairs))
            return xp.where(total < np.inf, tight, 0)  # a sum that overflows proves nothing

        (survivors,) = kept(xp, self._combined(both) <= limits, pairs)
        pruned["tight"] += len(pairs) - len(survivors)
        return survivors

    def _measure_listed(self, pairs: Array) -> None:
        most = self.measure.most_listed()
        for first in range(0, len(pairs), most):
            part = pairs[first : first + most]
            rows, columns = self._members(part)
            distances = self.measure.listed(part, lambda _: self._tick(0), self.collector.cutoffs(rows, columns))
            self.collector.add(rows, columns, distances)

    def _measure_all(self) -> None:
        x, top, left = self.measure.x, self.tile.rows.start, self.tile.columns.start
        limits = self.backend.tile_limits(x.values.dtype, x.channels)
        for layout, down, across in tiles.split(
            *self.sides, self.tile, limits._replace(most_pairs=4 * limits.most_pairs)
        ):
            spans = slice(down.start - top, down.stop - top), slice(across.start - left, across.stop - left)
            rows, columns = self.rows[spans[0]], self.columns[spans[1]]
            cutoffs = self.xp.broadcast_to(self.collector.cutoffs(rows[:, None], columns), (len(rows), len(columns)))
            block = self.measure.block(layout, self._tick, spans, cutoffs)
            self._offer(block, self._seeds(block, layout, rows, columns), rows, columns)
            hopeful = self._hopeful(block <= self.collector.cutoffs(rows[:, None], columns), layout, rows, columns)
            self._offer(block, self._pairs(self.xp.flatnonzero(hopeful), len(columns)), rows, columns)

    def _offer(self, block: Array, pairs: Array, rows: Array, columns: Array) -> None:
        if len(pairs):
            self.collector.add(rows[pairs[:, 0]], columns[pairs[:, 1]], block[pairs[:, 0], pairs[:, 1]])

    def _seeds(self, matrix: Array, layout: Layout, rows: Array, columns: Array) -> Array:
        """The lowest entry in each of some stretches of every row or column: cheap, and nearly the best."""
        xp, found = self.xp, [self.xp.empty(0, np.int64)]
        (height, width), (a_row, a_column) = matrix.shape, self.collector.seeds(rows, columns)
        if layout is Layout.TRIANGLE:
            matrix.reshape(-1)[:: width + 1], a_column = np.inf, 0
        if groups := min(a_row, width):
            size = width // groups
            lowest = matrix[:, : groups * size].reshape(height, groups, size).argmin(axis=2)
            found.append((lowest + xp.arange(groups) * size + xp.arange(height)[:, None] * width).reshape(-1))
        if groups := min(a_column, height):
            size = height // groups
            lowest = matrix[: groups * size].reshape(groups, size, width).argmin(axis=1)
            found.append(((lowest + xp.arange(groups)[:, None] * size) * width + xp.arange(width)).reshape(-1))
        pairs = self._pairs(xp.concatenate(found), width)
        return kept(xp, rows[pairs[:, 0]] != columns[pairs[:, 1]], pairs)[0] if self.skip_self else pairs

    def _hopeful(self, hopeful: Array, layout: Layout, rows: Array, columns: Array) -> Array:
        """Without the pairs that the search leaves out."""
        if layout is Layout.TRIANGLE:
            steps = self.xp.arange(len(rows), dtype=np.int32)
            hopeful &= steps[:, None] < steps
        elif self.skip_self and self.sides[0] is not self.sides[1]:
            hopeful &= rows[:, None] != columns
        return hopeful

    def _pairs(self, positions: Array, width: int | None = None) -> Array:
        width = width or len(self.columns)
        pairs = self.xp.empty((len(positions), 2), np.int32)
        pairs[:, 0] = down = positions // width
        pairs[:, 1] = positions - down * width
        return pairs

    def _members(self, pairs: Array) -> tuple[Array, Array]:
        return self.rows[pairs[:, 0]], self.columns[pairs[:, 1]]

    def _limits(self, rows: Array, columns: Array) -> Array:
        """Cutoffs for bounds, which stay squared."""
        return self.collector.cutoffs(rows, columns, lambda cutoffs: self.measure.loosened(cutoffs) ** 2)

    def _combined(self, bound: Callable[[intervals.Intervals, intervals.Intervals], Array]) -> Array:
        if len(self.intervals) == 1:
            return bound(*self.intervals[0])
        return sum(self.xp.sqrt(self.xp.maximum(bound(*pair), 0)) for pair in self.intervals) ** 2
