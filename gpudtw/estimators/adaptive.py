"""DTW_A (Shokoohi-Yekta et al. 2017): each query chooses between dependent and independent warping."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from gpudtw._core.arrays import to_numpy
from gpudtw._core.hints import SeriesCollection
from gpudtw._core.messages import about
from gpudtw._core.public import result_class
from gpudtw._inputs.docstrings import documented
from gpudtw._inputs.options import ModelessOptions, Options
from gpudtw._inputs.signatures import public_class, with_options
from gpudtw.estimators.base import SeriesEstimator, all_or_nothing, class_labels
from gpudtw.neighbors.api import kneighbors

EPSILON = 1e-12  # relative to the dependent distance, so that scores do not depend on the data's unit


@result_class
@dataclass(frozen=True)
class Explanation:
    """How an `AdaptiveClassifier` decided. Each array has an entry for each query.

    Attributes
    ----------
    scores : array
        The nearest DTW_D distance over the nearest DTW_I distance.
    chose_independent : array of bool
        Whether the score is above the threshold.
    dependent : array
        The label of the DTW_D neighbour.
    independent : array
        The label of the DTW_I neighbour.
    predictions : array
        The one of those two that was chosen.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(12, 20, 2)).cumsum(axis=1)
    >>> model = gpudtw.AdaptiveClassifier().fit(X, np.arange(12) % 3)
    >>> explanation = model.explain(X[:3] + 0.01)
    >>> explanation.dependent, explanation.predictions
    (array([0, 1, 2]), array([0, 1, 2]))
    """

    scores: np.ndarray
    chose_independent: np.ndarray
    dependent: np.ndarray
    independent: np.ndarray

    @property
    def predictions(self) -> np.ndarray:
        """The label that was chosen for each query."""
        return np.where(self.chose_independent, self.independent, self.dependent)


@public_class
class AdaptiveClassifier(ClassifierMixin, SeriesEstimator):
    """Let each query choose between dependent and independent warping (DTW_A, Shokoohi-Yekta et al. 2017).

    A query's score is its nearest DTW_D distance over its nearest DTW_I distance. Above `threshold_` the DTW_I
    neighbour gives the class, and otherwise the DTW_D one.

    Parameters
    ----------
    threshold : float or "auto"
        A number, perhaps from another data set, is used as it is. "auto" learns one by leave-one-out.

    Attributes
    ----------
    threshold_ : float
        The threshold in use.
    classes_ : array
        The classes, sorted.
    series_ : array or list of arrays
        A copy of the training series, on the host.
    n_features_in_ : int
        The length of the longest training series.
    n_channels_ : int
        The number of channels, which later series must have too.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(12, 20, 2)).cumsum(axis=1)
    >>> model = gpudtw.AdaptiveClassifier().fit(X, np.arange(12) % 3)
    >>> model.predict(X[:3] + 0.01)
    array([0, 1, 2])
    """

    _option_group = ModelessOptions

    @with_options
    def __init__(
        self,
        *,
        threshold: float | str = "auto",
        normalize: bool = False,
        **options: Unpack[ModelessOptions],
    ) -> None:
        self.threshold, self.normalize = threshold, normalize
        self._store_options(options)

    @documented
    @all_or_nothing
    def fit(self, X: SeriesCollection, y: ArrayLike) -> Self:
        """Keep a copy of the training series, and learn the threshold if asked to.

        Parameters
        ----------
        y : array-like
            The class of each series.

        Returns
        -------
        self
            The fitted estimator. If the fit fails, it stays as it was.
        """
        Options.parse(self._options())
        given = (
            isinstance(self.threshold, Real)
            and not isinstance(self.threshold, bool)
            and self.threshold == self.threshold
        )
        if not given and self.threshold != "auto":
            raise ValueError(about("threshold", f'must be "auto" or a number, got {self.threshold!r}.'))
        series = self._training_series(X)
        labels = class_labels(self, y, len(series))
        threshold = float(self.threshold) if given else 1.0
        if not given and len(series) > 1:
            scores, dependent, independent = self._compare(series)
            by_dependent, by_independent = (labels.codes[found] == labels.codes for found in (dependent, independent))
            threshold = best_threshold(scores[by_dependent & ~by_independent], scores[by_independent & ~by_dependent])
        self.series_, self._class_codes, self.classes_, self.threshold_ = (
            series,
            labels.codes,
            labels.classes,
            threshold,
        )
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "series_")

    @documented
    def explain(self, X: SeriesCollection) -> Explanation:
        """Show how each series is classified.

        Returns
        -------
        Explanation
            Each one's score, its choice, and the labels of both its neighbours.
        """
        scores, *found = self._compare(self._queries(X), self.series_)
        dependent, independent = (self.classes_[self._class_codes[indices]] for indices in found)
        return Explanation(scores, scores > self.threshold_, dependent, independent)

    @documented
    def scores(self, X: SeriesCollection) -> np.ndarray:
        """Score series, for comparison with `threshold_`.

        Returns
        -------
        array of shape (len(X),)
            The nearest DTW_D distance over the nearest DTW_I distance.
        """
        return self.explain(X).scores

    @documented
    def predict(self, X: SeriesCollection) -> np.ndarray:
        """Classify series.

        Returns
        -------
        array of shape (len(X),)
            The class of each series.
        """
        return self.explain(X).predictions

    def _compare(self, *collections: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, and the indices of the dependent and the independent neighbours."""

        def search(mode: Any) -> list[np.ndarray]:
            found = kneighbors(*collections, mode=mode, **self._options())
            return [to_numpy(array)[:, 0] for array in found]

        joint, dependent = search("dependent")
        separate, independent = search("independent") if self.n_channels_ > 1 else (joint, dependent)
        joint = joint.astype(np.float64)
        scores = np.divide(joint, separate + EPSILON * joint, out=np.zeros(len(joint)), where=joint > 0)
        return scores, dependent, independent


def best_threshold(dependent: np.ndarray, independent: np.ndarray) -> float:
    """The best split, given the scores of the series that only DTW_D gets right and of those that only DTW_I does."""
    if len(independent) == 0:
        return float(dependent.max()) if len(dependent) else 1.0
    scores = np.unique(np.concatenate((dependent, independent)))
    below_all = np.nextafter(scores[0], -np.inf)
    if len(dependent) == 0:
        return float(below_all)
    splits = np.concatenate(([below_all], (scores[:-1] + scores[1:]) / 2, scores[-1:]))
    lost = len(dependent) - np.sort(dependent).searchsorted(splits, "right")
    return float(splits[np.argmin(lost + np.sort(independent).searchsorted(splits, "right"))])
