"""DTW_A (Shokoohi-Yekta et al. 2017): each query chooses between dependent and independent warping."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self, Unpack

import numpy as np
from sklearn.base import ClassifierMixin

from gpudtw.arrays import to_numpy
from gpudtw.estimators.base import SeriesEstimator, all_or_nothing, class_labels
from gpudtw.messages import about
from gpudtw.neighbors import kneighbors
from gpudtw.options import ModelessOptions, Options
from gpudtw.public import result_class
from gpudtw.signatures import public_class, with_options

EPSILON = 1e-12  # relative to the dependent distance, so that scores do not depend on the data's unit


@result_class
@dataclass(frozen=True)
class Explanation:
    """One entry for each query."""

    scores: np.ndarray  # the nearest DTW_D distance over the nearest DTW_I distance
    chose_independent: np.ndarray  # whether the score is above the threshold
    dependent: np.ndarray  # the label of the DTW_D neighbour
    independent: np.ndarray  # the label of the DTW_I neighbour

    @property
    def predictions(self) -> np.ndarray:
        return np.where(self.chose_independent, self.independent, self.dependent)


@public_class
class AdaptiveClassifier(ClassifierMixin, SeriesEstimator):
    """Trusts the DTW_I neighbour where a query's score is above `threshold_`, and the DTW_D one elsewhere.

    `threshold="auto"` learns it by leave-one-out. A number, perhaps from another data set, is used as it is.
    The other parameters are those of `KNeighborsClassifier`.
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

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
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

    def explain(self, X: Any) -> Explanation:
        """Each query's score, its choice, and both neighbours' labels."""
        scores, *found = self._compare(self._queries(X), self.series_)
        dependent, independent = (self.classes_[self._class_codes[indices]] for indices in found)
        return Explanation(scores, scores > self.threshold_, dependent, independent)

    def scores(self, X: Any) -> np.ndarray:
        return self.explain(X).scores

    def predict(self, X: Any) -> np.ndarray:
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
    """From the scores of the series that only DTW_D gets right, and of those that only DTW_I does."""
    if len(independent) == 0:
        return float(dependent.max()) if len(dependent) else 1.0
    scores = np.unique(np.concatenate((dependent, independent)))
    below_all = np.nextafter(scores[0], -np.inf)
    if len(dependent) == 0:
        return float(below_all)
    splits = np.concatenate(([below_all], (scores[:-1] + scores[1:]) / 2, scores[-1:]))
    lost = len(dependent) - np.sort(dependent).searchsorted(splits, "right")
    return float(splits[np.argmin(lost + np.sort(independent).searchsorted(splits, "right"))])
