"""Classification and regression by the nearest training series."""

from typing import Any, Self, Unpack

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from gpudtw.arrays import Home, refuse_gradients, to_numpy
from gpudtw.estimators.base import SeriesEstimator, all_or_nothing, class_labels, targets
from gpudtw.evaluation import best_window
from gpudtw.labels import Labels, as_array
from gpudtw.neighbors import Neighbors, kneighbors
from gpudtw.options import Options, WindowlessOptions
from gpudtw.parameters import parse_count, parse_flag
from gpudtw.signatures import public_class, with_options
from gpudtw.units import read_both


class _Neighbors(SeriesEstimator):
    _option_group = WindowlessOptions  # Its own `window` may also be "auto".

    @with_options
    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        window: Any = None,
        weights: str = "uniform",
        normalize: bool = False,
        rotations: bool = False,
        **options: Unpack[WindowlessOptions],
    ) -> None:
        self.n_neighbors, self.window, self.weights, self.normalize = n_neighbors, window, weights, normalize
        self.rotations = rotations
        self._store_options(options)

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        k, learning = (
            parse_count("n_neighbors", self.n_neighbors),
            isinstance(self.window, str) and self.window == "auto",
        )
        options = Options.parse(self._options() | {"window": None if learning else self.window})
        if self.weights not in ("uniform", "distance"):
            raise ValueError(f'weights must be "uniform" or "distance", got {self.weights!r}.')
        if parse_flag("rotations", self.rotations) and learning:
            raise ValueError('window="auto" cannot be combined with rotations=True; search windows with GridSearchCV.')
        series = self._training_series(X)
        if k > (count := len(series)):
            raise ValueError(f"{k} neighbours were asked for, but X holds {count} series (n_samples = {count}).")
        self._read_targets(y, count)
        self.window_ = self.window
        if learning:
            self.window_ = best_window(
                read_both(series, None, options)[0], None, k, options, Home(), self._losses
            ).window
        self.series_ = series
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "series_")

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """As `gpudtw.kneighbors` against the training series. Without X, each of those is left out in turn."""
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
        if self.weights == "uniform":
            return None
        return np.divide(distances[:, :1], distances, out=np.ones(distances.shape), where=distances > 0)

    def _read_targets(self, y: Any, count: int) -> None:
        raise NotImplementedError

    def _losses(self, rows: slice, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@public_class
class KNeighborsClassifier(ClassifierMixin, _Neighbors):
    """The vote of the `n_neighbors` nearest training series. A tie goes to the first of `classes_`.

    `window="auto"` learns `window_` by leave-one-out. `weights` is "uniform" or "distance" (inverse).
    `normalize` z-normalises every series first. The other parameters are those of `gpudtw.kneighbors`.
    """

    def _read_targets(self, y: Any, count: int) -> None:
        labels = class_labels(self, y, count)
        self.classes_, self._class_codes = labels.classes, labels.codes

    @property
    def _labels(self) -> Labels:
        return Labels(self.classes_, self._class_codes)

    def _losses(self, rows: slice, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return self._labels.winners(indices, self._weights(distances)) != self._labels.codes[rows]

    def predict(self, X: Any) -> np.ndarray:
        voters = self._voters(X)
        return self.classes_[self._labels.winners(*voters)]

    def predict_proba(self, X: Any) -> np.ndarray:
        voters = self._voters(X)
        return self._labels.shares(*voters)


@public_class
class KNeighborsRegressor(RegressorMixin, _Neighbors):
    """The mean target of the nearest training series. The parameters are those of `KNeighborsClassifier`.

    `window="auto"` minimises the squared leave-one-out error.
    """

    def _read_targets(self, y: Any, count: int) -> None:
        values = as_array(targets(self, y))
        if values.shape != (count,):
            raise ValueError(f"y must hold one target for each of the {count} series, but has shape {values.shape}.")
        try:
            self.targets_ = values.astype(np.float64, casting="unsafe" if values.dtype == object else "same_kind")
        except (TypeError, ValueError) as error:
            raise ValueError(f"y must hold real numbers: {error}") from error
        if len(broken := np.flatnonzero(~np.isfinite(self.targets_))):
            raise ValueError(f"y has a missing (NaN) or infinite target for series {broken[0]}.")

    def _losses(self, rows: slice, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        return (np.average(self.targets_[indices], 1, self._weights(distances)) - self.targets_[rows]) ** 2

    def predict(self, X: Any) -> np.ndarray:
        indices, weights = self._voters(X)
        return np.average(self.targets_[indices], 1, weights)
