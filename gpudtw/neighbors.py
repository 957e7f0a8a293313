"""Exact nearest neighbours. Pruning changes the time, never the answer."""

from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from gpudtw import cascade, results, small
from gpudtw.arrays import Array, Home, to_host
from gpudtw.batch import Layout
from gpudtw.cluster import neighbors as cluster_neighbors
from gpudtw.cluster.running import PathOption, Venue
from gpudtw.cluster.tiling import Pairs
from gpudtw.collectors import Nearest, Within
from gpudtw.cost import CostOption
from gpudtw.options import Mode, Options, WindowOption, parse_count, parse_distance, parse_flag
from gpudtw.rotations import search_plan
from gpudtw.series import Collection
from gpudtw.units import read_both

UNPRUNED = dict.fromkeys(cascade.STAGES, 0.0) | {"dtw": 1.0}


class _Found(NamedTuple):
    distances: Any
    indices: Any


class Neighbors(_Found):
    """`(distances, indices)`, nearest first and the lowest index first on a tie.

    `pruned` gives the share of pairs that each stage settled: "keogh", "reverse_keogh" and "tight"
    by a lower bound, and "dtw" by a DTW, which may itself have stopped early.
    """

    pruned: dict[str, float]


def kneighbors(
    X: Any,
    Y: Any = None,
    *,
    k: int = 1,
    client: Any = None,
    checkpoint: PathOption = None,
    rotations: bool = False,
    window: WindowOption = None,
    mode: Mode = "dependent",
    cost: CostOption = "squared",
    penalty: float = 0.0,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Neighbors:
    """The k nearest series of Y to each series of X, as two (len(X), k) arrays.

    Without Y, the neighbours come from X, and each series is left out by its index.
    `checkpoint` is a folder that keeps the progress, so that the same call resumes.
    The other options are those of `pairwise`.
    """
    options = Options.parse(window, mode, dtype, device, n_jobs, progress, cost, penalty)
    k, rotations, venue = (
        parse_count("k", k),
        parse_flag("rotations", rotations),
        Venue.parse(options, client, checkpoint),
    )
    if venue is None and not rotations and (quick := small.nearest(X, Y, k, options)):
        return _with_shares(*quick, UNPRUNED.copy())
    home = Home.of(X, Y)
    with home.entered():
        found = nearest(*read_both(X, Y, options), k, rotations, options, home, venue)
        return _with_shares(home.deliver(found.distances), home.deliver(found.indices), found.pruned)


def radius_neighbors(
    X: Any,
    Y: Any = None,
    *,
    radius: float,
    rotations: bool = False,
    window: WindowOption = None,
    mode: Mode = "dependent",
    cost: CostOption = "squared",
    penalty: float = 0.0,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Neighbors:
    """The series of Y at a distance of at most `radius` from each series of X, as two lists of arrays.

    The other options are those of `kneighbors`.
    """
    options = Options.parse(window, mode, dtype, device, n_jobs, progress, cost, penalty)
    radius = parse_distance("radius", radius)
    if not parse_flag("rotations", rotations) and (matrix := small.matrix(X, Y, options)) is not None:
        return _within(matrix, radius, skip_self=Y is None)
    home = Home.of(X, Y)
    with home.entered():
        x, y = read_both(X, Y, options)
        plan = search_plan(x, y, rotations, options, home)
        with plan.session() as backend, plan.progress() as bar, np.errstate(over="ignore"):
            within = Within(backend.xp, x.dtype.type(radius * x.scale), plan.whole.layout is Layout.TRIANGLE)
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
    if venue is None and not rotations and (quick := small.nearest(x, None if x is y else y, k, options)):
        return _with_shares(*quick, UNPRUNED.copy())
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


def _within(matrix: np.ndarray, radius: float, skip_self: bool) -> Neighbors:
    if skip_self:
        np.fill_diagonal(matrix, np.nan)
    order = matrix.argsort(kind="stable")
    counts = (matrix <= min(radius, float(np.finfo(matrix.dtype).max))).sum(axis=1).tolist()
    indices = [row[:count] for row, count in zip(order, counts, strict=True)]
    return _with_shares([row[kept] for row, kept in zip(matrix, indices, strict=True)], indices, UNPRUNED.copy())


def require_candidates(k: int, y: Collection, leaving_one_out: bool) -> None:
    if k > len(y) - leaving_one_out:
        others = f", so each has only {len(y) - 1} others" if leaving_one_out else ""
        raise ValueError(f"{k} neighbours were asked for, but {y.name} holds {len(y)} series{others}.")


def _shares(settled: Counter[str]) -> dict[str, float]:
    return {stage: settled[stage] / max(1, settled.total()) for stage in cascade.STAGES}


def _with_shares(distances: Any, indices: Any, shares: dict[str, float]) -> Neighbors:
    neighbors = Neighbors(distances, indices)
    neighbors.pruned = shares
    return neighbors
