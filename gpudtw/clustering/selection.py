"""Clusters a collection into each of several numbers of groups, and scores each by its mean silhouette."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np

from gpudtw._core.hints import RandomState, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import about, joined, keyword, warn
from gpudtw._core.public import result_class
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.parameters import parse_count
from gpudtw._inputs.reading import read_collection
from gpudtw._inputs.signatures import public_function
from gpudtw.clustering.centroids import Effort, k_means
from gpudtw.clustering.comparison import Comparison
from gpudtw.clustering.hierarchy import Hierarchy
from gpudtw.clustering.medoids import MedoidSearch, draw_sample
from gpudtw.clustering.outcome import Clusters, parse_clusters, parse_seed, parse_starts
from gpudtw.clustering.silhouettes import require_scorable, silhouettes
from gpudtw.measures.cost import SQUARED

METHODS = "kmeans", "kmedoids", "hierarchical"


@result_class
class ClusterSelection(NamedTuple):
    """The number of clusters that fits best, and how all the candidates did.

    Attributes
    ----------
    k : int
        The candidate with the greatest score, the smallest on a tie.
    labels : array of shape (len(X),)
        The cluster of each series, under `k`.
    candidates : array
        The numbers of clusters that were tried, sorted.
    scores : array
        The mean silhouette of each.
    inertias : array
        The sum of distances to the medoids or, for k-means, of squared distances to the centres.

    Examples
    --------
    >>> X = [[0, 1, 0], [0, 2, 0], [0, 9, 0], [0, 11, 0]]
    >>> gpudtw.select_clusters(X, [2, 3], method="hierarchical").inertias
    array([3., 1.])
    """

    k: int
    labels: np.ndarray
    candidates: np.ndarray
    scores: np.ndarray
    inertias: np.ndarray


@public_function
def select_clusters(
    X: SeriesCollection,
    candidates: Iterable[int] = range(2, 11),
    *,
    method: Literal["kmeans", "kmedoids", "hierarchical"] = "kmeans",
    linkage: Literal["average", "complete", "single", "ward"] = "average",
    n_init: int | Literal["auto"] = 1,
    sample_size: int | Literal["auto"] | None = "auto",
    random_state: RandomState = None,
    rotations: bool = False,
    **options: Unpack[DistanceOptions],
) -> ClusterSelection:
    """Choose the number of clusters by the mean silhouette. The candidates share the distances among the series.

    Parameters
    ----------
    candidates : iterable of int
        The numbers of clusters to try. Each must be at least 2, and less than the number of series.
    method : {"kmeans", "kmedoids", "hierarchical"}
        How to cluster. k-means takes only plain DTW; the others take any measure and cost.
    linkage : {"average", "complete", "single", "ward"}
        How a hierarchy measures the distance of two clusters.
    n_init : int or "auto"
        How many starts k-means and k-medoids try.
    sample_size : int, "auto" or None
        As for `KMedoids`. The scores are estimated from the same sample. A hierarchy takes every series.

    Returns
    -------
    ClusterSelection
        The best number, its labels, and every score.

    Examples
    --------
    >>> X, y = gpudtw.datasets.cylinder_bell_funnel(60)
    >>> gpudtw.select_clusters(X, range(2, 6), method="kmedoids", random_state=0).k
    3
    """
    settings, location = Options.parse(options), ArrayLocation.of(X)
    if not isinstance(candidates, Iterable):
        raise TypeError(f"candidates must be several numbers, such as range(2, 11); got {candidates!r}.")
    with location.entered():
        comparison = Comparison.of(read_collection(X, "X", settings.layout), rotations, settings, location)
        method_options: dict[str, Any] = {"linkage": linkage, "n_init": n_init, "sample_size": sample_size}
        trials = Trials(comparison, candidates, method, random_state, is_scored=True, **method_options)
    if trials.best.warning:
        warn(trials.best.warning)
    return trials.selection()


class Trials:
    """One method's clusters, for each number of them."""

    def __init__(
        self,
        comparison: Comparison,
        candidates: Iterable[Any],
        method: Any,
        random_state: Any,
        *,
        is_scored: bool,
        linkage: Any,
        n_init: Any,
        sample_size: Any,
        gamma: float | None = None,
    ) -> None:
        if method not in METHODS:
            raise ValueError(about("method", f"must be one of {', '.join(METHODS)}; got {method!r}."))
        counts, series = set(), len(comparison)
        for candidate in candidates:
            counts.add(count := parse_clusters(parse_count("candidates", candidate), series))
            if is_scored:
                require_scorable(count, series)
        if not counts:
            raise ValueError("candidates is empty. Give the numbers of clusters to try, such as range(2, 11).")
        self.counts, self.tree, known = sorted(counts), None, None
        seed, starts = parse_seed(random_state), parse_starts(n_init, are_random=method == "kmedoids")
        rows, columns = draw_sample(series, max(counts), None if method == "hierarchical" else sample_size, seed)

        if method == "kmeans":
            _require_plain(comparison)
            job = Effort(), comparison.options, comparison.location
            keywords: dict[str, Any] = {"gamma": gamma, "n_init": starts, "random_state": seed}
            self.found = [k_means(comparison.given, count, *job, **keywords) for count in self.counts]
        elif method == "kmedoids":
            search = MedoidSearch(comparison, rows, columns)
            self.found = [search.clusters(count, starts, seed) for count in self.counts]
            known = search.distances.T if search.is_whole else search.distances
        else:
            hierarchy = Hierarchy(comparison, linkage)
            self.found, self.tree, known = (
                list(map(hierarchy.clusters, self.counts)),
                hierarchy.tree,
                hierarchy.distances,
            )

        self.scores = np.zeros(len(self.counts))
        if is_scored:
            labelings = np.array([clusters.labels for clusters in self.found])
            self.scores = silhouettes(comparison, labelings, rows, columns, known).mean(axis=1)

    @property
    def best(self) -> Clusters:
        return self.found[self.scores.argmax()]

    def selection(self) -> ClusterSelection:
        k, inertias = self.counts[self.scores.argmax()], np.array([clusters.inertia for clusters in self.found])
        return ClusterSelection(k, self.best.labels, np.array(self.counts), self.scores, inertias)


def _require_plain(comparison: Comparison) -> None:
    if comparison.rotations or comparison.options.cost != SQUARED:
        cause = "k-means averages under plain DTW, so it takes no other measure, cost or window, and no rotations. "
        raise ValueError(joined(cause, "Pass ", keyword("method", "kmedoids"), "."))
