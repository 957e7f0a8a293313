"""k-medoids of a collection, from its whole matrix or from its distances to one sample (de Mathelin et al. 2025)."""

from typing import Any

import numpy as np

from gpudtw._core.arrays import is_integer, to_host
from gpudtw._core.messages import about, joined, keyword
from gpudtw.clustering.comparison import Comparison
from gpudtw.clustering.outcome import Clusters, empty_warning
from gpudtw.clustering.swaps import faster_pam

MOST_ENTRIES = 1 << 27  # of a matrix, unless the caller asks for a whole one: 1 GB in float64
LEAST_SAMPLE, SAMPLE_PER_CLUSTER = 1500, 20


def draw_sample(count: int, clusters: int, sample_size: Any, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The series that may be medoids, and those of them that the loss is taken over. Both are sorted."""
    if isinstance(sample_size, str) and sample_size == "auto":
        sample_size = None if count * count <= MOST_ENTRIES else max(LEAST_SAMPLE, SAMPLE_PER_CLUSTER * clusters)
    elif sample_size is not None and not (is_integer(sample_size) and sample_size >= clusters):
        wanted = f'"auto", None or an int of at least the {clusters} clusters'
        raise ValueError(about("sample_size", f"must be {wanted}, got {sample_size!r}."))
    if sample_size is None or sample_size >= count:
        return np.arange(count), np.arange(count)
    order = np.random.default_rng([seed, 0]).permutation(count)
    return np.sort(order[: max(sample_size, MOST_ENTRIES // sample_size)]), np.sort(order[:sample_size])


class MedoidSearch:
    """It holds the one matrix that every number of clusters and every start shares."""

    def __init__(self, comparison: Comparison, candidates: np.ndarray, sample: np.ndarray) -> None:
        self.comparison, self.candidates, self.is_whole = comparison, candidates, len(sample) == len(comparison)
        advice = joined("Pass a smaller ", keyword("sample_size"), ".")
        if comparison.is_symmetric:
            self.distances = comparison.matrix(candidates, sample, advice)
        else:  # As in a prediction, a distance is from the series to its medoid.
            self.distances = np.ascontiguousarray(comparison.matrix(sample, candidates, advice).T)
        self.weights = np.ones(len(sample))
        if not self.is_whole:  # A series of the sample stands for those that are nearest to it.
            self.weights = np.bincount(self.distances.argmin(axis=1), minlength=len(sample)).astype(np.float64)

    def clusters(self, count: int, starts: int, seed: int) -> Clusters:
        rng, everyone = np.random.default_rng([seed, 1]), np.arange(len(self.comparison))
        draws = (rng.choice(len(self.candidates), count, replace=False) for _ in range(starts))
        best = min((faster_pam(self.distances, self.weights, draw) for draw in draws), key=lambda run: run[1])[0]
        medoids = self.candidates[best]
        distances = self.distances[best].T if self.is_whole else self.comparison.matrix(everyone, medoids)
        labels = distances.argmin(axis=1)
        return around_medoids(self.comparison, medoids, labels, distances[everyone, labels], count)


def around_medoids(
    comparison: Comparison, medoids: np.ndarray, labels: np.ndarray, distances: np.ndarray, count: int
) -> Clusters:
    """`distances` has each series' distance to its medoid."""
    x = comparison.given
    series = [np.array(x.in_callers_layout(to_host(x.series(index)))) for index in medoids.tolist()]
    centres = np.array(series) if len(set(x.lengths[medoids])) == 1 else series
    warning = empty_warning(len(np.unique(labels)), count)
    return Clusters(centres, labels, float(distances.sum(dtype=np.float64)), None, warning, medoids)
