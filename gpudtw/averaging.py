"""The medoid and the DBA average of a collection."""

import threading
from typing import Any, NamedTuple, Unpack

import numpy as np

from gpudtw import engine, path_engine
from gpudtw.arrays import FLOAT64, Array, Home, namespace, off_gpu, to_host
from gpudtw.batch import Layout
from gpudtw.options import DistanceOptions, Options
from gpudtw.parameters import parse_count, parse_random_state, parse_tolerance, parse_weights
from gpudtw.progress import Progress
from gpudtw.public import result_class
from gpudtw.reading import read_collection, read_series
from gpudtw.refinement import Memberships, Refiner, in_callers_cost
from gpudtw.series import Collection
from gpudtw.signatures import public_function
from gpudtw.units import harmonize, in_callers_values

MEDOID_CANDIDATES = 50
TIE = 1e-12  # relative; sums that are this close differ only by the order in which tiles finished


@result_class
class Average(NamedTuple):
    series: Any
    cost: float
    n_iter: int


@public_function
def dba(
    X: Any,
    *,
    weights: Any = None,
    init: Any = "auto",
    max_iter: int = 30,
    tol: float = 1e-5,
    random_state: Any = 0,
    **options: Unpack[DistanceOptions],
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
    settings = Options.parse(options)
    settings.cost.require_default("DBA")
    max_iter, tol = parse_count("max_iter", max_iter, or_zero=True), parse_tolerance(tol)
    rng = parse_random_state(random_state)
    from_medoid = isinstance(init, str)
    if init is None or (from_medoid and init not in ("auto", "medoid")):
        raise ValueError(f'init must be "auto", "medoid" or a series, got {init!r}.')
    home, weights = Home.of_untracked(X, None if from_medoid else init), off_gpu(weights)
    with home.entered():
        x = read_collection(X, "X", settings.layout)
        x, shares, heaviest = weighted(x, parse_weights(weights, len(x)))[:3]
        x, start = harmonize(x, x if from_medoid else read_series(init, "init", settings.layout), settings)
        passes = max_iter + from_medoid * MEDOID_CANDIDATES // 3
        with path_engine.workplace(start, x, len(x), passes, settings, home) as place:
            held = place.hold(x)
            if from_medoid:
                candidates = of_median_length(held.lengths, shares) if init == "auto" else np.arange(len(x))
                start = held.subset(
                    np.array([sampled_medoid(candidates, held, shares, rng, place.options, place.home)])
                )
            else:
                start = place.hold(start)
            team = Memberships(np.zeros(len(x), np.int64), np.arange(len(x)), shares)
            with Progress(max_iter, settings.progress, "DBA") as bar:
                refined = Refiner(place, held).refine(start, team, max_iter, tol, bar.advance)
            series = x.in_callers_layout(in_callers_values(refined.averages.series(0), x))
            series = to_host(series) if home.gpu is None else series
        total = in_callers_cost(refined.costs[0], x, heaviest)
        return Average(home.deliver(series), total, int(refined.iterations[0]))


@public_function
def medoid(X: Any, *, weights: Any = None, **options: Unpack[DistanceOptions]) -> int:
    """The index of the series with the least weighted sum of squared distances to all; the lowest on a tie.

    Under a cost other than "squared" the distances are summed as they are. Every pair is computed, but no matrix
    is kept. A series of weight 0 is left out. The other options are those of `pairwise`.
    """
    settings = Options.parse(options)
    home, weights = Home.of(X), off_gpu(weights)
    with home.entered():
        x = read_collection(X, "X", settings.layout)
        x, shares, _, indices = weighted(x, parse_weights(weights, len(x)))
        x = harmonize(x, x, settings)[0]
        return int(indices[_most_central(x, x, shares, settings, home)])


def sampled_medoid(
    candidates: np.ndarray, x: Collection, shares: np.ndarray, rng: np.random.Generator, options: Options, home: Home
) -> int:
    """The index of the most central of some series of x. Of many candidates, a few are drawn by weight."""
    if len(candidates) > MEDOID_CANDIDATES:
        # Taking the earliest of exponential clocks draws by weight without replacement, and is safe for any weights.
        clocks = np.log(rng.exponential(size=len(candidates))) - np.log(shares[candidates])
        candidates = candidates[np.sort(np.argpartition(clocks, MEDOID_CANDIDATES)[:MEDOID_CANDIDATES])]
    rows = x if len(candidates) == len(x) else x.subset(candidates)
    return int(candidates[_most_central(rows, x, shares, options, home)])


def median_lengths(lengths: np.ndarray, weights: np.ndarray) -> tuple[int, int]:
    """The lower and the upper weighted median. They differ only where the weight splits evenly."""
    order = np.argsort(lengths, kind="stable")
    below = np.cumsum(weights[order])
    lower, upper = (int(lengths[order[below.searchsorted(below[-1] / 2, side)]]) for side in ("left", "right"))
    return lower, upper


def of_median_length(lengths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The series that an average should start from, since it keeps the length of its start.

    The plain medoid tends to be short, as a shorter series has fewer cells to pay for.
    """
    lower, upper = median_lengths(lengths, weights)
    return np.flatnonzero((lower <= lengths) & (lengths <= upper))


def weighted(x: Collection, weights: np.ndarray) -> tuple[Collection, np.ndarray, float, np.ndarray]:
    """The series that count, their weights as shares of the heaviest, that weight, and their indices."""
    heaviest = float(weights.max())
    shares = weights / heaviest
    indices = np.flatnonzero(shares)
    return x if len(indices) == len(x) else x.subset(indices), shares[indices], heaviest, indices


def _most_central(candidates: Collection, x: Collection, shares: np.ndarray, options: Options, home: Home) -> int:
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
    return int((totals <= totals.min() * (1 + TIE)).argmax())
