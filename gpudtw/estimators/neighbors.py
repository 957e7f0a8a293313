"""Classification and regression by the nearest training series."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin

from gpudtw._core.arrays import refuse_gradients, to_numpy
from gpudtw._core.hints import ResultArray, SeriesCollection
from gpudtw._core.location import ArrayLocation
from gpudtw._distributed.executor import Executor
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.labels import Labels, as_array
from gpudtw._inputs.options import Options, WindowlessOptions
from gpudtw._inputs.parameters import parse_count, parse_flag
from gpudtw._inputs.signatures import public_class, with_options
from gpudtw._inputs.units import read_both
from gpudtw.estimators.base import SeriesEstimator, all_or_nothing, class_labels, targets
from gpudtw.measures.window import WindowOption
from gpudtw.neighbors.api import Neighbors, kneighbors
from gpudtw.neighbors.evaluation import best_window


class _Neighbors(SeriesEstimator):
    _option_group = WindowlessOptions  # Its own `window` may also be "auto".

    @with_options
    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        window: WindowOption | Literal["auto"] = None,
        weights: Literal["uniform", "distance"] | Callable[[np.ndarray], ArrayLike] = "uniform",
        normalize: bool = False,
        rotations: bool = False,
        **options: Unpack[WindowlessOptions],
    ) -> None:
        self.n_neighbors, self.window, self.weights, self.normalize = n_neighbors, window, weights, normalize
        self.rotations = rotations
        self._store_options(options)

    @documented
    @all_or_nothing
    def fit(self, X: SeriesCollection, y: ArrayLike) -> Self:
        """Keep a copy of the training series, and learn the window if asked to.

        Parameters
        ----------
        y : array-like
            The class or the target of each series.

        Returns
        -------
        self
            The fitted estimator. If the fit fails, it stays as it was.
        """
        k, learning = (
            parse_count("n_neighbors", self.n_neighbors),
            isinstance(self.window, str) and self.window == "auto",
        )
        options = Options.parse(self._options() | {"window": None if learning else self.window})
        if not callable(self.weights) and self.weights not in ("uniform", "distance"):
            raise ValueError(f'weights must be "uniform", "distance" or a function, got {self.weights!r}.')
        if parse_flag("rotations", self.rotations) and learning:
            raise ValueError('window="auto" cannot be combined with rotations=True; search windows with GridSearchCV.')
        series = self._training_series(X)
        if k > (count := len(series)):
            raise ValueError(f"{k} neighbours were asked for, but X holds {count} series (n_samples = {count}).")
        self._read_targets(y, count)
        self.window_: Any = self.window
        if learning:
            x, executor = read_both(series, None, options)[0], Executor.parse(options, None)
            self.window_ = best_window(x, None, k, options, ArrayLocation(), self._losses, executor).window
        self.series_ = series
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "series_")

    @documented
    def kneighbors(
        self, X: SeriesCollection | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Neighbors | ResultArray:
        """Find the nearest training series.

        Parameters
        ----------
        X : array-like or None
            A collection. None takes the training series, and leaves each out in turn.
        n_neighbors : int or None
            How many each series gets. None takes the estimator's own number.
        return_distance : bool
            Whether to return the distances too.

        Returns
        -------
        Neighbors or array
            The distances and the indices, or only the indices.
        """
        refuse_gradients(X)
        found = self._search(X, self.n_neighbors if n_neighbors is None else n_neighbors)
        return found if return_distance else found.indices

    def _search(self, X: Any, k: int) -> Neighbors:
        self._require_fitted()
        sides = (self.series_,) if X is None else (self._queries(X), self.series_)
        return kneighbors(*sides, k=k, rotations=self.rotations, window=self.window_, **self._options())

    def _voters(self, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
        distances, indices = map(to_numpy, self._search(X, self.n_neighbors))
        return indices, self._weights(distances)

    def _weights(self, distances: np.ndarray) -> np.ndarray | None:
        """Inverse distances, relative to the nearest. Exact matches take all the weight."""
        if callable(self.weights):
            return _checked_weights(self.weights, distances)
        if self.weights == "uniform":
            return None
        return np.divide(distances[:, :1], distances, out=np.ones(distances.shape), where=distances > 0)

    def _read_targets(self, y: Any, count: int) -> None:
        raise NotImplementedError

    def _losses(self, rows: slice, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def _checked_weights(function: Callable[[np.ndarray], ArrayLike], distances: np.ndarray) -> np.ndarray:
    """Infinite weights, as 1 / distance gives an exact match, take all the weight."""
    with np.errstate(divide="ignore"):
        weights = np.asarray(function(distances), np.float64)
    if weights.shape != distances.shape:
        raise ValueError(f"weights must give an array of the distances' shape, {distances.shape}, not {weights.shape}.")
    for row in np.flatnonzero(~((weights >= 0).all(axis=1) & weights.any(axis=1))):
        raise ValueError(
            f"weights must give numbers of 0 or more that are not all 0, but gave {weights[row]} for {distances[row]}."
        )
    return np.where(np.isinf(weights).any(axis=1, keepdims=True), np.isinf(weights), weights)


@public_class
class KNeighborsClassifier(ClassifierMixin, _Neighbors):
    """Classify series by the vote of their nearest training series. A tie goes to the first of `classes_`.

    Parameters
    ----------
    n_neighbors : int
        How many of the nearest training series count.
    window : int, float, "auto" or None
        The Sakoe-Chiba band: None for no band, an int for its radius, or a float for a share of the length. "auto"
        learns the radius with the least error by leave-one-out.
    weights : {"uniform", "distance"} or function
        Whether the neighbours count alike, or by their inverse distances. A function turns an array of distances into
        one of weights.

    Attributes
    ----------
    classes_ : array
        The classes, sorted.
    window_ : int, float or None
        The window in use.
    series_ : array or list of arrays
        A copy of the training series, on the host.
    n_features_in_ : int
        The length of the longest training series.
    n_channels_ : int
        The number of channels, which later series must have too.

    Examples
    --------
    >>> X, y = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 2, 0, 0], [0, 0, 2, 0]], ["low", "low", "high", "high"]
    >>> model = gpudtw.KNeighborsClassifier(window="auto").fit(X, y)
    >>> model.window_, model.predict([[0, 0, 0, 2.2, 0]]).tolist()
    (1, ['high'])
    """

    def _read_targets(self, y: Any, count: int) -> None:
        labels = class_labels(self, y, count)
        self.classes_, self._class_codes = labels.classes, labels.codes

    @property
    def _labels(self) -> Labels:
        return Labels(self.classes_, self._class_codes)

    def _losses(self, rows: slice, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return self._labels.winners(indices, self._weights(distances)) != self._labels.codes[rows]

    @documented
    def predict(self, X: SeriesCollection) -> np.ndarray:
        """Classify series.

        Returns
        -------
        array of shape (len(X),)
            The class of each series.
        """
        voters = self._voters(X)
        return self.classes_[self._labels.winners(*voters)]

    @documented
    def predict_proba(self, X: SeriesCollection) -> np.ndarray:
        """Give each class's share of the votes.

        Returns
        -------
        array of shape (series, classes)
            The shares.
        """
        voters = self._voters(X)
        return self._labels.shares(*voters)


@public_class
class KNeighborsRegressor(RegressorMixin, _Neighbors):
    """Predict a number, or several, as the mean target of the nearest training series.

    Parameters
    ----------
    n_neighbors : int
        How many of the nearest training series count.
    window : int, float, "auto" or None
        The Sakoe-Chiba band: None for no band, an int for its radius, or a float for a share of the length. "auto"
        learns the radius with the least squared error by leave-one-out.
    weights : {"uniform", "distance"} or function
        Whether the neighbours count alike, or by their inverse distances. A function turns an array of distances into
        one of weights.

    Attributes
    ----------
    targets_ : array
        The target, or the row of targets, of each training series.
    window_ : int, float or None
        The window in use.
    series_ : array or list of arrays
        A copy of the training series, on the host.
    n_features_in_ : int
        The length of the longest training series.
    n_channels_ : int
        The number of channels, which later series must have too.

    Examples
    --------
    >>> model = gpudtw.KNeighborsRegressor(2).fit([[0, 1, 0], [0, 2, 0], [0, 9, 0]], [10, 20, 90])
    >>> model.predict([[0, 0, 1.4, 0]])
    array([15.])
    """

    def _read_targets(self, y: Any, count: int) -> None:
        values = as_array(y)
        if values.ndim != 2 or values.shape[1] < 2:
            values = as_array(targets(self, y))
        if values.shape[:1] != (count,) or values.ndim > 2:
            raise ValueError(
                f"y must hold one target, or row of them, for each of the {count} series; its shape is {values.shape}."
            )
        try:
            self.targets_ = values.astype(np.float64, casting="unsafe" if values.dtype == object else "same_kind")
        except (TypeError, ValueError) as error:
            raise ValueError(f"y must hold real numbers: {error}") from error
        if len(broken := np.flatnonzero(~np.isfinite(self.targets_).reshape(count, -1).all(axis=1))):
            raise ValueError(f"y has a missing (NaN) or infinite target for series {broken[0]}.")

    def _losses(self, rows: slice, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        errors = self._means(indices, self._weights(distances)) - self.targets_[rows]
        return (errors**2).reshape(len(errors), -1).mean(axis=1)

    def _means(self, indices: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        values = self.targets_[indices]
        return np.average(values, 1, None if weights is None else np.broadcast_to(weights.T, values.T.shape).T)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @documented
    def predict(self, X: SeriesCollection) -> np.ndarray:
        """Predict the targets of series.

        Returns
        -------
        array of shape (len(X),) or (len(X), targets)
            The predictions.
        """
        return self._means(*self._voters(X))
