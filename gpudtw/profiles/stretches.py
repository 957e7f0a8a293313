"""The stretches of a recording as a collection of series. Only the few that a tile needs are ever copied."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpudtw import _backends
from gpudtw._core.arrays import FLOAT64, Array, cast, is_cupy, namespace, to_host
from gpudtw._core.batch import Batch
from gpudtw._inputs.collection import GPU_CHUNK, HOST_CHUNK, Collection
from gpudtw._inputs.options import Options
from gpudtw._inputs.reading import read_series
from gpudtw._inputs.recordings import require_no_infinity
from gpudtw._inputs.units import harmonize
from gpudtw.measures.window import NO_WINDOW, Window


@dataclass(slots=True)
class Stretches(Collection):
    """`source` is the (time, channels) recording, in float64."""

    starts: Any = field(default=None, kw_only=True)  # rising
    normalize: bool = field(default=False, kw_only=True)

    def part(self, span: slice) -> "Stretches":
        return replace(self, starts=self.starts[span], lengths=self.lengths[span])

    def subset(self, indices: np.ndarray) -> "Stretches":
        return replace(self, starts=self.starts[indices], lengths=self.lengths[indices])

    def series(self, index: int) -> Array:
        return self._copied(self.starts[index : index + 1])[0]

    def take(self, indices: slice | np.ndarray, window: Window = NO_WINDOW, trim: bool = True) -> Batch:
        source, lengths = self._copied(self.starts[indices]), self.lengths[indices]
        plain = Collection(self.name, source, lengths, self.shape, self.dtype, self.work_dtype)
        plain.offset, plain.scale = self.offset, self.scale
        return plain.take(slice(None), window)

    def chunks(self) -> Iterator[slice]:
        count = max(1, (GPU_CHUNK if is_cupy(self.source) else HOST_CHUNK) // (self.shape[0] * self.channels))
        return (slice(first, min(len(self), first + count)) for first in range(0, len(self), count))

    def _copied(self, starts: np.ndarray) -> Array:
        xp, length = namespace(self.source), self.shape[0]
        if xp is np:
            values = np.ascontiguousarray(sliding_window_view(self.source, length, axis=0).swapaxes(1, 2)[starts])
        else:
            values = self.source[xp.asarray(starts)[:, None] + xp.arange(length)]
        if not self.normalize:
            return values
        lengths, flat = np.full(len(starts), length), values.reshape(-1, self.channels)
        scores = xp.empty(flat.shape, FLOAT64)
        _backends.holding(flat).standardize(Batch(flat, np.arange(len(starts)) * length, lengths, lengths), scores)
        return scores.reshape(values.shape)


def stretches_of(recordings: dict[str, Array], length: int, normalize: bool, options: Options) -> list[Stretches]:
    """Those that touch no NaN, of one or two (time, channels) recordings. They are on the host, and harmonised."""
    wholes, starts = [], []
    for name, samples in recordings.items():
        values = np.array(to_host(cast(samples, FLOAT64)), order="C")
        require_no_infinity(values, 0, name)
        gaps = np.concatenate([[0], np.isnan(values).any(axis=1).cumsum()])
        starts.append(np.flatnonzero(gaps[length:] == gaps[:-length]))
        wholes.append(read_series(np.nan_to_num(values, copy=False), name, "time_first"))
    if normalize:  # No z-score is larger than this.
        wholes = [replace(whole, peak=length**0.5, least_peak=1.0) for whole in wholes]
    wholes = list(harmonize(wholes[0], wholes[-1], options.replace(dtype=FLOAT64)))
    return [
        Stretches(
            whole.name,
            whole.source[0],
            np.full(len(own), length),
            (length, whole.channels),
            FLOAT64,
            FLOAT64,
            peak=whole.peak,
            scale=whole.scale,
            starts=own,
            normalize=normalize,
        )
        for whole, own in zip(wholes, starts, strict=False)
    ]
