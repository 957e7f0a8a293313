"""Exact nearest neighbours. Pruning changes the time, never the answer."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from gpudtw import _backends
from gpudtw._core.arrays import Array, to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.hints import FilePath, ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import joined, worded
from gpudtw._core.public import result_class
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.tiling import Pairs
from gpudtw._engine import distance_engine
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.parameters import parse_count, parse_distance, parse_flag
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import read_both
from gpudtw._pruning import cascade
from gpudtw._pruning.collectors import Nearest, Within
from gpudtw._pruning.rotations import search_plan
from gpudtw.neighbors import neighbor_tasks, radius_tasks

if TYPE_CHECKING:
    from distributed import Client
SAMPLED_PAIRS = 1024


class _Found(NamedTuple):
    distances: ResultArray
    indices: ResultArray


@result_class
class Neighbors(_Found):
    """Neighbours, nearest first and the lowest index first on a tie. It unpacks as `(distances, indices)`.

    Attributes
    ----------
    distances : array of shape (len(X), k), or list of arrays
        The distance of each neighbour.
    indices : array of shape (len(X), k), or list of arrays
        Its position in the collection that was searched.
    pruned : dict
        The share of pairs that each stage settled: "keogh", "reverse_keogh" and "tight" by a lower bound, and "dtw"
        by a DTW, which may itself have stopped early.

    Examples
    --------
    >>> distances, indices = gpudtw.kneighbors([[0, 1]], [[5, 5], [0, 0, 1]])
    >>> distances, indices
    (array([[0.]]), array([[1]]))
    """

    pruned: dict[str, float]


@public_function
def kneighbors(
    X: SeriesCollection,
    Y: SeriesCollection | None = None,
    *,
    k: int = 1,
    client: Client | None = None,
    checkpoint: FilePath | None = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> Neighbors:
    """The k nearest series of Y to each series of X. Lower bounds skip most pairs, but the answer is exact.

    Parameters
    ----------
    Y : array-like or None
        The collection to search. None searches X, and leaves each series out by its index.
    k : int
        How many neighbours each series gets.

    Returns
    -------
    Neighbors
        The distances and the indices, each of shape (len(X), k) and of the input's kind.

    Examples
    --------
    >>> X = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 4, 0], [0, 5, 0]]
    >>> found = gpudtw.kneighbors(X, k=2)
    >>> found.indices.tolist()
    [[1, 2], [0, 2], [3, 0], [2, 0]]
    >>> found.distances[2]
    array([1., 3.])
    """
    settings = Options.parse(options)
    k, rotations, executor = (
        parse_count("k", k),
        parse_flag("rotations", rotations),
        Executor.parse(settings, client, checkpoint),
    )
    location = ArrayLocation.of_untracked(X, Y)
    with location.entered():
        found = nearest(*read_both(X, Y, settings), k, rotations, settings, location, executor)
        return _with_shares(location.deliver(found.distances), location.deliver(found.indices), found.pruned)


@public_function
def radius_neighbors(
    X: SeriesCollection,
    Y: SeriesCollection | None = None,
    *,
    radius: float,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> Neighbors:
    """All the series of Y within a distance of each series of X.

    Parameters
    ----------
    Y : array-like or None
        The collection to search. None searches X, and leaves each series out by its index.
    radius : float
        The largest distance that counts.

    Returns
    -------
    Neighbors
        The distances and the indices, each a list with an array for each series of X.

    Examples
    --------
    >>> found = gpudtw.radius_neighbors([[0, 1, 0]], [[0, 4, 0], [0, 0, 1, 0], [0, 2, 0]], radius=1)
    >>> found.indices, found.distances
    ([array([1, 2])], [array([0., 1.])])
    """
    settings = Options.parse(options)
    radius, rotations = parse_distance("radius", radius), parse_flag("rotations", rotations)
    location = ArrayLocation.of_untracked(X, Y)
    with location.entered():
        x, y = read_both(X, Y, settings)
        pairs, one_card = (
            Pairs(x, y, settings.window, rotations, settings.cost),
            _backends.each_card(settings, location)[0],
        )
        plan = search_plan(x, y, rotations, one_card, location)
        with plan.session() as backend, np.errstate(over="ignore"):
            executor = Executor.parse(settings, None)
            xp = backend.xp if executor is None else np
            place = ArrayLocation.of(xp.empty(1, x.dtype))

            def require_room(count: float) -> None:
                cause = f"At least {count:,.0f} pairs lie within radius={radius:g}."
                results.require_room_to_grow(
                    place, count * Within.BYTES_PER_PAIR, cause, "Lower it, or use kneighbors."
                )

            if len(x) * len(y) > SAMPLED_PAIRS**2:
                require_room(_least_share_within(radius, x, y, one_card, location) * len(x) * len(y))
            within = Within(
                xp, x.dtype.type(radius * settings.cost.distance_scale(x.scale)), pairs.symmetric, require_room
            )
            if executor is None:
                with plan.progress() as bar:
                    settled = cascade.search(plan, within, bar.advance, skip_self=x is y)
            else:
                settled = radius_tasks.search(pairs, within, settings, location, executor)
            rows, indices, distances = within.ranked()
            ends = to_host(xp.searchsorted(rows, xp.arange(len(x) + 1))).tolist()
            flat = location.deliver(plan.finished(distances)), location.deliver(indices)
    lists = ([array[begin:end] for begin, end in pairwise(ends)] for array in flat)
    return _with_shares(next(lists), next(lists), _shares(settled))


def nearest(
    x: Collection,
    y: Collection,
    k: int,
    rotations: bool,
    options: Options,
    location: ArrayLocation,
    executor: Executor | None = None,
) -> Neighbors:
    """`kneighbors` of checked collections. The arrays are NumPy's, or may be CuPy's if the input is on a GPU."""
    require_candidates(k, y, leaving_one_out=x is y)
    results.require_room(location, (len(x), k, 2), np.dtype(np.int64))
    if executor is not None:
        merged = neighbor_tasks.nearest(
            Pairs(x, y, options.window, rotations, options.cost), k, options, location, executor
        )
        return _with_shares(merged.distances, merged.indices, _shares(merged.settled))
    plan = search_plan(x, y, rotations, options, location)
    with plan.session() as backend, plan.progress() as bar:
        best = Nearest(backend, len(x), k, x.dtype, plan.whole.pairing is Pairing.TRIANGLE)
        settled = cascade.search(plan, best, bar.advance, skip_self=x is y)
        found: tuple[Array, ...] = plan.finished(best.distances), best.indices
        if location.gpu is None:
            found = tuple(map(to_host, found))
    return _with_shares(found[0], found[1], _shares(settled))


def _least_share_within(
    radius: float, x: Collection, y: Collection, options: Options, location: ArrayLocation
) -> float:
    """A share of all pairs that is all but surely within the radius, from a sample. It spares a hopeless search."""
    count = min(SAMPLED_PAIRS, max(1, (1 << 22) // max(side.longest * side.channels for side in (x, y))))
    rng, distances = np.random.default_rng(0), np.empty(count, x.dtype)
    rows, columns = (side.subset(rng.integers(len(side), size=count)) for side in (x, y))
    distance_engine.compute(
        rows,
        columns,
        Pairing.MATCHED,
        options.replace(progress=False),
        location,
        distance_engine.into_vector(distances),
    )
    found = np.count_nonzero(distances <= radius)
    return max(0, found - 6 * found**0.5 - 10) / count


def require_candidates(k: int, y: Collection, leaving_one_out: bool) -> None:
    if k > len(y) - leaving_one_out:
        others = f", so each has only {len(y) - 1} others" if leaving_one_out else ""
        holder = worded(y.name, "TRAIN")
        raise ValueError(joined(f"{k} neighbours were asked for, but ", holder, f" holds {len(y)} series{others}."))


def _shares(settled: Counter[str]) -> dict[str, float]:
    return {stage: settled[stage] / max(1, settled.total()) for stage in cascade.STAGES}


def _with_shares(distances: Any, indices: Any, shares: dict[str, float]) -> Neighbors:
    neighbors = Neighbors(distances, indices)
    neighbors.pruned = shares
    return neighbors
