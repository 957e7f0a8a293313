"""Estimators that keep averages of their training series: k-means, and the nearest centroid."""

from typing import Any, Self, Unpack

import numpy as np
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from gpudtw.arrays import Home, refuse_gradients, to_numpy
from gpudtw.centroids import AVERAGE_ITER, MAX_ITER, TOL, Effort, class_centroids, k_means
from gpudtw.distances import pairwise
from gpudtw.estimators.base import SeriesEstimator, all_or_nothing, class_labels
from gpudtw.messages import warn
from gpudtw.neighbors import kneighbors
from gpudtw.options import DistanceOptions, Options, SoftOptions
from gpudtw.parameters import parse_count, parse_random_state, parse_weights
from gpudtw.series import Collection
from gpudtw.signatures import public_class, with_options
from gpudtw.soft import soft_pairwise


class _Centres(SeriesEstimator):
    max_iter: int
    average_iter: int
    tol: float

    def _training_job(self, X: Any) -> tuple[Collection, Effort, Options, Home]:
        options = Options.parse(self._options())
        options.cost.require_default(type(self).__name__)
        effort, (X, x) = Effort.parse(self.max_iter, self.average_iter, self.tol), self._prepared(X)
        self.n_features_in_, self.n_channels_ = x.longest, x.channels
        return x, effort, options, Home.of(X)

    def _nearest(self, X: Any, centres: Any) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = map(to_numpy, kneighbors(X, centres, **self._options()))
        return distances[:, 0], indices[:, 0]


@public_class
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, _Centres):
    """k-means with DTW distances and DBA centres.

    `init` is "k-means++" or a collection of centres; of `n_init` starts, the least inertia wins. An iteration
    assigns the series, then gives every centre up to `average_iter` steps. It stops once one changes the
    inertia by at most the share `tol`; 0 runs all `max_iter`. `gamma` asks for soft-DTW and its barycenters.
    `normalize` z-normalises every series first. The other parameters are those of `gpudtw.pairwise`.

    `cluster_centers_` is an array, or a list if their lengths differ: each is as long as the series that it
    started from. `inertia_` is the weighted sum of squared distances, or of soft-DTW values, to them.
    """

    @with_options
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        gamma: float | None = None,
        init: Any = "k-means++",
        n_init: int = 1,
        max_iter: int = MAX_ITER,
        average_iter: int = AVERAGE_ITER,
        tol: float = TOL,
        random_state: Any = None,
        normalize: bool = False,
        **options: Unpack[DistanceOptions],
    ) -> None:
        self.n_clusters, self.gamma, self.init, self.n_init = n_clusters, gamma, init, n_init
        self.max_iter, self.average_iter, self.tol, self.random_state = max_iter, average_iter, tol, random_state
        self.normalize = normalize
        self._store_options(options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        x, effort, options, home = self._training_job(X)
        init = self.init if self.init is None or isinstance(self.init, str) else self._prepared(self.init, "init")[1]
        keywords = {name: getattr(self, name) for name in ("gamma", "n_init", "random_state")}
        found = k_means(x, self.n_clusters, effort, options, home, **keywords, init=init, sample_weight=sample_weight)
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_, warning = found
        self._n_features_out = len(found.centres)
        whole_rows = len(getattr(X, "shape", ())) == 2 and x.lengths.min() == X.shape[1]
        self._table_width = self.n_features_in_ if whole_rows else None
        if warning:
            warn(warning, ConvergenceWarning)
        return self

    def transform(self, X: Any) -> Any:
        """The distance, or the soft-DTW value, from each series to each centre."""
        refuse_gradients(X)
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
            return soft_pairwise(X, self.cluster_centers_, gamma=self.gamma, **self._options(SoftOptions))
        return pairwise(X, self.cluster_centers_, **self._options())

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


@public_class
class NearestCentroid(ClassifierMixin, _Centres):
    """The class of the nearest of a few averages (Petitjean et al. 2014).

    Each class is condensed to `n_centroids` prototypes, or as many as it has series, by `KMeans` within it.
    The other parameters are that estimator's. `centroids_[i]` stands for the class `centroid_labels_[i]`.
    """

    @with_options
    def __init__(
        self,
        n_centroids: int = 1,
        *,
        max_iter: int = MAX_ITER,
        average_iter: int = AVERAGE_ITER,
        tol: float = TOL,
        random_state: Any = None,
        normalize: bool = False,
        **options: Unpack[DistanceOptions],
    ) -> None:
        self.n_centroids, self.random_state = n_centroids, random_state
        self.max_iter, self.average_iter, self.tol = max_iter, average_iter, tol
        self.normalize = normalize
        self._store_options(options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "centroids_")

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        count, rng = parse_count("n_centroids", self.n_centroids), parse_random_state(self.random_state)
        x, effort, options, home = self._training_job(X)
        labels = class_labels(self, y, len(x))
        self.centroids_, sizes, self.n_iter_ = class_centroids(x, labels.groups(), count, rng, effort, options, home)
        self.classes_, self.centroid_labels_ = labels.classes, np.repeat(labels.classes, sizes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        nearest = self._nearest(self._queries(X), self.centroids_)[1]
        return self.centroid_labels_[nearest]
