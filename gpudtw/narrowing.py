"""Leave-one-out neighbours under many windows, for little more than the price of the widest.

A distance under a wider window is a lower bound under a narrower one. So each window measures
the last window's neighbours again, and then only the pairs whose old distance could still beat them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpudtw import tiles, workers
from gpudtw.arrays import Array, Home, to_host
from gpudtw.backends.protocol import Form, Tick
from gpudtw.batch import Layout
from gpudtw.collectors import Nearest
from gpudtw.engine import Plan
from gpudtw.measuring import Measure
from gpudtw.options import Options
from gpudtw.progress import Progress
from gpudtw.selection import distinct, kept
from gpudtw.series import Collection
from gpudtw.window import Window


def nearest_by_radius(
    x: Collection, radii: list[int], k: int, options: Options, home: Home, band: slice | None = None
) -> Iterator[tuple[int, slice, np.ndarray, np.ndarray]]:
    """Yields a radius, some rows, and their (rows, k) distances and indices. `radii` must be descending.

    The rows cover `band`, or all of x.
    """
    first, last, _ = (band or slice(None)).indices(len(x))
    widest = Window(None, radii[0])
    columns = tiles.by_length(x, widest)
    layout = Layout.TRIANGLE if options.cost.built_in else Layout.RECTANGLE
    everything = Plan((columns, columns), layout, options, home)
    with everything.session() as backend, Progress(len(x) ** 2, options.progress) as bar:
        height = max(1, min(8 * backend.search_limits(x.dtype, x.channels).most_pairs, 1 << 28) // len(x))
        batch = tiles.Side(x, widest, None, x.lengths).batch(slice(0, len(x)), backend)
        for top in range(first, last, height):
            rows, plan = slice(top, min(last, top + height)), everything
            if rows != slice(0, len(x)):
                plan = Plan((tiles.by_length(x.part(rows), widest), columns), Layout.RECTANGLE, options, home, backend)
            block = _Block(plan, rows, k, bar.advance)
            for radius in radii:
                narrowed = replace(batch, radii=np.minimum(batch.lengths, radius))
                best = block.narrow(Measure(backend, narrowed, narrowed, options.independent, x.dtype))
                yield radius, rows, to_host(plan.finished(best.distances)), to_host(best.indices)
                bar.advance(block.known.size / 2 / len(radii))


class _Block:
    """Some rows of the matrix, each entry from the narrowest window at which it was measured."""

    def __init__(self, plan: Plan, rows: slice, k: int, tick: Tick) -> None:
        self.plan, self.top, self.k, self.xp = plan, rows.start, k, plan.backend.xp
        self.width, self.whole = len(plan.sides[1].lengths), plan.whole.layout is Layout.TRIANGLE
        xp, height = self.xp, rows.stop - rows.start
        self.known = xp.empty((height, self.width), plan.x.dtype)

        def place(layout: Layout, down: np.ndarray, across: np.ndarray, block: Array) -> None:
            form = Form.PLAIN if layout is plan.whole.layout else Form.MIRRORED
            plan.backend.place(block, down, across, self.known, form, self.width)

        plan.distances(place, lambda pairs: tick(pairs if self.whole else pairs / 2))
        plan.checked(self.known)  # so that inf can stand for "no need to look"
        self.row_starts = xp.arange(height) * self.width
        self.known.reshape(-1)[self.row_starts + self.top + xp.arange(height)] = np.inf
        self.neighbors = xp.empty((height, k), np.int64)
        # CuPy's argpartition makes several int64 arrays of its input's shape.
        share = max(1, plan.backend.search_limits(plan.x.dtype, 1).most_pairs // 8 // self.width)
        for top in range(0, height, share):
            part = self.known[top : top + share]
            lowest = part.argmin(axis=1)[:, None] if k == 1 else xp.argpartition(part, k - 1, 1)[:, :k]
            self.neighbors[top : top + share] = lowest

    def narrow(self, measure: Measure) -> Nearest:
        xp, known = self.xp, self.known
        best = Nearest(self.plan.backend, len(known), self.k, known.dtype, self.whole)
        settled = self._measure(measure, (self.row_starts[:, None] + self.neighbors).reshape(-1), best)
        for positions, _ in settled:
            known.reshape(-1)[positions] = np.inf
        height = max(1, self.plan.backend.search_limits(known.dtype, 1).most_pairs // self.width)
        for top in range(0, len(known), height):
            hopeful = xp.flatnonzero(known[top : top + height] <= best.distances[top : top + height, -1:])
            hopeful += top * self.width
            rows = hopeful // self.width
            below = known.reshape(-1)[hopeful] < best.distances[:, -1][rows]  # a tie needs a lower index too
            (hopeful,) = kept(xp, below | (hopeful % self.width < best.indices[:, -1][rows]), hopeful)
            if len(hopeful):
                self._remember(self._measure(measure, hopeful, best))
        self._remember(settled)
        self.neighbors = best.indices
        return best

    def _remember(self, measured: list[tuple[Array, Array]]) -> None:
        for positions, distances in measured:
            self.known.reshape(-1)[positions] = distances

    def _measure(self, measure: Measure, positions: Array, best: Nearest) -> list[tuple[Array, Array]]:
        """Offer these flat positions to `best`. Returns the positions that are now exact, and their distances."""
        xp, width = self.xp, self.width
        rows, columns = positions // width, positions % width
        if self.whole:
            positions = distinct(xp, xp.minimum(rows, columns) * width + xp.maximum(rows, columns))
            rows, columns = positions // width, positions % width
        pairs, distances = xp.empty((len(rows), 2), np.int32), xp.empty(len(rows), self.known.dtype)
        pairs[:, 0], pairs[:, 1] = rows + self.top, columns

        def work(part: slice, tick: Tick) -> None:
            distances[part] = measure.listed(pairs[part], tick)

        backend, threads = self.plan.backend, 1
        cells = len(pairs) * measure.tables.cells
        if cells > backend.tile_limits(distances.dtype, measure.x.channels).least_cells:
            threads = backend.threads(self.plan.options.threads())
        size = min(measure.most_listed(), -(-len(pairs) // threads))
        parts = (slice(first, min(len(pairs), first + size)) for first in range(0, len(pairs), size))
        workers.run_within_memory(work, parts, threads, lambda _: None, workers.halves)
        best.add(rows, columns, self.plan.checked(distances))
        return [(positions, distances), (columns * width + rows, distances)][: 1 + self.whole]
