"""Paths of a set of pairs: picks the backend, cuts the pairs into tiles, and runs them on threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gpudtw import _backends
from gpudtw._backends.protocol import Aligner, Backend, ProgressCallback
from gpudtw._core.arrays import Array, namespace, to_host
from gpudtw._core.batch import Batch, Pairing
from gpudtw._core.location import ArrayLocation
from gpudtw._engine import distance_engine, tiles, workers
from gpudtw._inputs.collection import Collection
from gpudtw._inputs.options import Options

MAX_PATH_STEPS = (1 << 30) - 1  # a crossing is the sum of two columns, in 32 bits
PATH_WORK = 2.5  # a cell whose move is kept, against one of a distance
# Tiles decide the order of sums, so they are cut for this many threads however many there are.
NOMINAL_THREADS = 16


class Part(NamedTuple):
    """A tile of the pairs x[owners[p]], y[p], and the run of x that they belong to."""

    pairs: slice
    owners: slice

    @staticmethod
    def of(pairs: slice, owners: np.ndarray) -> "Part":
        return Part(pairs, slice(int(owners[pairs.start]), int(owners[pairs.stop - 1]) + 1))


@dataclass(slots=True)
class PathSession:
    """A backend for as long as a call lasts. On a GPU all its work goes through one stream."""

    backend: Backend
    options: Options  # naming the backend's device
    location: ArrayLocation  # of arrays on that device

    def hold(self, collection: Collection) -> Collection:
        """The collection converted once and for all, on the device. Its units are the kernels'."""
        batch = self.batch(collection)
        if isinstance(collection.source, list) and collection.ragged:
            spans = zip(batch.starts.tolist(), batch.lengths.tolist(), strict=True)
            source = [batch.values[start : start + length] for start, length in spans]
        elif len(batch.values) == len(batch) * (longest := int(batch.lengths.max())):
            source = batch.values.reshape(len(batch), longest, batch.channels)
        else:
            source = batch.values[namespace(batch.values).asarray(batch.starts[:, None] + np.arange(longest))]
        units: dict[str, Any] = {"peak": collection.batch_peak, "least_peak": np.inf, "offset": None, "scale": 1.0}
        return replace(collection, source=source, dtype=collection.work_dtype, **units)

    def batch(self, collection: Collection) -> Batch:
        batch = collection.take(slice(None), self.options.window)
        batch.values = self.backend.receive(batch.values)
        return batch

    def distances(self, x: Collection, y: Collection) -> np.ndarray:
        """The distances between held collections, as a float64 matrix on the host."""
        matrix = np.empty((len(x), len(y)))
        distance_engine.compute(
            x, y, Pairing.RECTANGLE, self.options.replace(progress=False), self.location, matrix_sink(matrix)
        )
        return matrix

    def split(self, x: Batch, owners: np.ndarray, y: Batch) -> list[Part]:
        limits = self.backend.tile_limits(x.values.dtype, x.channels).for_effort(PATH_WORK)
        spans = tiles.cut_matched(
            x.lengths[owners], y.lengths, self.options.window, limits, self.backend.threads(NOMINAL_THREADS)
        )
        return [Part.of(span, owners) for span in spans]

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch, part: Part) -> Aligner:
        return self.backend.aligner(x.select(part.owners), owners[part.pairs] - part.owners.start, y.select(part.pairs))

    def run[Task](
        self,
        work: Callable[[Task, ProgressCallback], None],
        tasks: Sequence[Task],
        advance: ProgressCallback,
        divide: Callable[[Task], list[Task]] | None = None,
    ) -> None:
        threads = 1 if len(tasks) == 1 else self.backend.threads(self.options.threads())
        workers.run_tiles(self.backend, self.location, work, tasks, threads, advance, divide)


@contextmanager
def path_session(
    x: Collection, y: Collection, pairs: int, passes: int, options: Options, location: ArrayLocation
) -> Iterator[PathSession]:
    """Choose a backend for aligning about so many pairs so many times, and keep it open."""
    longest = max(x.longest, y.longest)
    if longest > MAX_PATH_STEPS:
        raise ValueError(
            f"A series on a warping path may have up to {MAX_PATH_STEPS:,} steps, but one has {longest:,}."
        )
    backend = _backends.choose(options, location, _backends.Job.of(x, y, pairs, options.window, PATH_WORK * passes))
    with backend.session() as backend:
        location = ArrayLocation.of(backend.xp.empty(1, x.dtype))
        yield PathSession(backend, options.replace(device="cpu" if location.gpu is None else "cuda"), location)


def matrix_sink(matrix: np.ndarray) -> distance_engine.Sink:
    def store(_: Pairing, rows: np.ndarray, columns: np.ndarray, block: Array) -> None:
        matrix[rows[:, None], columns] = to_host(block)

    return store


def by_channel(batch: Batch) -> Batch:
    """Each channel as a series of its own: all series' first, then all series' second, and so on."""
    steps, channels = batch.values.shape
    values = namespace(batch.values).ascontiguousarray(batch.values.T).reshape(-1, 1)
    starts = (np.arange(channels)[:, None] * steps + batch.starts).ravel()
    return Batch(values, starts, np.tile(batch.lengths, channels), np.tile(batch.radii, channels))
