"""A search for float64 answers that runs in float32, and then measures in float64 only what can still matter.

A rough distance gives an interval for the exact one. Its upper end serves the collector until the exact distance
replaces it, and the pair is held for as long as its lower end is within the cutoff.
"""

import threading
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, cast, to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.selection import distinct, kept
from gpudtw._engine.distance_engine import Plan
from gpudtw._engine.tiles import VECTOR, Tile
from gpudtw._inputs.units import LEAST_FACTOR, centred
from gpudtw._pruning import margins
from gpudtw._pruning.collectors import Collector, Mapping, same
from gpudtw._pruning.margins import Margin

REMEASURING = 3  # A pair from a list, measured to its end, takes about as long as this many in a pruned block.
MOST_UNDECIDED = 1 / 32  # of a sample of the pairs
SAMPLE_SHARE, SAMPLE_ROWS, SAMPLE_COLUMNS = 256, 8, 128
HELD_PAIRS = 1 << 16  # So many may be held before they are sifted, besides twice the number that the collector wants.


class Rough(NamedTuple):
    """The same pairs in float32."""

    plan: Plan
    margin: Margin

    @staticmethod
    def of(plan: Plan, wanted: int, skip_self: bool, collector: Collector | None = None) -> "Rough | None":
        """None where it would not pay, given that so many distances are wanted in the end."""
        backend, shape, (x, y) = plan.backend, plan.shape, (side.collection for side in plan.sides)
        if x.work_dtype != FLOAT64 or not backend.cost.traits.paddable:
            return None
        slow, fast = (backend.cell_rate(dtype, x.channels) for dtype in (FLOAT64, FLOAT32))
        is_brief = shape.pairs * shape.cells < margins.MIN_SECONDS * slow
        if is_brief or shape.pairs * (1 - slow / fast) < REMEASURING * wanted:
            return None
        if backend.cost.measure.least_factor(max(shape.rows, shape.columns)) < LEAST_FACTOR[FLOAT32] ** 0.5:
            return None
        offset, peak = centred(x, y) if backend.cost.traits.shift_invariant else (None, x.peak)
        margin = Margin.of(backend.cost, peak, shape.rows + shape.columns, x.channels, plan.options.independent)
        if margin is None:
            return None
        rows, columns = (
            replace(side, collection=replace(side.collection, dtype=FLOAT32, work_dtype=FLOAT32, offset=offset))
            for side in plan.sides
        )
        rough = Rough(Plan((rows, columns), plan.whole.pairing, plan.options, plan.location, backend), margin)
        return rough if rough._decides(skip_self, collector) else None

    def _decides(self, skip_self: bool, collector: Collector | None) -> bool:
        """Whether few pairs of a sample would have to be measured again. Near twins all would."""
        plan, backend = self.plan, self.plan.backend
        width = int(np.clip(plan.shape.pairs // SAMPLE_SHARE, VECTOR, SAMPLE_COLUMNS))
        height = int(np.clip(plan.shape.pairs // SAMPLE_SHARE // width, 1, SAMPLE_ROWS))
        sides = [side.sample(count) for side, count in zip(plan.sides, (height, width), strict=True)]
        rough = np.empty((len(sides[0].lengths), len(sides[1].lengths)))

        def work(tile: Tile, on_progress: ProgressCallback) -> None:
            rough[tile[1:]] = to_host(sample.tile_distances(tile).block(tile.pairing, on_progress))

        sample = Plan((sides[0], sides[1]), Pairing.RECTANGLE, plan.options, plan.location, backend)
        sample.run(work, backend.tile_limits(FLOAT32, plan.x.channels), lambda _: None)
        rows, columns = (side.indices(span) for side, span in zip(sides, sample.whole[1:], strict=True))
        rough[(rows[:, None] == columns) & skip_self] = np.inf
        cutoffs = self.margin.upper(rough.min(axis=1, keepdims=True))
        if collector is not None:
            known = to_host(collector.cutoffs(backend.receive(rows[:, None]), backend.receive(columns)))
            cutoffs = np.where(known < np.inf, known, cutoffs)
        return int(np.count_nonzero(self.margin.lower(rough) <= cutoffs)) - len(rough) <= MOST_UNDECIDED * rough.size


class Screen:
    """Stands between a rough search and the collector. Threads share one."""

    def __init__(self, plan: Plan, margin: Margin, collector: Collector) -> None:
        self.plan, self.margin, self.collector, self.seeds = plan, margin, collector, collector.seeds
        self._held: list[tuple[Array, ...]] = []  # of places on the plan's sides, rows, columns and lower ends
        self._count, self._room = 0, HELD_PAIRS + 2 * collector.wanted
        self._lock = threading.Lock()

    def cutoffs(self, rows: Array, columns: Array, mapped: Mapping = same) -> Array:
        return self.collector.cutoffs(rows, columns, lambda cutoffs: mapped(self.margin.widened(cutoffs)))

    def hold(self, places: Array, rows: Array, columns: Array, rough: Array) -> None:
        self.collector.add_upper_bounds(rows, columns, cast(self.margin.upper(rough), self.plan.x.dtype))
        held = self._sifted(places, rows, columns, self.margin.lower(rough))
        with self._lock:
            self._held.append(held)
            self._count += len(held[0])

    def settle(self, on_progress: ProgressCallback, is_last: bool) -> None:
        """Measure the pairs that are held. Until the search ends, that waits for as long as they take little room."""
        with self._lock:
            if not self._held or not (is_last or self._count > 2 * self._room):
                return
            held = self._sifted(*map(self.plan.backend.xp.concatenate, zip(*self._held, strict=True)))
            if len(held[0]) and (is_last or len(held[0]) > self._room):
                self._measure(to_host(held[0]), on_progress)
                self._held, self._count = [], 0
            else:
                self._held, self._count = [held], len(held[0])

    def _sifted(self, places: Array, rows: Array, columns: Array, lows: Array) -> tuple[Array, ...]:
        return kept(self.plan.backend.xp, lows <= self.collector.cutoffs(rows, columns), places, rows, columns, lows)

    def _measure(self, places: np.ndarray, on_progress: ProgressCallback) -> None:
        plan, receive = self.plan, self.plan.backend.receive
        # A pair may have been offered twice. In order, series of like lengths share a tile.
        down, across = np.divmod(distinct(np, places[:, 0].astype(np.int64) << 32 | places[:, 1]), 1 << 32)
        sides = plan.sides[0].select(down), plan.sides[1].select(across)
        Plan(sides, Pairing.MATCHED, plan.options, plan.location, plan.backend).distances(
            lambda _, rows, columns, distances: self.collector.add(receive(rows), receive(columns), distances),
            lambda _: on_progress(0),
        )
