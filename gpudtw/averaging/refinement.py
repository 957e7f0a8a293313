"""DBA's iterations, for any number of averages at once.

An iteration aligns every member with its average, then moves each step of the average to the
weighted mean of the samples that it matches (Petitjean, Ketterlin and Gançarski 2011).
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpudtw._backends.protocol import Aligner, ProgressCallback
from gpudtw._core.arrays import FLOAT64, Array, namespace, to_host
from gpudtw._core.batch import Batch, Pairing
from gpudtw._engine import workers
from gpudtw._engine.path_engine import Part, PathSession, by_channel
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.units import overflow_message


class Memberships(NamedTuple):
    """Series `members[p]` counts towards average `owners[p]` with `weights[p]`, which is in (0, 1]."""

    owners: np.ndarray  # sorted, and every average has some
    members: np.ndarray
    weights: np.ndarray

    @staticmethod
    def joined(parts: list["Memberships"]) -> "Memberships":
        return Memberships(*map(np.concatenate, zip(*parts, strict=True)))

    def of(self, chosen: np.ndarray) -> "Memberships":
        """Those of the averages where `chosen` is true, numbered afresh."""
        kept = chosen[self.owners]
        return Memberships((np.cumsum(chosen) - 1)[self.owners[kept]], self.members[kept], self.weights[kept])


class Refined(NamedTuple):
    averages: Collection
    costs: np.ndarray  # weighted sums of squared distances
    iterations: np.ndarray


def padded(collection: Collection) -> Collection:
    """A copy whose source is one (series, time, channels) array, with zeros after each series' end."""
    batch, steps = collection.take(slice(None)), np.arange(collection.lengths.max())
    xp = namespace(batch.values)
    if len(batch.values) == len(batch) * len(steps) == batch.lengths.sum():
        return replace(collection, source=batch.values.reshape(len(batch), len(steps), -1).copy())
    source = xp.zeros((len(batch), len(steps), batch.channels), batch.values.dtype)
    series, step = np.nonzero(steps < batch.lengths[:, None])
    source[xp.asarray(series), xp.asarray(step)] = batch.values[xp.asarray(batch.starts[series] + step)]
    return replace(collection, source=source)


def in_callers_cost(cost: float, original: Collection, heaviest: float) -> float:
    """A cost under weights of at most 1, with the scale undone and the heaviest weight restored."""
    restored = float(cost) / original.scale / original.scale * float(heaviest)
    if math.isinf(restored):
        raise ValueError(
            f"The weighted cost overflows float64: the weights are as large as {heaviest:.3g}. Rescale them."
        )
    return restored


class Refiner:
    """Averages series of a collection that the session holds."""

    def __init__(self, session: PathSession, collection: Collection) -> None:
        self.session, self.collection = session, collection
        self.planes = collection.channels if session.options.independent else 1  # Each plane has its own paths.
        self.series = by_channel(session.batch(collection)) if self.planes > 1 else session.batch(collection)

    def refine(
        self,
        starts: Collection,
        team: Memberships,
        max_iter: int,
        tol: float,
        advance: ProgressCallback,
        exact_costs: bool = True,
    ) -> Refined:
        """Each average stops by itself. `advance` gets max_iter for each, and costs are final only if `exact_costs`."""
        result = Refined(padded(starts), np.full(len(starts), np.nan), np.zeros(len(starts), np.int64))
        if self.collection.ragged:
            order = np.lexsort((self.collection.lengths[team.members], team.owners))
            team = Memberships(*(column[order] for column in team))
        active, xp = np.arange(len(starts)), namespace(self.series.values)
        current = _Round(self, result.averages, team)
        for done in range(max_iter):
            costs, means = current.step(advance)
            # Two equal costs end it too, unless tol is 0.
            moving = ~(abs(result.costs[active] - costs) <= tol * costs) | (tol == 0)
            result.costs[active] = costs
            result.iterations[active[moving]] += 1
            if moving.all():
                current.values[...] = means
                continue
            advance((max_iter - done - 1) * int((~moving).sum()))
            result.averages.source[xp.asarray(active)] = current.averages(current.values)
            if not moving.any():
                return result
            active, team = active[moving], team.of(moving)
            going = replace(current.collection, source=current.averages(means)).subset(np.flatnonzero(moving))
            current = _Round(self, going, team)
        result.averages.source[xp.asarray(active)] = current.averages(current.values)
        if exact_costs:
            result.costs[active] = current.costs()
        return result


class _Round:
    """Averages that are still moving, with the tiles and aligners of their members."""

    def __init__(self, refiner: Refiner, averages: Collection, team: Memberships) -> None:
        self.session, self.collection, self.team, self.planes = refiner.session, averages, team, refiner.planes
        self.members = refiner.collection
        count, rows, channels = averages.source.shape
        by_plane = averages.source.reshape(count, rows, self.planes, -1).transpose(2, 0, 1, 3)
        self.values = by_plane.copy(order="C").reshape(self.planes * count, rows, channels // self.planes)
        lengths, plane = np.tile(averages.lengths, self.planes), np.arange(self.planes)[:, None]
        flat = self.values.reshape(len(lengths) * rows, -1)
        self.x = Batch(flat, np.arange(len(lengths)) * rows, lengths, self.session.options.window.radii(lengths))
        self.owners = (plane * count + team.owners).ravel()
        self.y = refiner.series.select((plane * len(self.members) + team.members).ravel())
        self.weights = self.session.backend.receive(np.tile(team.weights, self.planes))
        self.parts = self.session.split(self.x, self.owners, self.y)
        self.aligners: dict[int, Aligner] | None = {}  # by their first pair. None once memory has run out.

    def averages(self, values: Array) -> Array:
        """Rearrange an array shaped like `self.values` as (averages, time, channels)."""
        count, rows = len(self.collection), values.shape[1]
        return values.reshape(self.planes, count, rows, -1).transpose(1, 2, 0, 3).reshape(count, rows, -1)

    def step(self, advance: ProgressCallback) -> tuple[np.ndarray, Array]:
        """The cost of each average as it stands, and the next values."""
        done: dict[int, tuple[Part, Array, Array]] = {}

        def work(part: Part, on_progress: ProgressCallback) -> None:
            kept, first = {} if self.aligners is None else self.aligners, part.pairs.start
            aligner = kept[first] = kept.get(first) or self.session.aligner(self.x, self.owners, self.y, part)
            done[first] = part, *aligner.matched_sums(self.weights[part.pairs], on_progress)

        def divide(part: Part) -> list[Part]:
            self.aligners = None
            return [Part.of(pairs, self.owners) for pairs in workers.halves(part.pairs)]

        share = len(self.collection) / len(self.y)
        self.session.run(work, self.parts, lambda pairs: advance(pairs * share), divide)
        parts, costs, sums = zip(*(done[first] for first in sorted(done)), strict=True)
        xp, total, self.parts = namespace(self.values), sums[0], list(parts)
        if total.shape[:2] != self.values.shape[:2] or len(parts) > 1:
            total = xp.zeros((*self.values.shape[:2], total.shape[2]), FLOAT64)
            for part, addend in zip(parts, sums, strict=True):
                total[part.owners, : addend.shape[1]] += addend
        weight = total[:, :, -1:]
        if self.x.lengths.min() < self.values.shape[1]:
            weight = weight + (weight == 0)  # past an average's end
        means = (total[:, :, :-1] / weight).astype(self.values.dtype, copy=False)
        return self._totals(costs), means

    def costs(self) -> np.ndarray:
        self.aligners = None  # This frees their copies of the members.
        costs: dict[int, Array] = {}

        def work(pairs: slice, on_progress: ProgressCallback) -> None:
            x, y = self.x.select(self.owners[pairs]), self.y.select(pairs)
            costs[pairs.start] = self.session.backend.costs(x, y, Pairing.MATCHED, on_progress)

        self.session.run(work, [part.pairs for part in self.parts], lambda _: None, workers.halves)
        return self._totals([costs[first] for first in sorted(costs)])

    def _totals(self, parts: Iterable[Array]) -> np.ndarray:
        costs = np.concatenate([to_host(part) for part in parts], dtype=FLOAT64)
        if self.planes > 1:
            costs = np.sqrt(costs).reshape(self.planes, -1).sum(axis=0) ** 2
        totals = np.bincount(self.team.owners, self.team.weights * costs)
        if totals.max() == np.inf:
            raise ValueError(overflow_message(self.members.dtype, self.members.peak))
        return totals
