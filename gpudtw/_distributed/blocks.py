"""A collection as blocks of consecutive series, in the form in which they travel.

The caller converts the series, so every task sees the one offset and scale of the whole call and
works in scaled units. Blocks travel in shards: plain (steps, channels) arrays without padding.
"""

import hashlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpudtw._core.arrays import to_host
from gpudtw._distributed.tasks import Shard
from gpudtw._inputs.collection import Collection

SHARD_BYTES = 1 << 27


class Block(NamedTuple):
    """Where some series lie in their shard."""

    first_step: int
    series: int
    own_lengths: np.ndarray  # only one if all are equal, since a block is sent with every task
    peak: float
    dtype: np.dtype  # of results; a shard may be wider

    @staticmethod
    def of(first_step: int, lengths: np.ndarray, peak: float, dtype: np.dtype) -> "Block":
        return Block(first_step, len(lengths), lengths[:1] if lengths.min() == lengths.max() else lengths, peak, dtype)

    @property
    def lengths(self) -> np.ndarray:
        return np.full(self.series, self.own_lengths)

    def values(self, shard: np.ndarray) -> np.ndarray:
        return shard[self.first_step : self.first_step + int(self.lengths.sum())]

    def collection(self, shard: np.ndarray) -> Collection:
        values, lengths = self.values(shard), self.lengths
        even = len(self.own_lengths) == 1
        source = values.reshape(len(lengths), -1, shard.shape[1]) if even else np.split(values, np.cumsum(lengths[:-1]))
        shape = int(lengths[0]), shard.shape[1]
        return Collection("a block", source, lengths, shape, self.dtype, shard.dtype, peak=self.peak)


@dataclass(eq=False)
class Blocks:
    collection: Collection
    size: int  # series in each block but the last

    def __post_init__(self) -> None:
        x = self.collection
        steps = np.add.reduceat(x.lengths, np.arange(0, len(x), self.size))
        self._first_steps = np.cumsum(steps) - steps
        self.blocks_per_shard = max(1, SHARD_BYTES // (int(steps.max()) * x.channels * x.work_dtype.itemsize))

    def __len__(self) -> int:
        return len(self._first_steps)

    def span(self, number: int) -> slice:
        return slice(number * self.size, min(len(self.collection), (number + 1) * self.size))

    def indices(self, number: int) -> np.ndarray:
        span = self.span(number)
        return np.arange(span.start, span.stop)

    def block(self, number: int) -> Block:
        first_step = self._first_steps[number] - self._first_steps[number - number % self.blocks_per_shard]
        x = self.collection
        return Block.of(int(first_step), x.lengths[self.span(number)], x.batch_peak, x.dtype)

    def shard(self, number: int) -> Shard:
        """The one that holds this block."""
        first, count = (number - number % self.blocks_per_shard) * self.size, self.blocks_per_shard * self.size
        return Shard((id(self), first), lambda: _flat(self.collection.part(slice(first, first + count))))


def fingerprint(collection: Collection, dtype: np.dtype) -> str:
    """A digest of the series as they are computed on in `dtype`, be they padded, listed, mapped or on a GPU."""
    collection = replace(collection, work_dtype=dtype)
    digest = hashlib.sha256(np.array([len(collection), collection.channels], "<i8").tobytes())
    digest.update(np.array(collection.scale, "<f8").tobytes())
    digest.update(collection.lengths.astype("<i8").tobytes())
    for chunk in collection.chunks():
        digest.update(np.ascontiguousarray(_unpadded(collection, chunk), dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def _flat(collection: Collection) -> np.ndarray:
    values, first = np.empty((int(collection.lengths.sum()), collection.channels), collection.work_dtype), 0
    for chunk in collection.chunks():
        part = _unpadded(collection, chunk)
        values[first : first + len(part)] = part
        first += len(part)
    return values


def _unpadded(collection: Collection, span: slice) -> np.ndarray:
    batch = collection.take(span)
    values, ends = to_host(batch.values), np.cumsum(batch.lengths)
    if ends[-1] == len(values):
        return values
    return values[np.arange(ends[-1]) + np.repeat(batch.starts + batch.lengths - ends, batch.lengths)]
