"""The medoid and the DBA average of a collection."""

import threading
from typing import Any, NamedTuple

import numpy as np

from gpudtw import engine, path_engine, small
from gpudtw.arrays import Array, Home, namespace, to_host
from gpudtw.batch import Layout
from gpudtw.cost import CostOption
from gpudtw.options import FLOAT64, Mode, Options, WindowOption, parse_count
from gpudtw.parameters import parse_random_state, parse_tolerance, parse_weights
from gpudtw.progress import Progress
from gpudtw.reading import read_collection, read_series
from gpudtw.refinement import Memberships, Refiner, in_callers_cost, in_callers_values
from gpudtw.series import Collection
from gpudtw.units import harmonize

MEDOID_CANDIDATES = 50
TIE = 1e-12  # relative; sums that are this close differ only by the order in which tiles finished


class Average(NamedTuple):
    series: Any
    cost: float
    n_iter: int


def dba(
    X: Any,
    *,
    weights: Any = None,
    init: Any = "medoid",
    max_iter: int = 30,
    tol: float = 1e-5,
    random_state: Any = 0,
    window: WindowOption = None,
    mode: Mode = "dependent",
    cost: CostOption = "squared",
    penalty: float = 0.0,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Average:
    """The DTW barycenter average (DBA) of a collection.

    Parameters
    ----------
    weights
        One for each series, not negative. A series of weight 0 is left out.
    init
        A series to start from, which sets the average's length, or "medoid". In a collection of over
        50 series that is the best of 50 candidates, drawn by `random_state`.
    max_iter, tol
        It stops once an iteration changes the cost by at most the share `tol`. 0 runs every iteration.

    The other options are those of `pairwise`. With mode="independent" each channel is averaged by itself.
    `cost` and `penalty` must keep their defaults.

    Returns
    -------
    `.series`, of the input's kind; `.cost`, the weighted sum of squared distances to it; and `.n_iter`.
    """
    options = Options.parse(window, mode, dtype, device, n_jobs, progress, cost, penalty)
    options.cost.require_default("DBA")
    max_iter, tol = parse_count("max_iter", max_iter, or_zero=True), parse_tolerance(tol)
    if weights is None and type(random_state) is int and random_state >= 0:
        first = _small_medoid(X, options) if isinstance(init, str) and init == "medoid" else init
        if quick := small.average(X, first, max_iter, tol, options):
            return Average(*quick)
    rng = parse_random_state(random_state)
    from_medoid = isinstance(init, str)
    if init is None or (from_medoid and init != "medoid"):
        raise ValueError(f'init must be "medoid" or a series, got {init!r}.')
    home = Home.of(X, None if from_medoid else init)
    with home.entered():
        x = read_collection(X, "X")
        x, shares, heaviest = weighted(x, parse_weights(weights, len(x)))[:3]
        x, start = harmonize(x, x if from_medoid else read_series(init, "init"), options.dtype)
        passes = max_iter + from_medoid * MEDOID_CANDIDATES // 3
        with path_engine.workplace(start, x, len(x), passes, options, home) as place:
            held = place.hold(x)
            if from_medoid:
                start = held.subset(np.array([sampled_medoid(held, shares, rng, place.options, place.home)]))
            else:
                start = place.hold(start)
            team = Memberships(np.zeros(len(x), np.int64), np.arange(len(x)), shares)
            with Progress(max_iter, options.progress, "DBA") as bar:
                refined = Refiner(place, held).refine(start, team, max_iter, tol, bar.advance)
            series = in_callers_values(refined.averages.series(0), x).reshape(-1, *x.shape[1:])
            series = to_host(series) if home.gpu is None else series
        total = in_callers_cost(refined.costs[0], x, heaviest)
        return Average(home.deliver(series), total, int(refined.iterations[0]))


def medoid(
    X: Any,
    *,
    weights: Any = None,
    window: WindowOption = None,
    mode: Mode = "dependent",
    cost: CostOption = "squared",
    penalty: float = 0.0,
    dtype: Any = None,
    device: Any = "auto",
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> int:
    """The index of the series with the least weighted sum of squared distances to all; the lowest on a tie.

    Under a cost other than "squared" the distances are summed as they are. Every pair is computed, but no matrix
    is kept. A series of weight 0 is left out. The other options are those of `pairwise`.
    """
    options = Options.parse(window, mode, dtype, device, n_jobs, progress, cost, penalty)
    if weights is None and (index := _small_most_central(X, None, 1.0, options)) is not None:
        return index
    home = Home.of(X)
    with home.entered():
        x = read_collection(X, "X")
        x, shares, _, indices = weighted(x, parse_weights(weights, len(x)))
        x = harmonize(x, x, options.dtype, options.cost)[0]
        return int(indices[_most_central(x, x, shares, options, home)])


def sampled_medoid(x: Collection, shares: np.ndarray, rng: np.random.Generator, options: Options, home: Home) -> int:
    if len(x) <= MEDOID_CANDIDATES:
        return _most_central(x, x, shares, options, home)
    # The earliest of exponential clocks: a draw by weight without replacement, safe for any weights.
    drawn = np.sort(
        np.argpartition(np.log(rng.exponential(size=len(x))) - np.log(shares), MEDOID_CANDIDATES)[:MEDOID_CANDIDATES]
    )
    return int(drawn[_most_central(x.subset(drawn), x, shares, options, home)])


def weighted(x: Collection, weights: np.ndarray) -> tuple[Collection, np.ndarray, float, np.ndarray]:
    """The series that count, their weights as shares of the heaviest, that weight, and their indices."""
    heaviest = float(weights.max())
    shares = weights / heaviest
    indices = np.flatnonzero(shares)
    return x if len(indices) == len(x) else x.subset(indices), shares[indices], heaviest, indices


def _most_central(candidates: Collection, x: Collection, shares: np.ndarray, options: Options, home: Home) -> int:
    if (index := _small_most_central(candidates, None if candidates is x else x, shares, options)) is not None:
        return index
    totals, lock, within = np.zeros(len(candidates)), threading.Lock(), candidates is x and options.cost.built_in
    size = max(x.peak / x.scale, options.cost.penalty**0.5) if options.cost.rooted else 1
    unit = 1 / (size or 1)  # keeps the squares in range

    def add(layout: Layout, rows: np.ndarray, columns: np.ndarray, block: Array) -> None:
        costs, xp = options.cost.as_costs(block.astype(FLOAT64) * min(unit, 1e300)), namespace(block)
        sums = [(rows, (costs * xp.asarray(shares[columns])).sum(axis=1))]
        if within and layout is Layout.RECTANGLE:
            sums.append((columns, (costs * xp.asarray(shares[rows, None])).sum(axis=0)))
        for indices, addend in sums:
            addend = to_host(addend)
            with lock:
                totals[indices] += addend

    engine.compute(candidates, x, Layout.TRIANGLE if within else Layout.RECTANGLE, options, home, add)
    return _least(totals)


def _small_most_central(candidates: Any, X: Any, shares: np.ndarray | float, options: Options) -> int | None:
    if (matrix := small.matrix(candidates, X, options)) is None:
        return None
    return _least((options.cost.as_costs(matrix.astype(FLOAT64)) * shares).sum(axis=1))


def _small_medoid(X: Any, options: Options) -> Any:
    has_series = type(X) is list or (type(X) is np.ndarray and X.ndim > 1)
    if not has_series or len(X) > MEDOID_CANDIDATES:
        return None
    index = _small_most_central(X, None, 1.0, options)
    return None if index is None else X[index]


def _least(totals: np.ndarray) -> int:
    return int((totals <= totals.min() * (1 + TIE)).argmax())
