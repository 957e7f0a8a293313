"""Warping paths on a GPU: record every cell's move, then trace all pairs back at once."""

from dataclasses import replace
from typing import Any

import numpy as np

from gpudtw._backends import checkpoints
from gpudtw._backends.cuda import path_plans
from gpudtw._backends.cuda.cards import Card
from gpudtw._backends.cuda.costs import LAUNCHES_BETWEEN_REPORTS, pack, ring_length
from gpudtw._backends.cuda.formulas import DEFINED
from gpudtw._backends.cuda.path_plans import PathPlan
from gpudtw._backends.cuda.plans import ROWS
from gpudtw._backends.cuda.source import channels_in, instance, variant_of
from gpudtw._backends.protocol import Paths, ProgressCallback, WorkShape
from gpudtw._core.arrays import Array, is_out_of_memory, release_torch_cache
from gpudtw._core.batch import Batch
from gpudtw.measures.cost import Cost

SUMMING_THREADS = 4096  # a multiprocessor: more than it can hold, since they mostly wait for memory
MIN_PAIRS_PER_THREAD = 4
TABLE_HEIGHT = 256
TRACE_CLOCKS = 400  # a column


def table_width(variant: int) -> int:
    return 4 if variant & DEFINED else 8


class CudaAligner:
    def __init__(self, card: Card, cost: Cost, x: Batch, owners: np.ndarray, y: Batch) -> None:
        self.card, self.x, self.y, self.dtype = card, x, pack(card, y), x.values.dtype
        self.variant, self.parameter = variant_of(cost, x.channels), cost.parameter_in(self.dtype)
        self.channels = channels_in(x.channels, self.variant)
        self.work = WorkShape.owned(x, owners, y)
        self._plan_within(min(path_plans.MAX_MOVE_BYTES, card.memory // 16))
        first_pairs = owners.searchsorted(np.arange(len(x) + 1))
        self.most_owned = int(np.diff(first_pairs).max())
        numbers = card.cupy.asarray(np.concatenate([owners, x.lengths, first_pairs], dtype=np.int32))
        self.owners, self.x_lengths = numbers[: len(y)], numbers[len(y) : len(y) + len(x)]
        self.first_pairs = numbers[len(y) + len(x) :]

    def paths(self, on_progress: ProgressCallback) -> Paths:
        """On a crowded card, fewer moves are kept at a time. That changes no bit."""
        cupy, count = self.card.cupy, self.work.pairs
        x = pack(self.card, replace(self.x))  # a copy, or the batch would keep the packing of its old values
        paths = Paths(cupy.empty(count, self.dtype), cupy.zeros((count, self.work.rows + 1), np.int32))
        while True:
            try:
                return self._traced(x, paths, on_progress)
            except (MemoryError, RuntimeError) as error:
                if not (self.budget and is_out_of_memory(error)):
                    raise
            release_torch_cache()
            self._plan_within(min(self.budget, count * self.plan.strips * self.plan.strip_bytes) // 2)

    def _plan_within(self, budget: int) -> None:
        self.budget = budget
        self.plan = path_plans.choose(self.work, self.dtype, self.channels, self.card.capacity, budget, self.variant)

    def _traced(self, x: Any, paths: Paths, on_progress: ProgressCallback) -> Paths:
        cupy, plan, count = self.card.cupy, self.plan, self.work.pairs
        share = plan.pairs_at_once(count, self.budget)
        panel = min(plan.strips, checkpoints.strips_that_fit(plan.strip_bytes, self.budget))
        if plan.height:  # One thread traces a path back through a whole panel.
            panel = max(1, int(min(panel, self.card.capacity.launch_clocks / TRACE_CLOCKS / plan.strip_columns)))
        tiles = share * panel * plan.steps * plan.group
        moves = cupy.empty((tiles, plan.width * ROWS // 4), np.uint8)
        for first in range(0, count, share):
            pairs = slice(first, min(count, first + share))
            self._trace_pairs(self._job(x, pairs, paths.costs), panel, moves, paths.crossings[pairs], on_progress)
            on_progress(pairs.stop - first)
        return paths

    def matched_sums(self, weights: Array, on_progress: ProgressCallback) -> tuple[Array, Array]:
        costs, crossings = self.paths(on_progress)
        count, rows, channels = len(self.x), self.work.rows, self.x.channels
        affordable = SUMMING_THREADS * self.card.multiprocessors // (count * rows)
        layers = max(1, min(affordable, self.most_owned // MIN_PAIRS_PER_THREAD, 1024))
        sums = self.card.cupy.empty((layers, count, rows, channels + 1), np.float64)
        arguments = *self.y, channels, self.first_pairs, self.x_lengths, count, crossings, rows, weights, sums
        self.card.launch(instance("matched_sums", self.dtype), -(-count * rows // 32), *arguments, layers=layers)
        return costs, sums[0] if layers == 1 else sums.sum(axis=0)

    def fill_table(self, table: Array, on_progress: ProgressCallback) -> None:
        plan = path_plans.shaped(self.work, table_width(self.variant), 32, TABLE_HEIGHT)
        job = self._job(pack(self.card, self.x), slice(0, 1), self.card.cupy.empty(1, self.dtype))
        ring = self.card.cupy.empty(ring_length(self.work.rows, 32), self.dtype)
        self._relay("fill_table", plan, job, range(plan.strips), ring, (table,), on_progress)
        on_progress(1)

    def _job(self, x: Any, pairs: slice, costs: Array) -> tuple[Any, ...]:
        """OWNED_PARAMETERS of kernels/move_recorders.cuh."""
        y, count = (self.y.samples, self.y.entries[pairs]), pairs.stop - pairs.start
        return *x, self.owners[pairs], *y, self.x.channels, self.parameter, count, costs[pairs]

    def _trace_pairs(
        self, job: tuple[Any, ...], panel: int, moves: Array, crossings: Array, on_progress: ProgressCallback
    ) -> None:
        card, plan, work, count = self.card, self.plan, self.work, len(crossings)
        cursors = card.cupy.empty(2 * count, np.int32)

        def walk(strips: range) -> None:
            left = (strips.start - plan.strips) * plan.strip_columns
            arguments = plan.group, left, len(strips), moves, plan.steps, cursors, crossings, work.rows
            card.launch(instance("trace", self.dtype, plan.width), -(-count // 32), *job, *arguments)

        def advance(strips: range, rings: Array) -> None:
            self._relay("record_relay", plan, job, strips, rings, (moves, 0), on_progress)

        def trace(strips: range, rings: Array) -> None:
            self._relay("record_relay", plan, job, strips, rings, (moves, plan.steps), on_progress)
            walk(strips)

        if plan.height:
            rings = card.cupy.empty(count * ring_length(work.rows, 32), self.dtype)
            checkpoints.trace_back(range(plan.strips), rings, panel, self.budget, advance, trace)
            return
        # A warp visits the union of its pairs' bands, which is at most twice as wide as the widest.
        ring_rows = min(work.rows, 2 * work.width + plan.strip_columns)
        ring_size, warps = ring_length(ring_rows, plan.group) * (plan.strips > 1), -(-count * plan.group // 32)
        rings = card.cupy.empty(warps * 32 // plan.group * ring_size, self.dtype)
        kernel = instance("record_strips", self.dtype, plan.width, self.channels > 1, self.variant)
        card.launch(kernel, warps, *job, plan.group, plan.strips, rings, ring_size, moves, plan.steps)
        walk(range(plan.strips))

    def _relay(
        self,
        family: str,
        plan: PathPlan,
        job: tuple[Any, ...],
        strips: range,
        rings: Array,
        move_recorder: Any,
        on_progress: ProgressCallback,
    ) -> None:
        card, work, count = self.card, self.work, len(job[-1])
        left, right = ((strip - plan.strips) * plan.strip_columns for strip in (strips.start, strips.stop))
        top, bottom = max(-work.rows, left - work.width) & -ROWS, min(0, right + work.width + ROWS)
        fronts = card.cupy.empty(count * len(strips) * 32 * (plan.width + ROWS + 1), self.dtype)
        kernel = instance(family, self.dtype, plan.width, self.channels > 1, self.variant)
        for launch in range(path_plans.relay_launches(bottom - top, len(strips), plan.height)):
            if launch % LAUNCHES_BETWEEN_REPORTS == LAUNCHES_BETWEEN_REPORTS - 1:
                card.cupy.cuda.get_current_stream().synchronize()  # A long queue would outlast Ctrl-C.
                on_progress(0)
            panel = left, len(strips), top, launch, plan.height, rings, len(rings) // count, fronts
            card.launch(kernel, count * len(strips), *job, *panel, *move_recorder)
