"""Leave-one-out neighbours under many windows, for little more than the price of the widest.

A distance under a wider window is a lower bound under a narrower one. So each window measures
the last window's neighbours again, and then only the pairs whose old distance could still beat them.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpudtw._backends.protocol import Form, ProgressCallback, WorkShape
from gpudtw._core.arrays import Array, cast, to_host
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._core.selection import distinct, kept
from gpudtw._engine import tiles, workers
from gpudtw._engine.distance_engine import Plan
from gpudtw._engine.progress import Progress
from gpudtw._engine.tile_distances import TileDistances
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._pruning.collectors import Nearest
from gpudtw._pruning.margins import Margin
from gpudtw._pruning.screening import Rough
from gpudtw.measures.window import Window

Score = Callable[[int, slice, np.ndarray, np.ndarray], None]


def nearest_by_radius(
    x: Collection,
    radii: list[int],
    k: int,
    options: Options,
    location: ArrayLocation,
    score: Score,
    band: slice | None = None,
) -> None:
    """Hand `score` each radius with some rows and their (rows, k) distances and indices. `radii` must be descending.

    The rows cover `band`, or all of x.
    """
    first, last, _ = (band or slice(None)).indices(len(x))
    widest = Window(None, radii[0])
    columns = tiles.by_length(x, widest)
    everything = Plan((columns, columns), tiles.pairing_of(x, x, options.cost), options, location)
    with everything.session() as backend, Progress(len(x) ** 2, options.progress) as bar:
        rough = Rough.of(everything, len(x) * k, skip_self=True)
        exact_series, rough_series = _Series(everything), rough and _Series(rough.plan)

        def work(rows: slice, on_progress: ProgressCallback) -> None:
            plan = rough.plan if rough else everything
            if rows != slice(0, len(x)):
                sides = tiles.by_length(plan.x.part(rows), widest), plan.sides[1]
                plan = Plan(sides, Pairing.RECTANGLE, options, location, backend)
            block, found = _KnownRows(plan, rough and rough.margin, x.dtype, rows, k, on_progress), []
            for radius in radii:
                best = block.narrow(exact_series.at(radius), rough_series and rough_series.at(radius))
                found.append((to_host(everything.finished(best.distances)), to_host(best.indices)))
                on_progress(block.known.size / 2 / len(radii))
            for radius, neighbors in zip(radii, found, strict=True):  # Until here the work may be repeated.
                score(radius, rows, *neighbors)

        def divide(rows: slice) -> list[slice]:
            for series in filter(None, (exact_series, rough_series)):
                series.stop_holding()
            return workers.halves(rows)

        height = max(1, min(8 * backend.search_limits(x.dtype, x.channels).max_pairs, 1 << 28) // len(x))
        bands = (slice(top, min(last, top + height)) for top in range(first, last, height))
        workers.run_within_memory(work, bands, 1, bar.advance, divide)


class _Series:
    """Measures lists of pairs at some radius. It holds all the series on the device, unless memory has run out."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.side = plan, tiles.Side(plan.x, plan.sides[0].window, None, plan.x.lengths)
        self.holds = True
        self.batch: Batch | None = None
        self.held: TileDistances | None = None

    def stop_holding(self) -> None:
        self.holds, self.batch, self.held = False, None, None

    def at(self, radius: int) -> "_Series":
        self.radius = radius
        if self.holds:
            self.batch = self.batch or self.side.batch(slice(0, len(self.side.lengths)), self.plan.backend)
            self.held = self._narrowed(self.batch)
        return self

    def distances(self, pairs: Array) -> Array:
        plan, backend = self.plan, self.plan.backend
        distances, limits = (
            backend.xp.empty(len(pairs), plan.x.dtype),
            backend.tile_limits(plan.x.work_dtype, plan.x.channels),
        )

        def work(part: slice, on_progress: ProgressCallback) -> None:
            tile_distances, listed = self.held, pairs[part]
            if tile_distances is None:
                members, own = np.unique(to_host(listed), return_inverse=True)
                tile_distances = self._narrowed(self.side.select(members).batch(slice(0, len(members)), backend))
                listed = backend.receive(own.reshape(-1, 2).astype(np.int32))
            distances[part] = tile_distances.listed(listed, on_progress)

        lengths = np.array(plan.x.length_range)
        cells = WorkShape.of(Pairing.RECTANGLE, lengths, lengths, lambda _: self.radius).cells
        threads = backend.threads(plan.options.threads()) if len(pairs) * cells > limits.min_cells else 1
        size = max(1, min(int(limits.max_cells // cells), -(-len(pairs) // threads)))
        parts = (slice(first, min(len(pairs), first + size)) for first in range(0, len(pairs), size))
        workers.run_within_memory(work, parts, threads, lambda _: None, workers.halves)
        return plan.checked(distances)

    def _narrowed(self, batch: Batch) -> TileDistances:
        batch = replace(batch, radii=np.minimum(batch.lengths, self.radius))
        return TileDistances(self.plan.backend, batch, batch, self.plan.options.independent, self.plan.x.dtype)


class _KnownRows:
    """Lower bounds for some rows of the matrix, each from the narrowest window at which its pair was measured."""

    def __init__(
        self, plan: Plan, margin: Margin | None, dtype: np.dtype, rows: slice, k: int, on_progress: ProgressCallback
    ) -> None:
        """Given a margin, the plan is a rough one."""
        self.plan, self.margin, self.top, self.k, self.xp = plan, margin, rows.start, k, plan.backend.xp
        self.width, self.whole = len(plan.sides[1].lengths), plan.whole.pairing is Pairing.TRIANGLE
        xp, height = self.xp, rows.stop - rows.start
        self.known = xp.zeros((height, self.width), dtype)

        def place(pairing: Pairing, down: np.ndarray, across: np.ndarray, block: Array) -> None:
            form = Form.PLAIN if pairing is plan.whole.pairing else Form.MIRRORED
            # With no overflow left, inf can stand for "no need to look".
            plan.backend.place(self._lower(plan.checked(block)), down, across, self.known, form, self.width)

        plan.distances(place, lambda pairs: on_progress(pairs if self.whole else pairs / 2))
        self.row_starts = xp.arange(height) * self.width
        self.known.reshape(-1)[self.row_starts + self.top + xp.arange(height)] = np.inf
        self.neighbors = xp.empty((height, k), np.int64)
        # CuPy's argpartition makes several int64 arrays of its input's shape.
        share = max(1, plan.backend.search_limits(plan.x.dtype, 1).max_pairs // 8 // self.width)
        for top in range(0, height, share):
            part = self.known[top : top + share]
            lowest = part.argmin(axis=1)[:, None] if k == 1 else xp.argpartition(part, k - 1, 1)[:, :k]
            self.neighbors[top : top + share] = lowest

    def narrow(self, exact: _Series, rough: _Series | None) -> Nearest:
        xp, known = self.xp, self.known
        best = Nearest(self.plan.backend, len(known), self.k, known.dtype, self.whole)
        settled = self._measure(exact, (self.row_starts[:, None] + self.neighbors).reshape(-1), best)
        for positions, _ in settled:
            known.reshape(-1)[positions] = np.inf
        height = max(1, self.plan.backend.search_limits(known.dtype, 1).max_pairs // self.width)
        for top in range(0, len(known), height):
            survivors = xp.flatnonzero(known[top : top + height] <= best.distances[top : top + height, -1:])
            survivors = self._contenders(survivors + top * self.width, best)
            if rough is not None and len(survivors) > min(height, len(known)):
                self._remember(self._measure(rough, survivors))
                survivors = self._contenders(survivors, best)
            if len(survivors):
                self._remember(self._measure(exact, survivors, best))
        self._remember(settled)
        self.neighbors = best.indices
        return best

    def _lower(self, distances: Array) -> Array:
        return cast(self.margin.lower(distances), self.known.dtype) if self.margin else distances

    def _contenders(self, positions: Array, best: Nearest) -> Array:
        rows, known = positions // self.width, self.known.reshape(-1)[positions]
        cutoffs, has_lower_index = best.distances[:, -1][rows], positions % self.width < best.indices[:, -1][rows]
        return kept(self.xp, (known < cutoffs) | (has_lower_index & (known == cutoffs)), positions)[0]

    def _remember(self, measured: list[tuple[Array, Array]]) -> None:
        for positions, distances in measured:
            self.known.reshape(-1)[positions] = distances

    def _measure(self, series: _Series, positions: Array, best: Nearest | None = None) -> list[tuple[Array, Array]]:
        """Flat positions with their new lower bounds. Given `best`, the series are the exact ones, and it gets them."""
        xp, width = self.xp, self.width
        rows, columns = positions // width, positions % width
        if self.whole:
            positions = distinct(xp, xp.minimum(rows, columns) * width + xp.maximum(rows, columns))
            rows, columns = positions // width, positions % width
        pairs = xp.empty((len(rows), 2), np.int32)
        pairs[:, 0], pairs[:, 1] = rows + self.top, columns
        distances = series.distances(pairs)
        if best is None:
            distances = self._lower(distances)
        else:
            best.add(rows, columns, distances)
        return [(positions, distances), (columns * width + rows, distances)][: 1 + self.whole]
