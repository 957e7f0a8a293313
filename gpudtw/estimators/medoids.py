"""k-medoids as a scikit-learn clusterer."""

from __future__ import annotations

from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning

from gpudtw._core.arrays import to_numpy
from gpudtw._core.hints import RandomState, ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._core.messages import warn
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.signatures import public_class, with_options
from gpudtw.clustering.comparison import Comparison
from gpudtw.clustering.medoids import MedoidSearch, draw_sample
from gpudtw.clustering.outcome import parse_clusters, parse_seed, parse_starts
from gpudtw.distances.api import pairwise
from gpudtw.estimators.base import SeriesTransformer, all_or_nothing
from gpudtw.neighbors.api import kneighbors


@public_class
class KMedoids(ClusterMixin, SeriesTransformer):
    """Cluster series around a few of their own, under any measure and cost (FasterPAM; Schubert and Rousseeuw 2021).

    Parameters
    ----------
    n_clusters : int
        How many clusters to form.
    sample_size : int, "auto" or None
        Judge medoids by their distances to so many random series. None takes all, and so the whole matrix. "auto"
        does so for up to 11,585 series, and beyond that takes 1,500, or 20 a cluster if that is more.
    n_init : int or "auto"
        How many random starts to try; "auto" is 10. They share their distances, so more cost little.

    Attributes
    ----------
    medoid_indices_ : array
        The positions of the medoids among the training series, sorted.
    cluster_centers_ : array or list of arrays
        The medoids; a list if their lengths differ.
    labels_ : array
        The cluster of each training series.
    inertia_ : float
        The sum of the distances to the medoids.
    n_features_in_ : int
        The length of the longest training series.
    n_channels_ : int
        The number of channels, which later series must have too.

    Examples
    --------
    >>> X = [[0, 1, 0], [0, 2, 2, 0], [0, 3, 0], [0, 20, 0], [0, 21, 0], [0, 22, 0]]
    >>> model = gpudtw.KMedoids(2, measure="frechet", random_state=0).fit(X)
    >>> model.medoid_indices_, model.labels_, model.inertia_
    (array([1, 4]), array([0, 0, 0, 1, 1, 1]), 4.0)
    """

    @with_options
    def __init__(
        self,
        n_clusters: int = 8,
        *,
        sample_size: int | Literal["auto"] | None = "auto",
        n_init: int | Literal["auto"] = 1,
        random_state: RandomState = None,
        normalize: bool = False,
        rotations: bool = False,
        **options: Unpack[DistanceOptions],
    ) -> None:
        self.n_clusters, self.sample_size, self.n_init, self.random_state = (
            n_clusters,
            sample_size,
            n_init,
            random_state,
        )
        self.normalize, self.rotations = normalize, rotations
        self._store_options(options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @documented
    @all_or_nothing
    def fit(self, X: SeriesCollection, y: ArrayLike | None = None) -> Self:
        """Find the medoids.

        Parameters
        ----------
        y : None
            It is ignored, and is there for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted estimator. If the fit fails, it stays as it was.
        """
        options, (series, x) = Options.parse(self._options()), self._training_input(X)
        count, starts = parse_clusters(self.n_clusters, len(x)), parse_starts(self.n_init, are_random=True)
        seed, location = parse_seed(self.random_state), ArrayLocation.of(series)
        sample = draw_sample(len(x), count, self.sample_size, seed)
        with location.entered():
            search = MedoidSearch(Comparison.of(x, self.rotations, options, location), *sample)
            found = search.clusters(count, starts, seed)
        self.cluster_centers_, self.labels_, self.inertia_, _, warning, self.medoid_indices_ = found
        self._n_features_out = count
        self._note_width(X, x.length_range[0])
        if warning:
            warn(warning, ConvergenceWarning)
        return self

    @documented
    def transform(self, X: SeriesCollection) -> ResultArray:
        """Compare each series with each medoid.

        Returns
        -------
        array of shape (len(X), n_clusters)
            The distances.
        """
        return pairwise(self._transform_queries(X), self.cluster_centers_, rotations=self.rotations, **self._options())

    @documented
    def predict(self, X: SeriesCollection) -> np.ndarray:
        """Assign series to their nearest medoids.

        Returns
        -------
        array of shape (len(X),)
            The cluster of each series.
        """
        return self._nearest(X)[1]

    @documented
    def score(self, X: SeriesCollection, y: ArrayLike | None = None) -> float:
        """Measure how well the medoids fit some series.

        Parameters
        ----------
        y : None
            It is ignored, and is there for scikit-learn's pipelines.

        Returns
        -------
        float
            Minus their inertia.
        """
        return -float(self._nearest(X)[0].sum(dtype=np.float64))

    def _nearest(self, X: Any) -> list[np.ndarray]:
        found = kneighbors(self._queries(X), self.cluster_centers_, rotations=self.rotations, **self._options())
        return [to_numpy(part)[:, 0] for part in found]
