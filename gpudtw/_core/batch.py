"""What the backends work on: batches of series, and sets of pairs between two batches."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np

from gpudtw._core.arrays import Array, namespace


@dataclass(slots=True)
class Batch:
    """Series as stretches of one (steps, channels) array. Only `values` may be on a GPU."""

    values: Array
    starts: np.ndarray
    lengths: np.ndarray
    radii: np.ndarray
    packed: Any = field(default=None, init=False)  # a backend's own layout, kept for repeated use
    featured: Any = field(default=None, init=False)  # the batch with a measure's features, kept likewise

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def channels(self) -> int:
        return self.values.shape[1]

    def is_stack(self, steps: int) -> bool:
        """Whether the series start every `steps` steps, in order, and fill the values."""
        stacked = np.arange(0, len(self.values), steps)
        return len(self.values) == len(self) * steps and not np.count_nonzero(self.starts != stacked)

    def part(self, span: slice) -> "Batch":
        if span.stop - span.start == len(self):
            return self
        return Batch(self.values, self.starts[span], self.lengths[span], self.radii[span])

    def by_path(self, independent: bool) -> list["Batch"]:
        """One batch for each warping path of a pair."""
        return [self.channel(index) for index in range(self.channels)] if independent else [self]

    def select(self, indices: slice | np.ndarray) -> "Batch":
        """Some of the series, over the same values."""
        return Batch(self.values, self.starts[indices], self.lengths[indices], self.radii[indices])

    def channel(self, index: int) -> "Batch":
        values = self.values[:, index : index + 1]
        return replace(self, values=namespace(values).ascontiguousarray(values))


@dataclass(slots=True)
class PaddedBatch(Batch):
    """Series that lie `steps` apart, as in a tensor. Work on them can be planned without a look at each.

    They fill their steps, unless their lengths are on a card. Then `lengths` and `radii` are only upper bounds.
    """

    steps: int = 0
    radius: int = 0
    entries: Array = None  # on the card, as kernels/soft_entries.cu makes them
    self_entries: Array = None

    @staticmethod
    def of(values: Array, count: int, steps: int, radius: int, *entries: Array) -> "PaddedBatch":
        return PaddedBatch(values, *_padded_layout(count, steps, radius), steps, radius, *entries)

    def part(self, span: slice) -> "PaddedBatch":
        if (count := min(span.stop, len(self)) - span.start) == len(self):
            return self
        if self.entries is not None:
            return PaddedBatch.of(self.values, count, self.steps, self.radius, self.entries[span])
        values = self.values[span.start * self.steps : span.stop * self.steps]
        return PaddedBatch.of(values, count, self.steps, self.radius)


@lru_cache(maxsize=32)
def _padded_layout(count: int, steps: int, radius: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.arange(count) * steps, np.full(count, steps), np.full(count, radius)


class Pairing(IntEnum):
    """Which pairs to compute. kernels/pairs.cuh has the same numbers."""

    RECTANGLE = 0  # every x with every y
    TRIANGLE = 1  # x is y: each pair once, giving a symmetric matrix
    MATCHED = 2  # x[i] with y[i]

    def count(self, x_count: int, y_count: int) -> int:
        if self is Pairing.TRIANGLE:
            return x_count * (x_count - 1) // 2
        return x_count if self is Pairing.MATCHED else x_count * y_count
