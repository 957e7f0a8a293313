"""The geometry of k-means under soft-DTW. Starts are still spread by DTW, since soft-DTW is no distance."""

import numpy as np

from gpudtw import soft_engine
from gpudtw.arrays import Array, to_host
from gpudtw.backends.protocol import Tick
from gpudtw.batch import Layout
from gpudtw.clustering import Geometry
from gpudtw.path_engine import Workplace, matrix_sink
from gpudtw.refinement import Memberships
from gpudtw.series import Collection
from gpudtw.soft_averaging import Objective


class SoftGeometry(Geometry):
    least_inertia = -np.inf

    def __init__(self, place: Workplace, x: Collection, average_iter: int, tol: float, gamma: float) -> None:
        super().__init__(place, x, average_iter, tol)
        self.gamma = gamma

    def assign(self, series: Collection, centres: list[Array]) -> tuple[np.ndarray, np.ndarray]:
        values, place = np.empty((len(series), len(centres))), self.place
        sides = series, self.collected(centres)
        soft_engine.compute(*sides, Layout.RECTANGLE, self.gamma, place.options, place.home, matrix_sink(values))
        return values.min(axis=1), values.argmin(axis=1)

    def move(self, centres: list[Array], team: Memberships, tick: Tick) -> list[Array]:
        """Each centre has an optimiser of its own, whose line search must not depend on the others."""
        moved, bounds = [], team.owners.searchsorted(np.arange(len(centres) + 1))
        for centre, own in zip(centres, map(slice, bounds, bounds[1:]), strict=True):
            objective = Objective(self.place, self.x.subset(team.members[own]), team.weights[own], self.gamma)
            best = objective.minimise(to_host(centre), self.average_iter, self.tol, lambda _: tick(0))[0]
            moved.append(self.place.backend.receive(best))
        return moved
