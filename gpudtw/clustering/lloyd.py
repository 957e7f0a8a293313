"""k-means under DTW, of one group of series or of several at once. All centres move in one batch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.arrays import Array, namespace, to_host
from gpudtw._engine.path_engine import PathSession
from gpudtw._inputs.collection import Collection
from gpudtw.averaging.api import median_lengths, of_median_length, sampled_medoid
from gpudtw.averaging.refinement import Memberships, Refiner
from gpudtw.neighbors.api import nearest

TRIALS = 4  # times the usual number: the better start saves as many distances as it takes


@dataclass
class Clustering:
    """The state of k-means on some series of a collection, in the units of the kernels."""

    members: np.ndarray
    series: Collection  # the members
    weights: np.ndarray  # in [0, 1]
    centres: list[Array]
    labels: np.ndarray
    length_slack: float = 0.0  # the share by which a centre's length may miss its members' median
    inertia: float = np.inf
    iterations: int = 0

    def empty(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.labels, self.weights, len(self.centres)) == 0)


class CentreModel:
    """How series are compared with centres, and how centres move. This one is DTW's."""

    least_inertia = 0.0

    def __init__(self, session: PathSession, x: Collection, average_iter: int, tol: float) -> None:
        """`x` is held by the session."""
        self.session, self.x = replace(session, options=session.options.replace(progress=False)), x
        self.average_iter, self.tol = average_iter, tol
        self._refiner = Refiner(self.session, x)

    def collected(self, centres: list[Array]) -> Collection:
        return replace(self.x, source=centres, lengths=np.array([len(centre) for centre in centres]))

    def squared_to_nearest(self, series: Collection, centres: list[Array]) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = nearest(
            series, self.collected(centres), 1, False, self.session.options, self.session.location
        )
        return to_host(distances)[:, 0].astype(np.float64) ** 2, to_host(indices)[:, 0]

    def assign(self, series: Collection, centres: list[Array]) -> tuple[np.ndarray, np.ndarray]:
        """Each series' cost, and its centre."""
        return self.squared_to_nearest(series, centres)

    def move(self, centres: list[Array], team: Memberships, on_progress: ProgressCallback) -> list[Array]:
        starts = self.collected(centres)
        moved = self._refiner.refine(
            starts, team, self.average_iter, self.tol, lambda _: on_progress(0), exact_costs=False
        )
        return [moved.averages.series(index) for index in range(len(centres))]


def started(model: CentreModel, members: np.ndarray, weights: np.ndarray, centres: list[Array]) -> Clustering:
    """Centres that the caller chose are kept unless their length is well off."""
    x = model.x
    series = x if len(members) == len(x) else x.subset(members)
    return Clustering(members, series, weights, centres, np.zeros(len(members), np.int64), 0.1 if centres else 0.0)


def seeded(
    model: CentreModel,
    members: np.ndarray,
    weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
    at_random: bool = False,
) -> Clustering:
    """Start with `count` of the members as centres: drawn by weight, or else the medoid or by greedy k-means++."""
    clustering, session = started(model, members, weights, []), model.session
    series, counted = clustering.series, np.flatnonzero(weights)
    if at_random:
        clocks = rng.exponential(size=len(weights)) / np.maximum(weights, 1e-300)  # The earliest are a draw by weight.
        chosen = np.argsort(clocks)[:count].tolist()
    elif count == 1:
        weighted = series if len(counted) == len(series) else series.subset(counted)
        candidates = of_median_length(weighted.lengths, weights[counted])
        chosen = [
            counted[sampled_medoid(candidates, weighted, weights[counted], rng, session.options, session.location)]
        ]
    else:
        chosen = _spread_out(session, series, weights, count, rng)
    clustering.centres = [series.series(int(index)) for index in chosen]
    return clustering


def _spread_out(
    session: PathSession, x: Collection, weights: np.ndarray, count: int, rng: np.random.Generator
) -> list[int]:
    """Each next centre is the best of a few, drawn by their weighted squared distance from those so far."""
    order, trials = _by_content(x), TRIALS * (2 + int(np.log(count)))
    chosen: list[int] = []
    closest = np.full(len(x), np.inf)
    for _ in range(count):
        odds = weights * closest if chosen else weights
        ends = np.cumsum((odds if odds.any() else weights)[order])
        drawn = order[ends.searchsorted((1 - rng.random(trials if chosen else 1)) * ends[-1])]
        options = np.minimum(closest, session.distances(x.subset(drawn), x) ** 2)
        best = (options * weights).sum(axis=1).argmin()
        chosen.append(drawn[best])
        closest = options[best]
    return chosen


def _by_content(x: Collection) -> np.ndarray:
    """An order that shuffling the series keeps, so that a weight of 2 draws just as two copies do."""
    keys = []
    for chunk in x.chunks():
        batch = x.take(chunk)
        steps = batch.starts + (batch.lengths - 1) * np.arange(5)[:, None] // 4
        keys.append(to_host(batch.values[namespace(batch.values).asarray(steps), 0]))
    return np.lexsort(np.concatenate(keys, axis=1))


def converge(
    model: CentreModel, clusterings: Sequence[Clustering], max_iter: int, tol: float, on_progress: ProgressCallback
) -> None:
    """Lloyd's iterations. Each clustering stops by itself, with labels that belong to its final centres.

    `on_progress` gets max_iter for each.
    """
    for done in range(max_iter + 1):
        moving = []
        for clustering in clusterings:
            before = clustering.inertia
            _assign(model, clustering)
            settled = tol > 0 and abs(before - clustering.inertia) <= tol * abs(clustering.inertia)
            settled = settled or clustering.inertia == model.least_inertia
            if done == max_iter or (not _restart_odd_centres(clustering) and settled):
                clustering.iterations = max(1, done)
                on_progress(max_iter - done)
            else:
                moving.append(clustering)
        if not (clusterings := moving):
            return
        _move(model, clusterings, on_progress)
        on_progress(len(clusterings))


def _assign(model: CentreModel, clustering: Clustering) -> None:
    """An empty cluster starts again from the series furthest from any centre, unless all lie on one."""
    series, centres, weights = clustering.series, clustering.centres, clustering.weights
    for attempts_left in reversed(range(len(centres))):
        costs, clustering.labels = model.assign(series, centres)
        if not attempts_left or not len(empty := clustering.empty()):
            break
        gaps = model.squared_to_nearest(series, centres)[0] * (weights > 0)
        furthest = np.argsort(-gaps, kind="stable")[: min(len(empty), np.count_nonzero(gaps))]
        if not len(furthest):
            break
        for cluster, index in zip(empty.tolist(), furthest.tolist(), strict=False):
            centres[cluster] = series.series(index)
    clustering.inertia = float((costs * weights).sum())


def _restart_odd_centres(clustering: Clustering) -> bool:
    """Give each centre the median length of its members. Returns whether any had another.

    Averaging keeps the length and the timing of its start, and stretching a centre would spoil its timing. So an odd
    centre starts again, from the member of that length which is nearest to their step-by-step mean.
    """
    series, weights, restarted = clustering.series, clustering.weights, False
    for cluster in np.unique(clustering.labels[weights > 0]).tolist() if series.ragged else ():
        members = np.flatnonzero((clustering.labels == cluster) & (weights > 0))
        lower, upper = median_lengths(series.lengths[members], weights[members])
        slack = clustering.length_slack * upper
        if not lower - slack <= len(clustering.centres[cluster]) <= upper + slack:
            alike = members[series.lengths[members] == upper]
            batch = series.take(alike)
            stack = to_host(batch.values)[batch.starts[:, None] + np.arange(upper)].astype(np.float64)
            gaps = stack - np.average(stack, axis=0, weights=weights[alike])
            clustering.centres[cluster] = series.series(int(alike[(gaps * gaps).sum(axis=(1, 2)).argmin()]))
            restarted = True
    return restarted


def _move(model: CentreModel, clusterings: Sequence[Clustering], on_progress: ProgressCallback) -> None:
    slots: list[tuple[Clustering, int]] = []
    teams = []
    for clustering in clusterings:
        counted = np.flatnonzero(clustering.weights)
        counted = counted[np.argsort(clustering.labels[counted], kind="stable")]
        clusters, owners = np.unique(clustering.labels[counted], return_inverse=True)
        teams.append(Memberships(owners + len(slots), clustering.members[counted], clustering.weights[counted]))
        slots += [(clustering, cluster) for cluster in clusters.tolist()]
    starts = [clustering.centres[cluster] for clustering, cluster in slots]
    for (clustering, cluster), centre in zip(
        slots, model.move(starts, Memberships.joined(teams), on_progress), strict=True
    ):
        clustering.centres[cluster] = centre
