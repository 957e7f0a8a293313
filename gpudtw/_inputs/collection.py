"""Checked collections of series.

A collection keeps the caller's arrays as they are and converts a batch at a time, so that no input
is ever copied whole and a memmap may be larger than memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gpudtw._core.arrays import FLOAT32, FLOAT64, Array, cast, is_cupy, namespace
from gpudtw._core.batch import Batch
from gpudtw._core.extremes import least_and_most
from gpudtw.measures.window import NO_WINDOW, Window

HOST_CHUNK, GPU_CHUNK = 1 << 17, 1 << 25  # values scanned at a time
# A float32 series that peaks below this has digits among the subnormal numbers, which a GPU takes for 0.
SUBNORMAL_PEAK = 2.0**-100


@dataclass(slots=True)
class Collection:
    name: str
    source: Any  # a (series, time, channels) array, or a list of (time, channels) arrays
    lengths: np.ndarray  # without padding
    shape: tuple[int, ...]  # of the first series, with time first
    dtype: np.dtype  # of results
    work_dtype: np.dtype  # of the batches that the kernels get
    channels_first: bool = False  # whether the caller's series are (channels, time)
    peak: float = 0.0  # the largest magnitude
    least_peak: float = np.inf  # that of the faintest series which is not all zero, before `offset` and `scale`
    offset: np.ndarray | None = None  # what float32 needs subtracted from each channel, before `scale`
    scale: float = 1.0  # a power of two
    column_names: tuple[Any, ...] | None = None  # if it came as frames
    ids: Any = None  # of the series, for errors
    _length_range: tuple[int, int] | None = field(default=None, init=False)

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def channels(self) -> int:
        return self.shape[1] if len(self.shape) == 2 else 1

    @property
    def given_shape(self) -> tuple[int, ...]:
        return self.shape[::-1] if self.channels_first else self.shape

    @property
    def widened(self) -> bool:
        """Whether float32 results are worked out in float64."""
        return self.work_dtype != self.dtype

    @property
    def batch_peak(self) -> float:
        """No value in a batch is larger. A widened collection keeps its offset."""
        if self.offset is None or not self.widened:
            return self.peak
        return self.peak + float(np.abs(self.offset).max()) * self.scale

    @property
    def length_range(self) -> tuple[int, int]:
        if self._length_range is None:
            self._length_range = least_and_most(self.lengths)
        return self._length_range

    @property
    def longest(self) -> int:
        return self.length_range[1]

    @property
    def ragged(self) -> bool:
        shortest, longest = self.length_range
        return shortest < longest

    def name_of(self, index: int) -> str:
        return f"{self.name} series {index}" + ("" if self.ids is None else f" ({self.ids.tolist()[index]!r:.60})")

    def series(self, index: int) -> Array:
        return self.source[index][: int(self.lengths[index])]

    def in_callers_layout(self, array: Array) -> Array:
        """A view of (..., time, channels) values with the axes that the caller's series have."""
        if len(self.shape) == 1:
            return array.reshape(array.shape[:-1])
        return array.swapaxes(-1, -2) if self.channels_first else array

    def part(self, span: slice) -> "Collection":
        return replace(self, source=self.source[span], lengths=self.lengths[span])

    def subset(self, indices: np.ndarray) -> "Collection":
        if isinstance(self.source, list):
            source = [self.source[index] for index in indices.tolist()]
        else:
            source = self.source[namespace(self.source).asarray(indices)]
        return replace(self, source=source, lengths=self.lengths[indices])

    def take(self, indices: slice | np.ndarray, window: Window = NO_WINDOW, trim: bool = True) -> Batch:
        """Convert some series. With `trim`, padding that all of them have is left behind."""
        lengths = np.ascontiguousarray(self.lengths[indices])
        if isinstance(self.source, list):
            numbers = range(len(self))[indices] if isinstance(indices, slice) else indices.tolist()
            parts = [self.source[number] for number in numbers]
            values = namespace(parts[0]).concatenate(parts) if len(parts) > 1 else parts[0]
            stored = np.fromiter(map(len, parts), np.int64, len(parts))
            starts = np.cumsum(stored) - stored
        else:
            longest = least_and_most(lengths)[1] if trim else self.source.shape[1]
            rows = indices if isinstance(indices, slice) else namespace(self.source).asarray(indices)
            values = self.source[:, :longest][rows].reshape(-1, self.channels)
            starts = np.arange(0, len(lengths) * longest, longest)
        xp = namespace(values)
        if self.least_peak < SUBNORMAL_PEAK and values.dtype == FLOAT32:
            values = cast(values, FLOAT64)
        if self.offset is not None and not self.widened:
            values = cast(values, FLOAT64) - xp.asarray(self.offset)
        if self.scale != 1:
            values = values.astype(np.promote_types(values.dtype, FLOAT64)) * self.scale
        return Batch(xp.ascontiguousarray(values, self.work_dtype), starts, lengths, window.radii(lengths))

    def stored_lengths(self) -> np.ndarray:
        """The length of each series with its padding."""
        if isinstance(self.source, list):
            return np.fromiter(map(len, self.source), np.int64, len(self))
        return np.full(len(self), self.source.shape[1])

    def chunks(self) -> Iterator[slice]:
        """Runs of whole series that are small enough to convert at once."""
        listed = isinstance(self.source, list)
        steps = (GPU_CHUNK if is_cupy(self.source[0] if listed else self.source) else HOST_CHUNK) // self.channels
        if not listed:
            total, count = len(self.lengths), max(1, steps // self.source.shape[1])
            for first in range(0, total, count):
                yield slice(first, min(total, first + count))
            return
        stored = self.stored_lengths()
        ends, first = np.cumsum(stored), 0
        while first < len(self):
            last = max(first + 1, int(ends.searchsorted(ends[first] - stored[first] + steps, "right")))
            yield slice(first, last)
            first = last
