"""A neighbour search as tasks. Each starts from the cutoffs that earlier ones earned, and returns its top k."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gpudtw._backends import CPU
from gpudtw._core.arrays import to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._core.selection import NO_INDEX
from gpudtw._distributed.blocks import Block
from gpudtw._distributed.checkpoints import Checkpoint
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.store import describe
from gpudtw._distributed.tasks import Task, TaskContext
from gpudtw._distributed.tiling import Pairs, Tiling
from gpudtw._engine import tiles
from gpudtw._engine.distance_engine import Plan
from gpudtw._inputs.options import Options
from gpudtw._inputs.units import in_callers_units
from gpudtw._pruning import cascade
from gpudtw._pruning.collectors import Exclusion, Nearest, NearestApart
from gpudtw._pruning.rotations import search_plan

MAX_PAIRS = 1 << 26
MEASURED = 1 / 16  # a guess at what pruning leaves


class Found(NamedTuple):
    distances: np.ndarray
    indices: np.ndarray
    settled: Counter[str]


def nearest(
    pairs: Pairs,
    k: int,
    options: Options,
    location: ArrayLocation,
    executor: Executor,
    exclusion: Exclusion | None = None,
) -> Found:
    """With an `exclusion`, k is 1 and x is y."""

    def description() -> dict[str, Any]:
        if exclusion is None:
            return describe("neighbors", pairs, options, k=k)
        starts = hashlib.sha256(exclusion.row_starts.astype("<i8")).hexdigest()
        return describe("profile", pairs, options, exclusion=exclusion.reach, starts=starts)

    def records(tile: tuple[int, int]) -> tuple[int, int]:
        return -(-len(pairs.x) // tile[0]), 2 * tile[0] * k + len(cascade.STAGES) + -(-len(pairs.y) // tile[1])

    tile = pairs.tile_shape(pairs.pairs_per_task(MAX_PAIRS, MEASURED))
    with Checkpoint(executor.path, description, tile, records) as checkpoint:
        search = _Search(pairs, k, checkpoint, exclusion)
        missing = search.tiling.missing(np.array([standing.searched for standing in search.standings]))
        executor.run(search.tasks(missing), int(missing.sum()), TaskContext(options, pairs.job()), location)
    distances, indices, settled, _ = zip(*search.standings, strict=True)
    longest_path = pairs.x.longest + pairs.y.longest
    return Found(
        in_callers_units(np.concatenate(distances)[: len(pairs.x)], pairs.x, longest_path, options.cost),
        np.concatenate(indices)[: len(pairs.x)],
        Counter(dict(zip(cascade.STAGES, np.sum(settled, axis=0).tolist(), strict=True))),
    )


class _Standing(NamedTuple):
    """The best neighbours so far of a block of rows, and the blocks of columns that they were chosen from."""

    distances: np.ndarray
    indices: np.ndarray
    settled: np.ndarray  # pairs, by stage
    searched: np.ndarray

    def record(self) -> np.ndarray:
        indices = np.where(self.indices == NO_INDEX, -1, self.indices)
        return np.concatenate([self.distances.ravel(), indices.ravel(), self.settled, self.searched], dtype=np.float64)

    def restored(self, record: np.ndarray) -> "_Standing":
        parts = np.split(record, np.cumsum([part.size for part in self[:-1]]))
        standing = _Standing(
            *(part.astype(like.dtype).reshape(like.shape) for part, like in zip(parts, self, strict=True))
        )
        standing.indices[standing.indices < 0] = NO_INDEX
        return standing

    def merged(self, column: int, distances: np.ndarray, indices: np.ndarray, settled: Counter[str]) -> "_Standing":
        best = Nearest(CPU, len(self.indices), self.indices.shape[1], self.distances.dtype, mutual=False)
        best.distances[:], best.indices[:] = self.distances, self.indices
        rows, places = np.nonzero(indices != NO_INDEX)
        best.add(rows, indices[rows, places], distances[rows, places])
        counts = self.settled + [settled[stage] for stage in cascade.STAGES]
        return _Standing(
            best.distances, best.indices, counts, self.searched | (np.arange(len(self.searched)) == column)
        )


class _Search:
    def __init__(self, pairs: Pairs, k: int, checkpoint: Checkpoint, exclusion: Exclusion | None) -> None:
        self.pairs, self.k, self.checkpoint, self.exclusion = pairs, k, checkpoint, exclusion
        self.tiling = tiling = Tiling(pairs, checkpoint.tile)
        nobody = Nearest(CPU, tiling.rows.size, k, pairs.x.dtype, mutual=False)
        counts, searched = np.zeros(len(cascade.STAGES), np.int64), np.zeros(len(tiling.columns), bool)
        self.standings = [_Standing(nobody.distances, nobody.indices, counts, searched)] * len(tiling.rows)
        for number, record in checkpoint.records():
            self.standings[number] = self.standings[number].restored(record)

    def tasks(self, missing: np.ndarray) -> Iterator[Task]:
        tiling = self.tiling
        for row, column in tiling.ordered(missing):
            served = (row, column) if tiling.symmetric and row != column else (row,)
            cutoffs = [self.standings[block].distances[: len(tiling.rows.indices(block)), -1] for block in served]
            exclusion = self.exclusion
            if exclusion is not None:
                starts = np.concatenate([exclusion.row_starts[tiling.rows.span(block)] for block in served])
                exclusion = Exclusion(starts, starts, exclusion.reach)
            job: Any = np.concatenate(cutoffs), self.k, self.pairs.rotations, exclusion
            compute = partial(_search_tile, *tiling.blocks(row, column), *job)
            yield Task(compute, tiling.shards(row, column), partial(self._collect, row, column))

    def _collect(self, row: int, column: int, found: Found) -> None:
        height = len(self.tiling.rows.indices(row))
        mutual = len(found.indices) > height
        first_column = self.tiling.columns.span(column).start - (height if mutual else 0)
        self._merge(row, column, found, slice(height), first_column)
        if mutual:
            self._merge(
                column, row, found._replace(settled=Counter()), slice(height, None), self.tiling.rows.span(row).start
            )

    def _merge(self, row: int, column: int, found: Found, part: slice, shift: int) -> None:
        indices = found.indices[part].copy()
        indices[indices != NO_INDEX] += shift
        self.standings[row] = self.standings[row].merged(column, found.distances[part], indices, found.settled)
        self.checkpoint.put(row, self.standings[row].record())


def _search_tile(
    rows: Block,
    columns: Block | None,
    cutoffs: np.ndarray,
    k: int,
    rotations: bool,
    exclusion: Exclusion | None,
    options: Options,
    *shards: np.ndarray,
) -> Found:
    """With cutoffs for the columns too, each pair serves both its series, and columns are numbered after rows."""
    if columns is not None and len(cutoffs) > rows.series:
        plan, mutual = _mutual_plan(rows, columns, options, *shards), True
    else:
        x = rows.collection(shards[0])
        plan = search_plan(
            x, x if columns is None else columns.collection(shards[1]), rotations, options, ArrayLocation()
        )
        mutual = plan.whole.pairing is Pairing.TRIANGLE
    with plan.session() as backend:
        best = Nearest(backend, len(cutoffs), k, cutoffs.dtype, mutual)
        if exclusion is not None:
            best = NearestApart(backend, exclusion, cutoffs.dtype, mutual)
        best.distances[:] = backend.receive(cutoffs)[:, None]  # These have no index, so they lose every tie.
        settled = cascade.search(plan, best, lambda _: None, skip_self=columns is None)
        return Found(to_host(best.distances), to_host(best.indices), settled)


def _mutual_plan(rows: Block, columns: Block, options: Options, *shards: np.ndarray) -> Plan:
    values = np.concatenate([rows.values(shards[0]), columns.values(shards[1])])
    both = Block.of(0, np.concatenate([rows.lengths, columns.lengths]), rows.peak, rows.dtype).collection(values)
    orders = np.argsort(rows.lengths, kind="stable"), rows.series + np.argsort(columns.lengths, kind="stable")
    down, across = (tiles.Side(both, options.window, order, both.lengths[order]) for order in orders)
    return Plan((down, across), Pairing.RECTANGLE, options, ArrayLocation())
