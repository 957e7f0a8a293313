"""What the estimators share: reading series and labels by scikit-learn's conventions."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gpudtw.arrays import Home, to_host
from gpudtw.labels import Labels, as_array
from gpudtw.normalization import znormalize
from gpudtw.options import parse_flag
from gpudtw.reading import read_collection
from gpudtw.series import Collection


class SeriesEstimator(BaseEstimator):
    """Subclasses have the parameters `normalize`, `cost`, `penalty`, `dtype`, `device`, `n_jobs` and `progress`."""

    normalize: bool
    cost: Any
    penalty: float
    dtype: Any
    device: Any
    n_jobs: int | None
    progress: bool | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        # scikit-learn's validation insists on one number of columns, but series may differ in length.
        tags.no_validation = True
        return tags

    def _run_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("cost", "penalty", "dtype", "device", "n_jobs", "progress")}

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's own test takes longer than a small prediction
            check_is_fitted(self)

    def _prepared(self, X: Any) -> tuple[Any, Collection]:
        """X as it is to be compared, and checked."""
        if issparse(X):
            raise TypeError("Sparse input is not supported; convert it with X.toarray().")
        with Home.of(X).entered():
            collection = read_collection(X, "X")
            if parse_flag("normalize", self.normalize):
                X = znormalize(X)
                collection = read_collection(X, "X")
        return X, collection

    def _training_series(self, X: Any) -> Any:
        """A copy on the host, so that the model pickles anywhere and later edits to X do not reach it."""
        X, collection = self._prepared(X)
        self.n_features_in_, self.n_channels_ = collection.longest, collection.channels
        with Home.of(X).entered():
            if isinstance(collection.source, list):
                series = [np.array(to_host(collection.series(index))) for index in range(len(collection))]
                return series if collection.ragged else np.array(series)
            return np.array(to_host(collection.source), order="C")

    def _queries(self, X: Any) -> Any:
        self._require_fitted()
        X, collection = self._prepared(X)
        if collection.channels != self.n_channels_:
            raise ValueError(
                f"X has {collection.channels} channels, but {type(self).__name__} was fitted on {self.n_channels_}. "
                "A series is (time, channels)."
            )
        return X


def targets(estimator: BaseEstimator, y: Any) -> Any:
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    array = as_array(y)
    return column_or_1d(array, warn=True) if array.ndim == 2 else y


def class_labels(estimator: BaseEstimator, y: Any, count: int) -> Labels:
    return Labels.read(targets(estimator, y), count).discrete()
