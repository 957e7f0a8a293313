"""The nearest neighbours of stretches, by the neighbour cascade, and upper bounds on them.

Stretches are named by their place in their collection, which leaves out those with gaps.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from gpudtw import _backends
from gpudtw._backends.protocol import Backend
from gpudtw._core.arrays import FLOAT64, to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.location import HOST, ArrayLocation
from gpudtw._core.selection import NO_INDEX
from gpudtw._engine import tiles
from gpudtw._engine.distance_engine import Plan, into_vector
from gpudtw._inputs.options import Options
from gpudtw._pruning import cascade
from gpudtw._pruning.collectors import Exclusion, Nearest, NearestApart
from gpudtw.profiles.stretches import Stretches

TILE_PAIRS = 1 << 22  # Each tile copies and normalises its stretches anew, so large ones pay.
MEASURED = 1 / 16  # a guess at what pruning leaves


class Join:
    """For each stretch of x, the nearest of y that is known so far. Distances are in the units of the kernels."""

    def __init__(self, x: Stretches, y: Stretches, reach: int | None, options: Options, backend: Backend) -> None:
        """`reach` is the exclusion, if x is y."""
        self.x, self.y, self.reach, self.options, self.backend = x, y, reach, options, backend
        self.location = HOST if backend.xp is np else ArrayLocation.of(x.source)
        self.known = Nearest(_backends.CPU, len(x), 1, FLOAT64, mutual=False)
        self.distances, self.indices = self.known.distances[:, 0], self.known.indices[:, 0]

    @staticmethod
    @contextmanager
    def on_device(
        x: Stretches, y: Stretches, reach: int | None, options: Options, location: ArrayLocation
    ) -> Iterator["Join"]:
        """The recordings go to the device once, and stretches are made there."""
        options = _backends.each_card(options, location)[0]
        job = _backends.Job.of(x, y, len(x) * len(y), options.window, MEASURED)
        job = job._replace(results=len(x), steps=len(x.source) + len(y.source))
        with _backends.choose(options, location, job).session() as backend:
            rows = replace(x, source=backend.receive(x.source))
            yield Join(rows, rows if y is x else replace(y, source=backend.receive(y.source)), reach, options, backend)

    def search(self, rows: np.ndarray | None = None, cap: float = np.inf) -> None:
        """Find the true nearest of some stretches, or of all, where it is no further than `cap`."""
        x = self.x if rows is None else self.x.subset(rows)
        rows, pairing = np.arange(len(x)) if rows is None else rows, tiles.pairing_of(x, self.y, self.options.cost)
        plan = self._plan(x, self.y, pairing)
        if self.reach is None:
            best = Nearest(self.backend, len(x), 1, FLOAT64, mutual=False)
        else:
            exclusion = Exclusion(x.starts, self.y.starts, self.reach)
            best = NearestApart(self.backend, exclusion, FLOAT64, pairing is Pairing.TRIANGLE)
        # These have no index, so they lose every tie.
        best.distances[:] = self.backend.receive(np.minimum(self.distances[rows], cap))[:, None]
        limits = self.backend.search_limits(FLOAT64, x.channels)
        limits = limits._replace(max_pairs=max(limits.max_pairs, TILE_PAIRS))
        with plan.progress() as bar:
            cascade.search(plan, best, bar.advance, limits=limits)
        distances, indices = to_host(best.distances)[:, 0], to_host(best.indices)[:, 0]
        found = (indices != NO_INDEX) & (distances <= cap)
        self.known.add(rows[found], indices[found], distances[found])

    def carry(self, rows: np.ndarray, steps: int, floor: float = 0) -> None:
        """Bound the stretches around some rows, by moving each row and its neighbour along together.

        Those whose bound is already below `floor` are passed over.
        """
        rows, starts = rows[self.indices[rows] != NO_INDEX], self.x.starts
        moved = [(starts[side, None] + np.arange(-steps, steps + 1)).ravel() for side in (rows, self.indices[rows])]
        places = [starts.searchsorted(side).clip(max=len(starts) - 1) for side in moved]
        exist = (starts[places[0]] == moved[0]) & (starts[places[1]] == moved[1]) & (self.distances[places[0]] >= floor)
        left, right = (side[exist] for side in places)
        if len(left):
            distances = np.empty(len(left))
            plan = self._plan(self.x.subset(left), self.x.subset(right), Pairing.MATCHED)
            plan.distances(into_vector(distances), lambda _: None)
            self.known.add(np.concatenate([left, right]), np.concatenate([right, left]), np.tile(distances, 2))

    def _plan(self, x: Stretches, y: Stretches, pairing: Pairing) -> Plan:
        return Plan(tiles.sides(x, y, pairing, self.options.window), pairing, self.options, self.location, self.backend)
