"""Estimators that keep averages of their training series: k-means, and the nearest centroid."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from gpudtw import clustering, path_engine, soft_engine
from gpudtw.arrays import Array, Home, to_host, to_numpy
from gpudtw.clustering import Geometry
from gpudtw.cost import CostOption
from gpudtw.distances import pairwise
from gpudtw.estimators.base import SeriesEstimator, class_labels
from gpudtw.messages import warn
from gpudtw.neighbors import kneighbors
from gpudtw.options import Mode, Options, WindowOption, parse_count
from gpudtw.parameters import parse_random_state, parse_tolerance, parse_weights
from gpudtw.progress import Progress
from gpudtw.reading import read_collection
from gpudtw.refinement import in_callers_cost, in_callers_values
from gpudtw.series import Collection
from gpudtw.soft import soft_pairwise
from gpudtw.soft_clustering import SoftGeometry
from gpudtw.softness import parse_gamma
from gpudtw.units import harmonize


class _Centres(SeriesEstimator):
    window: WindowOption
    mode: Mode
    max_iter: int
    average_iter: int
    tol: float

    def _distance_options(self) -> dict[str, Any]:
        return {"window": self.window, "mode": self.mode, **self._run_options()}

    def _training_collection(self, X: Any) -> tuple[Collection, Home]:
        Options.parse(**self._distance_options()).cost.require_default(type(self).__name__)
        X, x = self._prepared(X)
        self.n_features_in_, self.n_channels_ = x.longest, x.channels
        return x, Home.of(X)

    @contextmanager
    def _geometry(self, x: Collection, home: Home, runs: int, gamma: float | None = None) -> Iterator[Geometry]:
        options, tol = Options.parse(**self._distance_options()), parse_tolerance(self.tol)
        steps = parse_count("average_iter", self.average_iter)
        passes = runs * min(parse_count("max_iter", self.max_iter), 10) * steps
        passes *= 1 if gamma is None else int(soft_engine.effort(x.channels))
        with path_engine.workplace(x, x, len(x), passes, options, home) as place:
            shared = place, place.hold(x), steps, tol
            yield Geometry(*shared) if gamma is None else SoftGeometry(*shared, gamma)

    def _nearest(self, X: Any, centres: Any) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = map(to_numpy, kneighbors(X, centres, **self._distance_options()))
        return distances[:, 0], indices[:, 0]


def _on_host(centres: list[Array], x: Collection) -> Any:
    """In the caller's units: an array, or a list if their lengths differ."""
    series = [in_callers_values(np.array(to_host(centre)), x).reshape(-1, *x.shape[1:]) for centre in centres]
    return np.array(series) if len(set(map(len, series))) == 1 else series


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, _Centres):
    """k-means with DTW distances and DBA centres.

    `init` is "k-means++" or a collection of centres; of `n_init` starts, the least inertia wins. An iteration
    assigns the series, then gives every centre up to `average_iter` steps. It stops once one changes the
    inertia by at most the share `tol`; 0 runs all `max_iter`. `gamma` asks for soft-DTW and its barycenters.
    `normalize` z-normalises every series first. The other parameters are those of `gpudtw.pairwise`.

    `cluster_centers_` is an array, or a list if their lengths differ: each is as long as the series that it
    started from. `inertia_` is the weighted sum of squared distances, or of soft-DTW values, to them.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        window: WindowOption = None,
        gamma: float | None = None,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = 50,
        average_iter: int = 10,
        tol: float = 1e-4,
        random_state: Any = None,
        normalize: bool = False,
        mode: Mode = "dependent",
        cost: CostOption = "squared",
        penalty: float = 0.0,
        dtype: Any = None,
        device: Any = "auto",
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_clusters, self.window, self.gamma, self.init, self.n_init = n_clusters, window, gamma, init, n_init
        self.max_iter, self.average_iter, self.tol, self.random_state = max_iter, average_iter, tol, random_state
        self.normalize, self.mode = normalize, mode
        self.cost, self.penalty = cost, penalty
        self.dtype, self.device, self.n_jobs, self.progress = dtype, device, n_jobs, progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        count, runs = parse_count("n_clusters", self.n_clusters), parse_count("n_init", self.n_init)
        rng, dtype = parse_random_state(self.random_state), Options.parse(**self._distance_options()).dtype
        gamma = None if self.gamma is None else parse_gamma(self.gamma)
        if gamma is not None and self.mode != "dependent":
            raise ValueError('Soft-DTW has one path for all channels, so gamma needs mode="dependent".')
        x, home = self._training_collection(X)
        if count > len(x):
            raise ValueError(f"{count} clusters were asked for, but X holds {len(x)} series (n_samples={len(x)}).")
        weights, everyone = parse_weights(sample_weight, len(x), "sample_weight"), np.arange(len(x))
        shares, best = weights / weights.max(), None
        with home.entered():
            given = self._given_centres(count, runs)
            x, starts = (harmonize if gamma is None else soft_engine.harmonized)(x, given or x, dtype)
            with (
                self._geometry(x, home, runs, gamma) as geometry,
                Progress(runs * self.max_iter, self.progress, "k-means") as bar,
            ):
                for _ in range(runs):
                    if given is None:
                        run = clustering.seeded(geometry, everyone, shares, count, rng)
                    else:
                        centres = list(map(geometry.place.hold(starts).series, range(count)))
                        run = clustering.started(geometry, everyone, shares, centres)
                    clustering.converge(geometry, [run], self.max_iter, self.tol, bar.advance)
                    best = run if best is None or run.inertia < best.inertia else best
                assert best is not None
                self.cluster_centers_ = _on_host(best.centres, x)
        self.labels_, self.n_iter_, self._n_features_out = best.labels, best.iterations, count
        whole_rows = len(getattr(X, "shape", ())) == 2 and x.lengths.min() == X.shape[1]
        self._table_width = self.n_features_in_ if whole_rows else None
        self.inertia_ = in_callers_cost(best.inertia, x, weights.max())
        if empty := len(best.empty()):
            cause = "X may hold too few series that differ under warping."
            warn(f"Only {count - empty} of the {count} clusters have members. {cause}", ConvergenceWarning)
        return self

    def _given_centres(self, count: int, runs: int) -> Collection | None:
        if isinstance(self.init, str) and self.init == "k-means++":
            return None
        if self.init is None or isinstance(self.init, str):
            raise ValueError(f'init must be "k-means++" or a collection of centres, got {self.init!r}.')
        if runs > 1:
            raise ValueError(f"n_init={runs} would repeat one run, since init gives the centres.")
        centres = read_collection(self.init, "init")
        if len(centres) != count:
            raise ValueError(f"init holds {len(centres)} centres, but n_clusters is {count}.")
        return centres

    def transform(self, X: Any) -> Any:
        """The distance, or the soft-DTW value, from each series to each centre."""
        shape: Any = getattr(X, "shape", ())
        X = self._queries(X)
        # scikit-learn requires this of a transformer. Any other form of collection may have any lengths.
        if len(shape) == 2 and self._table_width not in (None, shape[1]):
            raise ValueError(
                f"X has {shape[1]} features, but KMeans is expecting {self._table_width} features as input. "
                "For series of another length, pass list(X)."
            )
        return self._against_centres(X)

    def _against_centres(self, X: Any) -> Any:
        if self.gamma is not None:
            options = {
                name: getattr(self, name) for name in ("gamma", "window", "dtype", "device", "n_jobs", "progress")
            }
            return soft_pairwise(X, self.cluster_centers_, **options)
        return pairwise(X, self.cluster_centers_, **self._distance_options())

    def predict(self, X: Any) -> np.ndarray:
        return self._assign(X)[1]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X."""
        costs = self._assign(X)[0]
        return -float(costs @ parse_weights(sample_weight, len(costs), "sample_weight"))

    def _assign(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        X = self._queries(X)
        if self.gamma is not None:
            values = to_numpy(self._against_centres(X))
            return values.min(axis=1).astype(np.float64), values.argmin(axis=1)
        distances, labels = self._nearest(X, self.cluster_centers_)
        return distances.astype(np.float64) ** 2, labels


class NearestCentroid(ClassifierMixin, _Centres):
    """The class of the nearest of a few averages (Petitjean et al. 2014).

    Each class is condensed to `n_centroids` prototypes, or as many as it has series, by `KMeans` within it.
    The other parameters are that estimator's. `centroids_[i]` stands for the class `centroid_labels_[i]`.
    """

    def __init__(
        self,
        n_centroids: int = 1,
        *,
        window: WindowOption = None,
        max_iter: int = 50,
        average_iter: int = 10,
        tol: float = 1e-4,
        random_state: Any = None,
        normalize: bool = False,
        mode: Mode = "dependent",
        cost: CostOption = "squared",
        penalty: float = 0.0,
        dtype: Any = None,
        device: Any = "auto",
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.n_centroids, self.window, self.random_state = n_centroids, window, random_state
        self.max_iter, self.average_iter, self.tol = max_iter, average_iter, tol
        self.normalize, self.mode = normalize, mode
        self.cost, self.penalty = cost, penalty
        self.dtype, self.device, self.n_jobs, self.progress = dtype, device, n_jobs, progress

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "centroids_")

    def fit(self, X: Any, y: Any) -> Self:
        count, rng = parse_count("n_centroids", self.n_centroids), parse_random_state(self.random_state)
        dtype = Options.parse(**self._distance_options()).dtype
        x, home = self._training_collection(X)
        labels = class_labels(self, y, len(x))
        with home.entered():
            x = harmonize(x, x, dtype)[0]
            with (
                self._geometry(x, home, 1) as geometry,
                Progress(len(labels.classes) * self.max_iter, self.progress, "Centroids") as bar,
            ):
                classes = [
                    clustering.seeded(geometry, members, np.ones(len(members)), min(count, len(members)), rng)
                    for members in labels.groups()
                ]
                clustering.converge(geometry, classes, self.max_iter, self.tol, bar.advance)
                self.centroids_ = _on_host([centre for one in classes for centre in one.centres], x)
        self.classes_, self.n_iter_ = labels.classes, max(one.iterations for one in classes)
        self.centroid_labels_ = np.repeat(labels.classes, [len(one.centres) for one in classes])
        return self

    def predict(self, X: Any) -> np.ndarray:
        nearest = self._nearest(self._queries(X), self.centroids_)[1]
        return self.centroid_labels_[nearest]
