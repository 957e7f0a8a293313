"""Synthetic series as weighted averages within a class (Forestier et al. 2017)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from gpudtw._core.arrays import namespace, off_gpu, to_host
from gpudtw._core.hints import RandomState, ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import about
from gpudtw._engine import path_engine
from gpudtw._engine.path_engine import PathSession
from gpudtw._engine.progress import Progress
from gpudtw._inputs import results
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.labels import Labels
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.parameters import parse_count, parse_random_state, parse_tolerance
from gpudtw._inputs.signatures import public_function
from gpudtw._inputs.units import in_callers_values, read_both
from gpudtw.averaging.refinement import Memberships, Refiner

METHODS = "all", "selected", "distance"
CONCENTRATION = 0.2
NEAREST, CHOSEN = 5, 2
CENTRE_WEIGHT, CHOSEN_WEIGHT, REST_WEIGHT = 0.5, 0.15, 0.2
MAX_STEPS = 1 << 25  # of members, over the averages that are refined together


class Recipes(NamedTuple):
    """Some new series of one class."""

    members: np.ndarray
    starts: np.ndarray  # among the members
    weights: np.ndarray  # (new series, members)


@public_function
def synthesize(
    X: SeriesCollection,
    y: ArrayLike,
    *,
    n: int | None = None,
    method: str = "distance",
    max_iter: int = 30,
    tol: float = 1e-5,
    random_state: RandomState = None,
    **options: Unpack[DistanceOptions],
) -> tuple[ResultArray, ResultArray]:
    """New labelled series, each a weighted average of one class (Forestier et al. 2017).

    A new series starts from the heaviest of its class, and has its length. `cost` and `penalty` must keep their
    defaults.

    Parameters
    ----------
    y : array-like
        The class of each series.
    n : int or None
        How many to make, in the classes' proportions. None makes as many as X has.
    method : {"all", "selected", "distance"}
        "all" draws the weights from a Dirichlet distribution of concentration 0.2. "selected" gives 0.5 to a random
        centre, 0.15 to each of two of its five nearest, and shares 0.2 among the rest. "distance" gives 1 to a
        random centre and 0.5 to its nearest, and halves the weight with each further such distance.

    Returns
    -------
    X_new : array or list of arrays
        An array if the series of X are stored at one length, with any NaN padding kept.
    y_new : array
        The class of each new series.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(9)
    >>> X_new, y_new = gpudtw.synthesize(X, y, n=6, random_state=0)
    >>> X_new.shape, y_new
    ((6, 128), array([0, 0, 1, 1, 2, 2]))
    """
    settings = Options.parse(options)
    settings.cost.require_default("Synthesis")
    max_iter, tol, rng = parse_count("max_iter", max_iter), parse_tolerance(tol), parse_random_state(random_state)
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(about("method", f'must be "all", "selected" or "distance", got {method!r}.'))
    location, label_location = ArrayLocation.of_untracked(X), ArrayLocation.of(y)
    y = off_gpu(y)
    with location.entered():
        x = read_both(X, None, settings)[0]
        labels = Labels.of_classes(y, len(x))
        sizes = np.bincount(labels.codes)
        n = len(x) if n is None else parse_count("n", n)
        results.require_room(location, (n, int(x.lengths.mean()), x.channels), x.dtype, "Ask for fewer with n=.")
        quotas = apportion(n, sizes)
        with path_engine.path_session(x, x, int(quotas @ sizes), max_iter, settings, location) as session:
            held, groups = session.hold(x), labels.groups()
            recipes = (
                some
                for members, quota in zip(groups, quotas.tolist(), strict=True)
                for some in _recipes(session, held, members, quota, method, rng)
            )
            with Progress(n * max_iter, settings.progress, "Averages") as bar:
                refiner = Refiner(session, held)
                made = [
                    refiner.refine(held.subset(starts), team, max_iter, tol, bar.advance, exact_costs=False).averages
                    for starts, team in _batches(recipes, _values_each(held))
                ]
            new = _gathered(made, x, location)
    with label_location.entered():
        return new, label_location.deliver(np.repeat(labels.classes, quotas))


def apportion(total: int, sizes: np.ndarray) -> np.ndarray:
    """Whole shares in proportion to `sizes`. The largest remainders get what is left over."""
    quotas, remainders = np.divmod(total * sizes, sizes.sum())
    quotas[np.argsort(-remainders, kind="stable")[: total - quotas.sum()]] += 1
    return quotas


def weights_by_distance(distances: np.ndarray) -> np.ndarray:
    """Weights from each centre's distances to its class. Its duplicates count as itself, and do not set the scale."""
    nearest = np.where(distances > 0, distances, np.inf).min(axis=1, keepdims=True)
    with np.errstate(over="ignore", under="ignore"):
        return 0.5 ** (distances / nearest)


def weights_by_selection(distances: np.ndarray, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """In a class too small for some role, that role's weight is left out."""
    (count, size), rows = distances.shape, np.arange(len(centres))
    others = np.where(np.arange(size) == centres[:, None], np.inf, distances)
    nearest = np.argsort(others, axis=1, kind="stable")[:, : min(NEAREST, size - 1)]
    weights = np.full((count, size), REST_WEIGHT / max(1, size - 1 - CHOSEN))
    weights[rows[:, None], rng.permuted(nearest, axis=1)[:, :CHOSEN]] = CHOSEN_WEIGHT
    weights[rows, centres] = CENTRE_WEIGHT
    return weights


def _values_each(x: Collection) -> int:
    return x.longest * x.channels


def _recipes(
    session: PathSession, x: Collection, members: np.ndarray, quota: int, method: str, rng: np.random.Generator
) -> Iterator[Recipes]:
    size = len(members)
    # Every series is a centre before any is one twice, since "distance" would repeat its average.
    turns = rng.permuted(np.tile(np.arange(size), (-(-quota // size), 1)), axis=1).ravel()[:quota]
    at_once = max(1, MAX_STEPS // (size * _values_each(x)))
    for first in range(0, quota, at_once):
        centres = turns[first : first + at_once]
        if method == "all":
            weights = rng.dirichlet(np.full(size, CONCENTRATION), len(centres))
            yield Recipes(members, weights.argmax(axis=1), weights)
            continue
        distinct, positions = np.unique(centres, return_inverse=True)
        distances = session.distances(x.subset(members[distinct]), x.subset(members))[positions]
        by_distance = method == "distance"
        weights = weights_by_distance(distances) if by_distance else weights_by_selection(distances, centres, rng)
        yield Recipes(members, centres, weights)


def _batches(recipes: Iterator[Recipes], values_each: int) -> Iterator[tuple[np.ndarray, Memberships]]:
    """The starts and members of as many averages as are worth refining together."""
    starts, teams, count, pairs = [], [], 0, 0
    for members, centres, weights in recipes:
        owners, positions = np.nonzero(weights)
        starts.append(members[centres])
        teams.append(Memberships(owners + count, members[positions], weights[owners, positions]))
        count, pairs = count + len(centres), pairs + len(owners)
        if 2 * pairs * values_each >= MAX_STEPS:
            yield np.concatenate(starts), Memberships.joined(teams)
            starts, teams, count, pairs = [], [], 0, 0
    if starts:
        yield np.concatenate(starts), Memberships.joined(teams)


def _gathered(parts: list[Collection], x: Collection, location: ArrayLocation) -> Any:
    """Padded averages as the caller's kind of collection."""
    stored, lengths = x.stored_lengths(), np.concatenate([part.lengths for part in parts])
    blocks = [in_callers_values(part.source, x) for part in parts]
    blocks = [to_host(block) if location.gpu is None else namespace(x.source[0]).asarray(block) for block in blocks]
    if stored.min() < stored.max():
        series = (one for block in blocks for one in location.deliver(block))
        return [x.in_callers_layout(one[:length]) for one, length in zip(series, lengths.tolist(), strict=True)]
    result, first = results.allocate(location, (len(lengths), int(stored[0]), x.channels), blocks[0].dtype), 0
    for block in blocks:
        result[first : first + len(block), : block.shape[1]] = block
        first += len(block)
    if lengths.min() < stored[0]:
        result[namespace(result).asarray(np.arange(stored[0]) >= lengths[:, None])] = np.nan
    return location.deliver(x.in_callers_layout(result))
