"""What the estimators share: their options, their pickles, and reading input by scikit-learn's conventions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from gpudtw._core import migration
from gpudtw._core.arrays import detached, refuse_gradients, to_host
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import is_numbered, numbered, unnumbered
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.frames import Names, refuse_reordered
from gpudtw._inputs.labels import Labels, as_array
from gpudtw._inputs.options import DistanceOptions, LayoutOption, declarations, parse_layout
from gpudtw._inputs.parameters import parse_flag
from gpudtw._inputs.reading import LAYOUT_ADVICE, read_collection
from gpudtw.preprocessing.normalization import znormalize


class SeriesEstimator(BaseEstimator):
    """The series that a fitted estimator keeps are on the host, and in the caller's layout."""

    _option_group: ClassVar[type] = DistanceOptions  # Each of these options is a parameter.
    _column_names: Names = None  # of the training series, if they were frames
    normalize: bool
    layout: LayoutOption

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        # scikit-learn's validation insists on one number of columns, but series may differ in length.
        tags.no_validation = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return numbered(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._store_options({})  # An option that is newer than the pickle has its default.
        super().__setstate__(unnumbered(state) if is_numbered(state) else migration.estimator_state(state))

    def _store_options(self, given: Mapping[str, Any]) -> None:
        for name, option in declarations(self._option_group).items():
            setattr(self, name, given.get(name, option.default))

    def _options(self, group: type | None = None) -> dict[str, Any]:
        """The shared options, as keywords for a call on series whose layout `_prepared` has settled."""
        options = {name: getattr(self, name) for name in declarations(group or self._option_group)}
        return options | {"layout": self.layout or "time_first"}

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():  # scikit-learn's own test takes longer than a small prediction.
            check_is_fitted(self)

    def _prepared(self, X: Any, name: str = "X") -> tuple[Any, Collection]:
        """X as it is to be compared, and checked."""
        if issparse(X):
            raise TypeError(f"Sparse input is not supported; convert it with {name}.toarray().")
        X, layout = detached(X), parse_layout(self.layout)
        with ArrayLocation.of(X).entered():
            collection = read_collection(X, name, layout)
            if parse_flag("normalize", self.normalize):
                X, names = znormalize(X, layout=layout), collection.column_names
                collection = replace(read_collection(X, name, layout or "time_first"), column_names=names)
        return X, collection

    def _training_input(self, X: Any) -> tuple[Any, Collection]:
        """As `_prepared`, and it notes what later series must be like."""
        X, x = self._prepared(X)
        self.n_features_in_, self.n_channels_, self._column_names = x.longest, x.channels, x.column_names
        return X, x

    def _training_series(self, X: Any) -> Any:
        """A copy on the host, so that the model pickles anywhere and later edits to X do not reach it."""
        X, x = self._training_input(X)
        with ArrayLocation.of(X).entered():
            if not isinstance(x.source, list):
                return np.array(x.in_callers_layout(to_host(x.source)), order="C")
            series = [np.array(x.in_callers_layout(to_host(x.series(index)))) for index in range(len(x))]
            return series if x.ragged else np.array(series)

    def _queries(self, X: Any) -> Any:
        self._require_fitted()
        X, collection = self._prepared(X)
        refuse_reordered("X and the training series", collection.column_names, self._column_names)
        if collection.channels != self.n_channels_:
            raise ValueError(
                f"X has {collection.channels} channels, but {type(self).__name__} was fitted on {self.n_channels_}. "
                f"{LAYOUT_ADVICE}"
            )
        return X


class SeriesTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SeriesEstimator):
    """scikit-learn requires a transformer to refuse a table of another width. Other forms may have any lengths."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _note_width(self, X: Any, shortest: int) -> None:
        shape: Any = getattr(X, "shape", ())
        self._table_width = shortest if len(shape) == 2 and shortest == shape[1] else None

    def _transform_queries(self, X: Any) -> Any:
        refuse_gradients(X)
        shape: Any = getattr(X, "shape", ())
        X = self._queries(X)
        if len(shape) == 2 and self._table_width not in (None, shape[1]):
            raise ValueError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting {self._table_width} features as "
                "input. For series of another length, pass list(X)."
            )
        return X


def all_or_nothing[Fit: Callable[..., Any]](fit: Fit) -> Fit:
    """A fit that fails or is interrupted leaves the estimator as it was."""

    @wraps(fit)
    def guarded(self: BaseEstimator, *arguments: Any, **keywords: Any) -> Any:
        before = vars(self).copy()
        try:
            return fit(self, *arguments, **keywords)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded  # type: ignore[return-value]


def targets(estimator: BaseEstimator, y: Any) -> Any:
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    array = as_array(y)
    return column_or_1d(array, warn=True) if array.ndim == 2 else y


def class_labels(estimator: BaseEstimator, y: Any, count: int) -> Labels:
    return Labels.of_classes(targets(estimator, y), count)
