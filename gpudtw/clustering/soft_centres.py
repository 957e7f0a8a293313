"""The geometry of k-means under soft-DTW. Starts are still spread by DTW, since soft-DTW is no distance."""

import numpy as np

from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.arrays import Array, to_host
from gpudtw._core.batch import Pairing
from gpudtw._engine import soft_engine
from gpudtw._engine.path_engine import PathSession, matrix_sink
from gpudtw._inputs.collection import Collection
from gpudtw.averaging.refinement import Memberships
from gpudtw.clustering.lloyd import CentreModel
from gpudtw.soft.barycenter import Objective


class SoftCentreModel(CentreModel):
    least_inertia = -np.inf

    def __init__(self, session: PathSession, x: Collection, average_iter: int, tol: float, gamma: float) -> None:
        super().__init__(session, x, average_iter, tol)
        self.gamma = gamma

    def assign(self, series: Collection, centres: list[Array]) -> tuple[np.ndarray, np.ndarray]:
        values, session = np.empty((len(series), len(centres))), self.session
        sides = series, self.collected(centres)
        soft_engine.compute(
            *sides, Pairing.RECTANGLE, self.gamma, session.options, session.location, matrix_sink(values)
        )
        return values.min(axis=1), values.argmin(axis=1)

    def move(self, centres: list[Array], team: Memberships, on_progress: ProgressCallback) -> list[Array]:
        """Each centre has an optimiser of its own, whose line search must not depend on the others."""
        moved, bounds = [], team.owners.searchsorted(np.arange(len(centres) + 1))
        for centre, own in zip(centres, map(slice, bounds, bounds[1:]), strict=True):
            objective = Objective(self.session, self.x.subset(team.members[own]), team.weights[own], self.gamma)
            best = objective.minimise(to_host(centre), self.average_iter, self.tol, lambda _: on_progress(0))[0]
            moved.append(self.session.backend.receive(best))
        return moved
