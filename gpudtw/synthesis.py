"""Synthetic series as weighted averages within a class (Forestier et al. 2017)."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Unpack

import numpy as np

from gpudtw import path_engine, results
from gpudtw.arrays import Home, namespace, off_gpu, to_host
from gpudtw.labels import Labels
from gpudtw.messages import about
from gpudtw.options import DistanceOptions, Options
from gpudtw.parameters import parse_count, parse_random_state, parse_tolerance
from gpudtw.path_engine import Workplace
from gpudtw.progress import Progress
from gpudtw.refinement import Memberships, Refiner
from gpudtw.series import Collection
from gpudtw.signatures import public_function
from gpudtw.units import in_callers_values, read_both

METHODS = "all", "selected", "distance"
CONCENTRATION = 0.2
NEAREST, CHOSEN = 5, 2
CENTRE_WEIGHT, CHOSEN_WEIGHT, REST_WEIGHT = 0.5, 0.15, 0.2
MOST_STEPS = 1 << 25  # of members, over the averages that are refined together


class Recipes(NamedTuple):
    """Some new series of one class."""

    members: np.ndarray
    starts: np.ndarray  # among the members
    weights: np.ndarray  # (new series, members)


@public_function
def synthesize(
    X: Any,
    y: Any,
    *,
    n: int | None = None,
    method: str = "distance",
    max_iter: int = 30,
    tol: float = 1e-5,
    random_state: Any = None,
    **options: Unpack[DistanceOptions],
) -> tuple[Any, Any]:
    """New series and their labels: `n` of them, or as many as X has, in the classes' proportions.

    Each is a weighted DBA average of one class. `method` sets the weights:

    - "all": drawn from a Dirichlet distribution of concentration 0.2.
    - "selected": a random centre gets 0.5, two of its five nearest get 0.15 each, and the rest share 0.2.
    - "distance": a random centre gets 1, its nearest 0.5, and weights halve with each further such distance.

    A new series starts from the heaviest, and has its length. The result is an array if X's series are
    stored at one length, with any NaN padding kept, and otherwise a list. The other options are those of `dba`.
    """
    settings = Options.parse(options)
    settings.cost.require_default("Synthesis")
    max_iter, tol, rng = parse_count("max_iter", max_iter), parse_tolerance(tol), parse_random_state(random_state)
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(about("method", f'must be "all", "selected" or "distance", got {method!r}.'))
    home, label_home = Home.of_untracked(X), Home.of(y)
    y = off_gpu(y)
    with home.entered():
        x = read_both(X, None, settings)[0]
        labels = Labels.of_classes(y, len(x))
        sizes = np.bincount(labels.codes)
        n = len(x) if n is None else parse_count("n", n)
        results.require_room(home, (n, int(x.lengths.mean()), x.channels), x.dtype, "Ask for fewer with n=.")
        quotas = apportion(n, sizes)
        with path_engine.workplace(x, x, int(quotas @ sizes), max_iter, settings, home) as place:
            held, groups = place.hold(x), labels.groups()
            recipes = (
                some
                for members, quota in zip(groups, quotas.tolist(), strict=True)
                for some in _recipes(place, held, members, quota, method, rng)
            )
            with Progress(n * max_iter, settings.progress, "Averages") as bar:
                refiner = Refiner(place, held)
                made = [
                    refiner.refine(held.subset(starts), team, max_iter, tol, bar.advance, priced=False).averages
                    for starts, team in _batches(recipes, _values_each(held))
                ]
            new = _gathered(made, x, home)
    with label_home.entered():
        return new, label_home.deliver(np.repeat(labels.classes, quotas))


def apportion(total: int, sizes: np.ndarray) -> np.ndarray:
    """Whole shares in proportion to `sizes`. The largest remainders get what is left over."""
    quotas, remainders = np.divmod(total * sizes, sizes.sum())
    quotas[np.argsort(-remainders, kind="stable")[: total - quotas.sum()]] += 1
    return quotas


def weights_by_distance(distances: np.ndarray) -> np.ndarray:
    """From each centre's distances to its class. Its duplicates count as itself, and do not set the scale."""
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
    place: Workplace, x: Collection, members: np.ndarray, quota: int, method: str, rng: np.random.Generator
) -> Iterator[Recipes]:
    size = len(members)
    # Every series is a centre before any is one twice, since "distance" would repeat its average.
    turns = rng.permuted(np.tile(np.arange(size), (-(-quota // size), 1)), axis=1).ravel()[:quota]
    at_once = max(1, MOST_STEPS // (size * _values_each(x)))
    for first in range(0, quota, at_once):
        centres = turns[first : first + at_once]
        if method == "all":
            weights = rng.dirichlet(np.full(size, CONCENTRATION), len(centres))
            yield Recipes(members, weights.argmax(axis=1), weights)
            continue
        distinct, positions = np.unique(centres, return_inverse=True)
        distances = place.distances(x.subset(members[distinct]), x.subset(members))[positions]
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
        if 2 * pairs * values_each >= MOST_STEPS:
            yield np.concatenate(starts), Memberships.joined(teams)
            starts, teams, count, pairs = [], [], 0, 0
    if starts:
        yield np.concatenate(starts), Memberships.joined(teams)


def _gathered(parts: list[Collection], x: Collection, home: Home) -> Any:
    """Padded averages as the caller's kind of collection."""
    stored, lengths = x.stored_lengths(), np.concatenate([part.lengths for part in parts])
    blocks = [in_callers_values(part.source, x) for part in parts]
    blocks = [to_host(block) if home.gpu is None else namespace(x.source[0]).asarray(block) for block in blocks]
    if stored.min() < stored.max():
        series = (one for block in blocks for one in home.deliver(block))
        return [x.in_callers_layout(one[:length]) for one, length in zip(series, lengths.tolist(), strict=True)]
    result, first = results.allocate(home, (len(lengths), int(stored[0]), x.channels), blocks[0].dtype), 0
    for block in blocks:
        result[first : first + len(block), : block.shape[1]] = block
        first += len(block)
    if lengths.min() < stored[0]:
        result[namespace(result).asarray(np.arange(stored[0]) >= lengths[:, None])] = np.nan
    return home.deliver(x.in_callers_layout(result))
