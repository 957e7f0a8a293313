"""Labels: checked, numbered for voting, and given back as they came."""

from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from gpudtw._core.arrays import to_numpy


@dataclass(frozen=True)
class Labels:
    classes: np.ndarray  # sorted
    codes: np.ndarray  # of each series, into `classes`

    @staticmethod
    def read(y: Any, count: int, name: str = "y") -> "Labels":
        labels = as_array(y)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        if labels.shape != (count,):
            given = len(labels) if labels.ndim == 1 else "none" if y is None else f"shape {labels.shape}"
            raise ValueError(f"{name} must hold one label for each of the {count} series, but has {given}.")
        if len(missing := np.flatnonzero(_missing(y, labels))):
            raise ValueError(f"{name} has a missing label (None or NaN) for series {missing[0]}.")
        try:
            return Labels(*np.unique(labels, return_inverse=True))
        except TypeError:  # types that do not compare, such as 1 and "a"
            distinct = sorted(set(labels), key=lambda label: (type(label).__name__, label))
            numbers = {label: number for number, label in enumerate(distinct)}
            return Labels(np.array(distinct, object), np.array([numbers[label] for label in labels]))

    @staticmethod
    def of_classes(y: Any, count: int) -> "Labels":
        """As `read`, but numbers that look like quantities are refused."""
        labels = Labels.read(y, count)
        classes = labels.classes if labels.classes.dtype.kind in "fcO" else ()
        if all(isinstance(label, Number) for label in classes) and not all(map(_is_whole, classes)):
            raise ValueError(
                "Unknown label type: continuous. Classes must be discrete; use a regressor for quantities."
            )
        return labels

    def groups(self) -> list[np.ndarray]:
        """The series of each class."""
        return np.split(np.argsort(self.codes, kind="stable"), np.cumsum(np.bincount(self.codes))[:-1])

    def shares(self, indices: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Each class's share of the votes of (queries, k) neighbours."""
        ballots = np.arange(len(indices))[:, None] * len(self.classes) + self.codes[indices]
        size, flat = len(indices) * len(self.classes), None if weights is None else weights.ravel()
        votes = np.bincount(ballots.ravel(), flat, size).reshape(len(indices), -1)
        return votes / votes.sum(axis=1, keepdims=True)

    def winners(self, indices: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The codes with the most votes; on a tie, the first class in sorted order."""
        if indices.shape[1] == 1:
            return self.codes[indices[:, 0]]
        height = max(1, (1 << 22) // len(self.classes))
        parts = (slice(top, top + height) for top in range(0, len(indices), height))
        shares = (self.shares(indices[part], None if weights is None else weights[part]) for part in parts)
        return np.concatenate([part.argmax(axis=1) for part in shares])


def as_array(y: Any) -> np.ndarray:
    labels = to_numpy(y)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and not all(isinstance(label, str) for label in y):
        return np.array(y, object)  # NumPy would turn 1 and NaN into text
    return labels


def _is_whole(number: Any) -> bool:
    return bool(np.isfinite(value := complex(number)) and np.round(value) == value)


def _missing(y: Any, labels: np.ndarray) -> np.ndarray:
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        return np.ma.getmaskarray(y)
    if labels.dtype != object:
        return labels != labels
    return np.fromiter(map(_is_missing, labels), bool, len(labels))


def _is_missing(label: Any) -> bool:
    equals_itself = label == label  # for pandas' NA, this is neither True nor False
    return label is None or not (equals_itself is True or equals_itself is np.True_)
