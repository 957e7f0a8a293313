"""Estimators that keep averages of their training series: k-means, and the nearest centroid."""

from __future__ import annotations

from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from gpudtw._core.arrays import to_numpy
from gpudtw._core.hints import RandomState, ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import warn
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import DistanceOptions, Options, SoftOptions
from gpudtw._inputs.parameters import parse_count, parse_random_state, parse_weights
from gpudtw._inputs.signatures import public_class, with_options
from gpudtw.clustering.centroids import AVERAGE_ITER, MAX_ITER, TOL, Effort, class_centroids, k_means
from gpudtw.distances.api import pairwise
from gpudtw.estimators.base import SeriesEstimator, SeriesTransformer, all_or_nothing, class_labels
from gpudtw.neighbors.api import kneighbors
from gpudtw.soft.api import soft_pairwise


class _Centres(SeriesEstimator):
    max_iter: int
    average_iter: int
    tol: float

    def _training_job(self, X: Any) -> tuple[Collection, Effort, Options, ArrayLocation]:
        options = Options.parse(self._options())
        options.cost.require_default(type(self).__name__)
        effort, (X, x) = Effort.parse(self.max_iter, self.average_iter, self.tol), self._training_input(X)
        return x, effort, options, ArrayLocation.of(X)

    def _nearest(self, X: Any, centres: Any) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = map(to_numpy, kneighbors(X, centres, **self._options()))
        return distances[:, 0], indices[:, 0]


@public_class
class KMeans(ClusterMixin, SeriesTransformer, _Centres):
    """Cluster series by k-means, with DTW distances and DBA centres.

    An iteration assigns the series, then moves every centre. Among series of unequal lengths, each centre has the
    median length of its members. `cost` and `penalty` must keep their defaults.

    Parameters
    ----------
    n_clusters : int
        How many clusters to form.
    gamma : float or None
        Given a smoothing, it assigns by soft-DTW and takes soft barycenters.
    init : "k-means++", "random" or array-like
        How to choose the first centres, or a collection of them.
    n_init : int or "auto"
        How many starts to try. The least inertia wins. "auto" is 10 for init="random", and otherwise 1.
    tol : float
        Stop once an iteration changes the inertia by at most this share. 0 runs every iteration.

    Attributes
    ----------
    cluster_centers_ : array or list of arrays
        The centres; a list if their lengths differ.
    labels_ : array
        The cluster of each training series.
    inertia_ : float
        The weighted sum of squared distances, or of soft-DTW values, to the centres.
    n_iter_ : int
        The iterations of the best start.
    n_features_in_ : int
        The length of the longest training series.
    n_channels_ : int
        The number of channels, which later series must have too.

    Examples
    --------
    >>> X = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 8, 0, 0], [0, 0, 6, 0]]
    >>> model = gpudtw.KMeans(2, init=[X[0], X[2]]).fit(X)
    >>> model.labels_, model.cluster_centers_[1]
    (array([0, 0, 1, 1]), array([0., 7., 0., 0.]))
    """

    @with_options
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        gamma: float | None = None,
        init: Literal["k-means++", "random"] | SeriesCollection = "k-means++",
        n_init: int | Literal["auto"] = 1,
        max_iter: int = MAX_ITER,
        average_iter: int = AVERAGE_ITER,
        tol: float = TOL,
        random_state: RandomState = None,
        normalize: bool = False,
        **options: Unpack[DistanceOptions],
    ) -> None:
        self.n_clusters, self.gamma, self.init, self.n_init = n_clusters, gamma, init, n_init
        self.max_iter, self.average_iter, self.tol, self.random_state = max_iter, average_iter, tol, random_state
        self.normalize = normalize
        self._store_options(options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @documented
    @all_or_nothing
    def fit(self, X: SeriesCollection, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        y : None
            It is ignored, and is there for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted estimator. If the fit fails, it stays as it was.
        """
        x, effort, options, location = self._training_job(X)
        init = self.init if self.init is None or isinstance(self.init, str) else self._prepared(self.init, "init")[1]
        keywords = {name: getattr(self, name) for name in ("gamma", "n_init", "random_state")}
        found = k_means(
            x, self.n_clusters, effort, options, location, **keywords, init=init, sample_weight=sample_weight
        )
        self.cluster_centers_, self.labels_, self.inertia_, self.n_iter_, warning, _ = found
        self._n_features_out = len(found.centres)
        self._note_width(X, x.length_range[0])
        if warning:
            warn(warning, ConvergenceWarning)
        return self

    @documented
    def transform(self, X: SeriesCollection) -> ResultArray:
        """Compare each series with each centre.

        Returns
        -------
        array of shape (len(X), n_clusters)
            The distances, or the soft-DTW values.
        """
        return self._against_centres(self._transform_queries(X))

    def _against_centres(self, X: Any) -> Any:
        if self.gamma is not None:
            return soft_pairwise(X, self.cluster_centers_, gamma=self.gamma, **self._options(SoftOptions))
        return pairwise(X, self.cluster_centers_, **self._options())

    @documented
    def predict(self, X: SeriesCollection) -> np.ndarray:
        """Assign series to their nearest centres.

        Returns
        -------
        array of shape (len(X),)
            The cluster of each series.
        """
        return self._assign(X)[1]

    @documented
    def score(self, X: SeriesCollection, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """Measure how well the centres fit some series.

        Parameters
        ----------
        y : None
            It is ignored, and is there for scikit-learn's pipelines.

        Returns
        -------
        float
            Minus their inertia.
        """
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
    """Classify series by the nearest of a few averages of each class (Petitjean et al. 2014).

    `cost` and `penalty` must keep their defaults.

    Parameters
    ----------
    n_centroids : int
        How many prototypes k-means finds within each class, if it has that many series.
    tol : float
        Stop once an iteration changes the inertia by at most this share. 0 runs every iteration.

    Attributes
    ----------
    centroids_ : array or list of arrays
        The prototypes.
    centroid_labels_ : array
        The class of each prototype.
    n_iter_ : int
        The most iterations that any class took.
    classes_ : array
        The classes, sorted.
    n_features_in_ : int
        The length of the longest training series.
    n_channels_ : int
        The number of channels, which later series must have too.

    Examples
    --------
    >>> X, y = [[0, 1, 0, 0], [0, 0, 3, 0], [0, 8, 0, 0], [0, 0, 6, 0]], ["low", "low", "high", "high"]
    >>> gpudtw.NearestCentroid().fit(X, y).predict([[0, 0, 0, 5, 0]]).tolist()
    ['high']
    """

    @with_options
    def __init__(
        self,
        n_centroids: int = 1,
        *,
        max_iter: int = MAX_ITER,
        average_iter: int = AVERAGE_ITER,
        tol: float = TOL,
        random_state: RandomState = None,
        normalize: bool = False,
        **options: Unpack[DistanceOptions],
    ) -> None:
        self.n_centroids, self.random_state = n_centroids, random_state
        self.max_iter, self.average_iter, self.tol = max_iter, average_iter, tol
        self.normalize = normalize
        self._store_options(options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "centroids_")

    @documented
    @all_or_nothing
    def fit(self, X: SeriesCollection, y: ArrayLike) -> Self:
        """Find the prototypes of each class.

        Parameters
        ----------
        y : array-like
            The class of each series.

        Returns
        -------
        self
            The fitted estimator. If the fit fails, it stays as it was.
        """
        count, rng = parse_count("n_centroids", self.n_centroids), parse_random_state(self.random_state)
        x, effort, options, location = self._training_job(X)
        labels = class_labels(self, y, len(x))
        self.centroids_, sizes, self.n_iter_ = class_centroids(
            x, labels.groups(), count, rng, effort, options, location
        )
        self.classes_, self.centroid_labels_ = labels.classes, np.repeat(labels.classes, sizes)
        return self

    @documented
    def predict(self, X: SeriesCollection) -> np.ndarray:
        """Classify series.

        Returns
        -------
        array of shape (len(X),)
            The class of each series.
        """
        nearest = self._nearest(self._queries(X), self.centroids_)[1]
        return self.centroid_labels_[nearest]
