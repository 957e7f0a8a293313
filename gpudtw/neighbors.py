"""Exact nearest neighbours. Pruning changes the time, never the answer."""

from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple, Unpack

import numpy as np

from gpudtw import cascade, engine, results
from gpudtw.arrays import Array, Home, to_host
from gpudtw.batch import Layout
from gpudtw.cluster import neighbors as cluster_neighbors
from gpudtw.cluster.running import PathOption, Venue
from gpudtw.cluster.tiling import Pairs
from gpudtw.collectors import Nearest, Within
from gpudtw.messages import joined, worded
from gpudtw.options import DistanceOptions, Options
from gpudtw.parameters import parse_count, parse_distance, parse_flag
from gpudtw.public import result_class
from gpudtw.rotations import search_plan
from gpudtw.series import Collection
from gpudtw.signatures import public_function
from gpudtw.units import read_both

SAMPLED_PAIRS = 1024


class _Found(NamedTuple):
    distances: Any
    indices: Any


@result_class
class Neighbors(_Found):
    """`(distances, indices)`, nearest first and the lowest index first on a tie.

    `pruned` gives the share of pairs that each stage settled: "keogh", "reverse_keogh" and "tight"
    by a lower bound, and "dtw" by a DTW, which may itself have stopped early.
    """

    pruned: dict[str, float]


@public_function
def kneighbors(
    X: Any,
    Y: Any = None,
    *,
    k: int = 1,
    client: Any = None,
    checkpoint: PathOption = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> Neighbors:
    """The k nearest series of Y to each series of X, as two (len(X), k) arrays.

    Without Y, the neighbours come from X, and each series is left out by its index.
    `checkpoint` is a folder that keeps the progress, so that the same call resumes.
    The other options are those of `pairwise`.
    """
    settings = Options.parse(options)
    k, rotations, venue = (
        parse_count("k", k),
        parse_flag("rotations", rotations),
        Venue.parse(settings, client, checkpoint),
    )
    home = Home.of_untracked(X, Y)
    with home.entered():
        found = nearest(*read_both(X, Y, settings), k, rotations, settings, home, venue)
        return _with_shares(home.deliver(found.distances), home.deliver(found.indices), found.pruned)


@public_function
def radius_neighbors(
    X: Any, Y: Any = None, *, radius: float, rotations: bool = False, **options: Unpack[DistanceOptions]
) -> Neighbors:
    """The series of Y at a distance of at most `radius` from each series of X, as two lists of arrays.

    The other options are those of `kneighbors`.
    """
    settings = Options.parse(options)
    radius, rotations = parse_distance("radius", radius), parse_flag("rotations", rotations)
    home = Home.of_untracked(X, Y)
    with home.entered():
        x, y = read_both(X, Y, settings)
        plan = search_plan(x, y, rotations, settings, home)
        with plan.session() as backend, plan.progress() as bar, np.errstate(over="ignore"):
            place = Home.of(backend.xp.empty(1, x.dtype))

            def require_room(pairs: float) -> None:
                cause = f"At least {pairs:,.0f} pairs lie within radius={radius:g}."
                results.require_room_to_grow(
                    place, pairs * Within.BYTES_PER_PAIR, cause, "Lower it, or use kneighbors."
                )

            if len(x) * len(y) > SAMPLED_PAIRS**2:
                require_room(_least_share_within(radius, x, y, settings, home) * len(x) * len(y))
            mutual = plan.whole.layout is Layout.TRIANGLE
            within = Within(backend.xp, x.dtype.type(radius * x.scale), mutual, require_room)
            settled = cascade.search(plan, within, bar.advance, skip_self=x is y)
            rows, indices, distances = within.ranked()
            ends = to_host(backend.xp.searchsorted(rows, backend.xp.arange(len(x) + 1))).tolist()
            flat = home.deliver(plan.finished(distances)), home.deliver(indices)
    lists = ([array[begin:end] for begin, end in pairwise(ends)] for array in flat)
    return _with_shares(next(lists), next(lists), _shares(settled))


def nearest(
    x: Collection, y: Collection, k: int, rotations: bool, options: Options, home: Home, venue: Venue | None = None
) -> Neighbors:
    """`kneighbors` of checked collections. The arrays are NumPy's, or may be CuPy's if the input is on a GPU."""
    require_candidates(k, y, leaving_one_out=x is y)
    results.require_room(home, (len(x), k, 2), np.dtype(np.int64))
    if venue is not None:
        merged = cluster_neighbors.nearest(
            Pairs(x, y, options.window, rotations, options.cost), k, options, home, venue
        )
        return _with_shares(merged.distances, merged.indices, _shares(merged.settled))
    plan = search_plan(x, y, rotations, options, home)
    with plan.session() as backend, plan.progress() as bar:
        best = Nearest(backend, len(x), k, x.dtype, plan.whole.layout is Layout.TRIANGLE)
        settled = cascade.search(plan, best, bar.advance, skip_self=x is y)
        found: tuple[Array, ...] = plan.finished(best.distances), best.indices
        if home.gpu is None:
            found = tuple(map(to_host, found))
    return _with_shares(found[0], found[1], _shares(settled))


def _least_share_within(radius: float, x: Collection, y: Collection, options: Options, home: Home) -> float:
    """A share of all pairs that is all but surely within the radius, from a sample. It spares a hopeless search."""
    count = min(SAMPLED_PAIRS, max(1, (1 << 22) // max(side.longest * side.channels for side in (x, y))))
    rng, distances = np.random.default_rng(0), np.empty(count, x.dtype)
    rows, columns = (side.subset(rng.integers(len(side), size=count)) for side in (x, y))
    engine.compute(rows, columns, Layout.MATCHED, options.replace(progress=False), home, engine.into_vector(distances))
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
