"""The centres of k-means and of classes, in the caller's units. It needs no scikit-learn, which is slow to import."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gpudtw import _backends
from gpudtw._core.arrays import Array, to_host
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import path_engine, soft_engine
from gpudtw._engine.progress import Progress
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options
from gpudtw._inputs.parameters import parse_count, parse_random_state, parse_tolerance, parse_weights
from gpudtw._inputs.units import harmonize, in_callers_values
from gpudtw.averaging.refinement import in_callers_cost
from gpudtw.clustering import lloyd
from gpudtw.clustering.lloyd import CentreModel
from gpudtw.clustering.outcome import Clusters, empty_warning, parse_clusters, parse_starts
from gpudtw.clustering.soft_centres import SoftCentreModel
from gpudtw.measures.softness import parse_gamma

MAX_ITER, AVERAGE_ITER, TOL = 50, 10, 1e-4


class Effort(NamedTuple):
    max_iter: int = MAX_ITER
    average_iter: int = AVERAGE_ITER
    tol: float = TOL

    @staticmethod
    def parse(max_iter: Any, average_iter: Any, tol: Any) -> "Effort":
        return Effort(
            parse_count("max_iter", max_iter), parse_count("average_iter", average_iter), parse_tolerance(tol)
        )


def k_means(
    x: Collection,
    n_clusters: Any,
    effort: Effort,
    options: Options,
    location: ArrayLocation,
    *,
    gamma: Any,
    n_init: Any,
    random_state: Any,
    init: Any = "k-means++",
    sample_weight: Any = None,
) -> Clusters:
    """The keywords are those of `gpudtw.KMeans`, but given centres come as a checked collection."""
    at_random = isinstance(init, str) and init == "random"
    count, runs = parse_clusters(n_clusters, len(x)), parse_starts(n_init, at_random)
    rng, gamma = parse_random_state(random_state), None if gamma is None else parse_gamma(gamma)
    if gamma is not None and options.independent:
        raise ValueError('Soft-DTW has one path for all channels, so gamma needs mode="dependent".')
    weights, everyone = parse_weights(sample_weight, len(x), "sample_weight"), np.arange(len(x))
    shares, best = weights / weights.max(), None
    with location.entered():
        given = _given_centres(init, count, runs)
        x, starts = harmonize(x, given or x, options, soft=gamma is not None)
        with (
            _centre_model(x, effort, options, location, runs, gamma) as model,
            Progress(runs * effort.max_iter, options.progress, "k-means") as bar,
        ):
            for _ in range(runs):
                if given is None:
                    run = lloyd.seeded(model, everyone, shares, count, rng, at_random)
                else:
                    centres = list(map(model.session.hold(starts).series, range(count)))
                    run = lloyd.started(model, everyone, shares, centres)
                lloyd.converge(model, [run], effort.max_iter, effort.tol, bar.advance)
                best = run if best is None or run.inertia < best.inertia else best
            assert best is not None
            centres = _on_host(best.centres, x)
    warning = empty_warning(count - len(best.empty()), count)
    return Clusters(centres, best.labels, in_callers_cost(best.inertia, x, weights.max()), best.iterations, warning)


def class_centroids(
    x: Collection,
    groups: list[np.ndarray],
    count: int,
    rng: Any,
    effort: Effort,
    options: Options,
    location: ArrayLocation,
) -> tuple[Any, list[int], int]:
    """Up to `count` centres for each group of series, how many each has, and the most iterations of any."""
    with location.entered():
        x = harmonize(x, x, options)[0]
        with (
            _centre_model(x, effort, options, location, 1) as model,
            Progress(len(groups) * effort.max_iter, options.progress, "Centroids") as bar,
        ):
            runs = [lloyd.seeded(model, own, np.ones(len(own)), min(count, len(own)), rng) for own in groups]
            lloyd.converge(model, runs, effort.max_iter, effort.tol, bar.advance)
            centres = _on_host([centre for run in runs for centre in run.centres], x)
    return centres, [len(run.centres) for run in runs], max(run.iterations for run in runs)


def _given_centres(init: Any, count: int, runs: int) -> Collection | None:
    if isinstance(init, str) and init in ("k-means++", "random"):
        return None
    if init is None or isinstance(init, str):
        raise ValueError(f'init must be "k-means++", "random" or a collection of centres, got {init!r}.')
    if runs > 1:
        raise ValueError(f"n_init={runs} would repeat one run, since init gives the centres.")
    if len(init) != count:
        raise ValueError(f"init holds {len(init)} centres, but n_clusters is {count}.")
    return init


@contextmanager
def _centre_model(
    x: Collection, effort: Effort, options: Options, location: ArrayLocation, runs: int, gamma: float | None = None
) -> Iterator[CentreModel]:
    passes = runs * min(effort.max_iter, 10) * effort.average_iter
    passes *= 1 if gamma is None else int(soft_engine.effort(x.channels))
    options = _backends.each_card(options, location)[0]  # The series stay on one card for all the iterations.
    with path_engine.path_session(x, x, len(x), passes, options, location) as session:
        shared = session, session.hold(x), effort.average_iter, effort.tol
        yield CentreModel(*shared) if gamma is None else SoftCentreModel(*shared, gamma)


def _on_host(centres: list[Array], x: Collection) -> Any:
    """The centres in the caller's units and layout: an array, or a list if their lengths differ."""
    series = [x.in_callers_layout(in_callers_values(np.array(to_host(centre)), x)) for centre in centres]
    return np.array(series) if len(set(map(len, centres))) == 1 else series
