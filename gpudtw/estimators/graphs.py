"""The neighbour graph as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix

from gpudtw._core.arrays import to_numpy
from gpudtw._core.hints import SeriesCollection
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import DistanceOptions, Options
from gpudtw._inputs.parameters import parse_count, parse_flag
from gpudtw._inputs.reading import read_collection
from gpudtw._inputs.signatures import public_class, with_options
from gpudtw.estimators.base import SeriesTransformer, all_or_nothing
from gpudtw.neighbors.api import kneighbors
from gpudtw.neighbors.graphs import graph_of, symmetric_and_connected


@public_class
class KNeighborsTransformer(SeriesTransformer):
    """Turn series into a sparse graph of distances to their nearest training series.

    It is the graph of scikit-learn's class with mode="distance", for estimators that take metric="precomputed".

    Parameters
    ----------
    n_neighbors : int
        How many neighbours each series gets. A row holds one more, since in `fit_transform` a series is its own
        nearest, at a stored 0.
    symmetric : bool
        Make the graph of `fit_transform` symmetric and connected, as HDBSCAN and UMAP need. Each edge then goes both
        ways, and parts that no edge joins get bridges.

    Attributes
    ----------
    series_ : array or list of arrays
        A copy of the training series, on the host.
    n_samples_fit_ : int
        Their number.
    n_features_in_ : int
        The length of the longest training series.
    n_channels_ : int
        The number of channels, which later series must have too.

    Examples
    --------
    >>> graph = gpudtw.KNeighborsTransformer(1).fit_transform([[0, 1, 0], [0, 0, 3, 0], [0, 9, 0]])
    >>> graph.indices.tolist(), graph.data.tolist()
    ([0, 1, 1, 0, 2, 1], [0.0, 2.0, 0.0, 2.0, 0.0, 6.0])
    """

    @with_options
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        symmetric: bool = False,
        normalize: bool = False,
        rotations: bool = False,
        **options: Unpack[DistanceOptions],
    ) -> None:
        self.n_neighbors, self.symmetric, self.normalize, self.rotations = n_neighbors, symmetric, normalize, rotations
        self._store_options(options)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "series_")

    def _options(self, group: type | None = None) -> dict[str, Any]:
        options = super()._options(group)
        # To scikit-learn's users, mode="distance" asks for the graph that this class always gives.
        return options | {"mode": "dependent"} if options["mode"] == "distance" else options

    @documented
    @all_or_nothing
    def fit(self, X: SeriesCollection, y: ArrayLike | None = None) -> Self:
        """Keep a copy of the training series.

        Parameters
        ----------
        y : None
            It is ignored, and is there for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted estimator. If the fit fails, it stays as it was.
        """
        k, layout = parse_count("n_neighbors", self.n_neighbors), Options.parse(self._options()).layout
        for name in "symmetric", "rotations":
            parse_flag(name, getattr(self, name))
        self.series_ = self._training_series(X)
        self.n_samples_fit_ = self._n_features_out = count = len(self.series_)
        if k >= count:
            raise ValueError(f"{k} neighbours were asked for, but X holds only {count} series (n_samples = {count}).")
        self._note_width(X, read_collection(self.series_, "X", layout).length_range[0])
        return self

    @documented
    def transform(self, X: SeriesCollection) -> csr_matrix:
        """Find the `n_neighbors` + 1 nearest training series of each series.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (len(X), training series)
            Their distances, nearest first.
        """
        found = self._search(self._transform_queries(X), self.series_, k=self.n_neighbors + 1)
        return graph_of(found[0], found[1], self.n_samples_fit_)

    @documented
    def fit_transform(self, X: SeriesCollection, y: ArrayLike | None = None) -> csr_matrix:
        """Fit, and give the graph of the training series.

        Parameters
        ----------
        y : None
            It is ignored, and is there for scikit-learn's pipelines.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (len(X), len(X))
            Each row holds the series itself at 0, then its neighbours, nearest first.
        """
        distances, indices = self.fit(X)._search(self.series_, k=self.n_neighbors)
        count, series = len(indices), self.series_
        graph = graph_of(np.pad(distances, [(0, 0), (1, 0)]), np.column_stack([np.arange(count), indices]), count)

        def nearest(*sides: np.ndarray) -> list[np.ndarray]:
            parts = ([series[index] for index in side] if isinstance(series, list) else series[side] for side in sides)
            return self._search(*parts, k=1)

        return symmetric_and_connected(graph, nearest) if self.symmetric else graph

    def _search(self, *sides: Any, k: int) -> list[np.ndarray]:
        return list(map(to_numpy, kneighbors(*sides, k=k, rotations=self.rotations, **self._options())))
