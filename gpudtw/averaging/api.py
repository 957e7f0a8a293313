"""The medoid and the DBA average of a collection."""

from __future__ import annotations

import threading
from typing import Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._core.arrays import FLOAT64, Array, namespace, off_gpu, to_host
from gpudtw._core.batch import Pairing
from gpudtw._core.hints import RandomState, ResultArray, Series, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import result_class
from gpudtw._engine import distance_engine, path_engine, tiles
from gpudtw._engine.progress import Progress
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.parameters import parse_count, parse_random_state, parse_tolerance, parse_weights
from gpudtw._inputs.reading import read_collection, read_series
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import harmonize, in_callers_values
from gpudtw.averaging.refinement import Memberships, Refiner, in_callers_cost

MEDOID_CANDIDATES = 50
TIE = 1e-12  # relative; sums that are this close differ only by the order in which tiles finished


@result_class
class Average(NamedTuple):
    """An average of a collection.

    Attributes
    ----------
    series : array
        The average, in the input's kind and layout.
    cost : float
        The weighted sum of squared distances to it, or of soft-DTW values.
    n_iter : int
        The iterations that it took.

    Examples
    --------
    >>> series, cost, n_iter = gpudtw.dba([[0, 2], [2, 4]], window=0)
    >>> series, cost
    (array([1., 3.]), 4.0)
    """

    series: ResultArray
    cost: float
    n_iter: int


@public_function
def dba(
    X: SeriesCollection,
    *,
    weights: ArrayLike | None = None,
    init: Literal["auto", "medoid"] | Series = "auto",
    max_iter: int = 30,
    tol: float = 1e-5,
    random_state: RandomState = 0,
    **options: Unpack[DistanceOptions],
) -> Average:
    """The average of a collection under DTW, by barycenter averaging (Petitjean et al. 2011).

    With mode="independent" each channel is averaged by itself. `cost` and `penalty` must keep their defaults.

    Parameters
    ----------
    init : {"auto", "medoid"} or array-like
        The series to start from, which sets the average's length. "auto" takes the most central series of the
        median length, and "medoid" the most central of all. Of over 50 candidates, 50 are drawn at random.
    tol : float
        Stop once an iteration changes the cost by at most this share. 0 runs every iteration.

    Returns
    -------
    Average
        The series, its cost and the number of iterations.

    Examples
    --------
    >>> gpudtw.dba([[0, 2, 0, 0], [0, 0, 4, 0]]).series
    array([0., 3., 0., 0.])
    """
    settings = Options.parse(options)
    settings.cost.require_default("DBA")
    max_iter, tol = parse_count("max_iter", max_iter, or_zero=True), parse_tolerance(tol)
    rng = parse_random_state(random_state)
    from_medoid = isinstance(init, str)
    if init is None or (from_medoid and init not in ("auto", "medoid")):
        raise ValueError(f'init must be "auto", "medoid" or a series, got {init!r}.')
    location, weights = ArrayLocation.of_untracked(X, None if from_medoid else init), off_gpu(weights)
    with location.entered():
        x = read_collection(X, "X", settings.layout)
        x, shares, heaviest = weighted(x, parse_weights(weights, len(x)))[:3]
        x, start = harmonize(x, x if from_medoid else read_series(init, "init", settings.layout), settings)
        passes = max_iter + from_medoid * MEDOID_CANDIDATES // 3
        with path_engine.path_session(start, x, len(x), passes, settings, location) as session:
            held = session.hold(x)
            if from_medoid:
                candidates = of_median_length(held.lengths, shares) if init == "auto" else np.arange(len(x))
                start = held.subset(
                    np.array([sampled_medoid(candidates, held, shares, rng, session.options, session.location)])
                )
            else:
                start = session.hold(start)
            team = Memberships(np.zeros(len(x), np.int64), np.arange(len(x)), shares)
            with Progress(max_iter, settings.progress, "DBA") as bar:
                refined = Refiner(session, held).refine(start, team, max_iter, tol, bar.advance)
            series = x.in_callers_layout(in_callers_values(refined.averages.series(0), x))
            series = to_host(series) if location.gpu is None else series
        total = in_callers_cost(refined.costs[0], x, heaviest)
        return Average(location.deliver(series), total, int(refined.iterations[0]))


@public_function
def medoid(X: SeriesCollection, *, weights: ArrayLike | None = None, **options: Unpack[DistanceOptions]) -> int:
    """The most central series: the one with the least weighted sum of squared distances to all.

    Under a cost other than "squared" the distances are summed as they are. Every pair is computed, but no matrix
    is kept.

    Returns
    -------
    int
        Its index, the lowest on a tie.

    Examples
    --------
    >>> gpudtw.medoid([[0, 1, 0], [0, 9, 0], [0, 0, 4, 0]])
    2
    """
    settings = Options.parse(options)
    location, weights = ArrayLocation.of(X), off_gpu(weights)
    with location.entered():
        x = read_collection(X, "X", settings.layout)
        x, shares, _, indices = weighted(x, parse_weights(weights, len(x)))
        x = harmonize(x, x, settings)[0]
        return int(indices[_most_central(x, x, shares, settings, location)])


def sampled_medoid(
    candidates: np.ndarray,
    x: Collection,
    shares: np.ndarray,
    rng: np.random.Generator,
    options: Options,
    location: ArrayLocation,
) -> int:
    """The index of the most central of some series of x. Of many candidates, a few are drawn by weight."""
    if len(candidates) > MEDOID_CANDIDATES:
        # Taking the earliest of exponential clocks draws by weight without replacement, and is safe for any weights.
        clocks = np.log(rng.exponential(size=len(candidates))) - np.log(shares[candidates])
        candidates = candidates[np.sort(np.argpartition(clocks, MEDOID_CANDIDATES)[:MEDOID_CANDIDATES])]
    rows = x if len(candidates) == len(x) else x.subset(candidates)
    return int(candidates[_most_central(rows, x, shares, options, location)])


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


def _most_central(
    candidates: Collection, x: Collection, shares: np.ndarray, options: Options, location: ArrayLocation
) -> int:
    totals, lock, whole = np.zeros(len(candidates)), threading.Lock(), tiles.pairing_of(candidates, x, options.cost)
    size = max(x.peak / x.scale, options.cost.penalty**0.5) if options.cost.traits.rooted else 1
    unit = 1 / (size or 1)  # keeps the squares in range

    def add(pairing: Pairing, rows: np.ndarray, columns: np.ndarray, block: Array) -> None:
        costs, xp = options.cost.as_costs(block.astype(FLOAT64) * min(unit, 1e300)), namespace(block)
        sums = [(rows, (costs * xp.asarray(shares[columns])).sum(axis=1))]
        if pairing is not whole:  # A rectangle within a triangle stands for its mirror image too.
            sums.append((columns, (costs * xp.asarray(shares[rows, None])).sum(axis=0)))
        for indices, addend in sums:
            addend = to_host(addend)
            with lock:
                totals[indices] += addend

    distance_engine.compute(candidates, x, whole, options, location, add)
    return int((totals <= totals.min() * (1 + TIE)).argmax())
