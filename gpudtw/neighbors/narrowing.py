"""Leave-one-out neighbours under many windows, for little more than the price of the widest.

A distance under a wider window is a lower bound under a narrower one. So each window measures
the last window's neighbours again, and then only the pairs whose old distance could still beat them.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gpudtw._backends.protocol import Form, ProgressCallback
from gpudtw._core.arrays import Array, to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._core.selection import distinct, kept
from gpudtw._engine import tiles, workers
from gpudtw._engine.distance_engine import Plan
from gpudtw._engine.progress import Progress
from gpudtw._engine.tile_distances import TileDistances
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._pruning.collectors import Nearest
from gpudtw.measures.window import Window


def nearest_by_radius(
    x: Collection, radii: list[int], k: int, options: Options, location: ArrayLocation, band: slice | None = None
) -> Iterator[tuple[int, slice, np.ndarray, np.ndarray]]:
    """Yields a radius, some rows, and their (rows, k) distances and indices. `radii` must be descending.

    The rows cover `band`, or all of x.
    """
    first, last, _ = (band or slice(None)).indices(len(x))
    widest = Window(None, radii[0])
    columns = tiles.by_length(x, widest)
    pairing = tiles.pairing_of(x, x, options.cost)
    everything = Plan((columns, columns), pairing, options, location)
    with everything.session() as backend, Progress(len(x) ** 2, options.progress) as bar:
        height = max(1, min(8 * backend.search_limits(x.dtype, x.channels).max_pairs, 1 << 28) // len(x))
        batch = tiles.Side(x, widest, None, x.lengths).batch(slice(0, len(x)), backend)
        for top in range(first, last, height):
            rows, plan = slice(top, min(last, top + height)), everything
            if rows != slice(0, len(x)):
                plan = Plan(
                    (tiles.by_length(x.part(rows), widest), columns), Pairing.RECTANGLE, options, location, backend
                )
            block = _KnownRows(plan, rows, k, bar.advance)
            for radius in radii:
                narrowed = replace(batch, radii=np.minimum(batch.lengths, radius))
                best = block.narrow(TileDistances(backend, narrowed, narrowed, options.independent, x.dtype))
                yield radius, rows, to_host(plan.finished(best.distances)), to_host(best.indices)
                bar.advance(block.known.size / 2 / len(radii))


class _KnownRows:
    """Some rows of the matrix, each entry from the narrowest window at which it was measured."""

    def __init__(self, plan: Plan, rows: slice, k: int, on_progress: ProgressCallback) -> None:
        self.plan, self.top, self.k, self.xp = plan, rows.start, k, plan.backend.xp
        self.width, self.whole = len(plan.sides[1].lengths), plan.whole.pairing is Pairing.TRIANGLE
        xp, height = self.xp, rows.stop - rows.start
        self.known = xp.empty((height, self.width), plan.x.dtype)

        def place(pairing: Pairing, down: np.ndarray, across: np.ndarray, block: Array) -> None:
            form = Form.PLAIN if pairing is plan.whole.pairing else Form.MIRRORED
            plan.backend.place(block, down, across, self.known, form, self.width)

        plan.distances(place, lambda pairs: on_progress(pairs if self.whole else pairs / 2))
        plan.checked(self.known)  # With no overflow left, inf can stand for "no need to look".
        self.row_starts = xp.arange(height) * self.width
        self.known.reshape(-1)[self.row_starts + self.top + xp.arange(height)] = np.inf
        self.neighbors = xp.empty((height, k), np.int64)
        # CuPy's argpartition makes several int64 arrays of its input's shape.
        share = max(1, plan.backend.search_limits(plan.x.dtype, 1).max_pairs // 8 // self.width)
        for top in range(0, height, share):
            part = self.known[top : top + share]
            lowest = part.argmin(axis=1)[:, None] if k == 1 else xp.argpartition(part, k - 1, 1)[:, :k]
            self.neighbors[top : top + share] = lowest

    def narrow(self, tile_distances: TileDistances) -> Nearest:
        xp, known = self.xp, self.known
        best = Nearest(self.plan.backend, len(known), self.k, known.dtype, self.whole)
        settled = self._measure(tile_distances, (self.row_starts[:, None] + self.neighbors).reshape(-1), best)
        for positions, _ in settled:
            known.reshape(-1)[positions] = np.inf
        height = max(1, self.plan.backend.search_limits(known.dtype, 1).max_pairs // self.width)
        for top in range(0, len(known), height):
            survivors = xp.flatnonzero(known[top : top + height] <= best.distances[top : top + height, -1:])
            survivors += top * self.width
            rows = survivors // self.width
            below = known.reshape(-1)[survivors] < best.distances[:, -1][rows]  # a tie needs a lower index too
            (survivors,) = kept(xp, below | (survivors % self.width < best.indices[:, -1][rows]), survivors)
            if len(survivors):
                self._remember(self._measure(tile_distances, survivors, best))
        self._remember(settled)
        self.neighbors = best.indices
        return best

    def _remember(self, measured: list[tuple[Array, Array]]) -> None:
        for positions, distances in measured:
            self.known.reshape(-1)[positions] = distances

    def _measure(self, tile_distances: TileDistances, positions: Array, best: Nearest) -> list[tuple[Array, Array]]:
        """Offer these flat positions to `best`. Returns the positions that are now exact, and their distances."""
        xp, width = self.xp, self.width
        rows, columns = positions // width, positions % width
        if self.whole:
            positions = distinct(xp, xp.minimum(rows, columns) * width + xp.maximum(rows, columns))
            rows, columns = positions // width, positions % width
        pairs, distances = xp.empty((len(rows), 2), np.int32), xp.empty(len(rows), self.known.dtype)
        pairs[:, 0], pairs[:, 1] = rows + self.top, columns

        def work(part: slice, on_progress: ProgressCallback) -> None:
            distances[part] = tile_distances.listed(pairs[part], on_progress)

        backend, threads = self.plan.backend, 1
        cells = len(pairs) * tile_distances.shape.cells
        if cells > backend.tile_limits(distances.dtype, tile_distances.x.channels).min_cells:
            threads = backend.threads(self.plan.options.threads())
        size = min(tile_distances.max_listed(), -(-len(pairs) // threads))
        parts = (slice(first, min(len(pairs), first + size)) for first in range(0, len(pairs), size))
        workers.run_within_memory(work, parts, threads, lambda _: None, workers.halves)
        best.add(rows, columns, self.plan.checked(distances))
        return [(positions, distances), (columns * width + rows, distances)][: 1 + self.whole]
