"""Paths of a set of pairs: picks the backend, cuts the pairs into tiles, and runs them on threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpudtw import backends, engine, tiles, workers
from gpudtw.arrays import Array, Home, namespace, to_host
from gpudtw.backends.protocol import Aligner, Backend, Tick
from gpudtw.batch import Batch, Layout, Tables
from gpudtw.options import Options
from gpudtw.series import Collection
from gpudtw.workers import Task

LONGEST_SERIES = (1 << 30) - 1  # a crossing is the sum of two columns, in 32 bits
PATH_WORK = 2.5  # a cell whose move is kept, against one of a distance
# Tiles decide the order of sums, so they are cut for this many threads however many there are.
NOMINAL_THREADS = 16


class Part(NamedTuple):
    """A tile of the pairs x[owners[p]], y[p], and the run of x that they belong to."""

    pairs: slice
    owners: slice


@dataclass(slots=True)
class Workplace:
    """A backend for as long as a call lasts. On a GPU all its work goes through one stream."""

    backend: Backend
    options: Options  # naming the backend's device
    home: Home  # of arrays on that device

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
        return replace(
            collection, source=source, dtype=collection.work_dtype, least_peak=np.inf, offset=None, scale=1.0
        )

    def batch(self, collection: Collection) -> Batch:
        batch = collection.take(slice(None), self.options.window)
        batch.values = self.backend.receive(batch.values)
        return batch

    def distances(self, x: Collection, y: Collection) -> np.ndarray:
        """Between held collections, as a float64 matrix on the host."""
        matrix = np.empty((len(x), len(y)))
        engine.compute(x, y, Layout.RECTANGLE, self.options.replace(progress=False), self.home, matrix_sink(matrix))
        return matrix

    def split(self, x: Batch, owners: np.ndarray, y: Batch, collection: Collection) -> list[Part]:
        rows, columns = (tiles.Side(collection, self.options.window, None, n) for n in (x.lengths[owners], y.lengths))
        cells = len(y) * Tables.owned(x, owners, y).cells
        limits = self.backend.tile_limits(x.values.dtype, x.channels)
        limits = limits._replace(least_cells=limits.least_cells / PATH_WORK, most_cells=limits.most_cells / PATH_WORK)
        limits = tiles.shared_among(limits, cells, self.backend.threads(NOMINAL_THREADS))
        spans = (tile.rows for tile in tiles.split(rows, columns, tiles.whole(rows, columns, Layout.MATCHED), limits))
        return [Part(span, slice(int(owners[span.start]), int(owners[span.stop - 1]) + 1)) for span in spans]

    def aligner(self, x: Batch, owners: np.ndarray, y: Batch, part: Part) -> Aligner:
        return self.backend.aligner(x.select(part.owners), owners[part.pairs] - part.owners.start, y.select(part.pairs))

    def run(self, work: Callable[[int, Tick], None], count: int, advance: Tick) -> None:
        """Call `work` on each number below `count`."""
        workers.run(self._paced(work), range(count), self._threads(count), advance)

    def run_divisible(self, work: Callable[[slice, Tick], None], spans: list[slice], advance: Tick) -> None:
        """Call `work` on each span of pairs, and again on its halves if memory runs out."""
        workers.run_within_memory(self._paced(work), spans, self._threads(len(spans)), advance, workers.halves)

    def _paced(self, work: Callable[[Task, Tick], None]) -> Callable[[Task, Tick], None]:
        def paced(task: Task, tick: Tick) -> None:
            with self.backend.tile():
                work(task, tick)

        return paced

    def _threads(self, tasks: int) -> int:
        return 1 if tasks == 1 else self.backend.threads(self.options.threads())


@contextmanager
def workplace(
    x: Collection, y: Collection, pairs: int, passes: int, options: Options, home: Home
) -> Iterator[Workplace]:
    """For aligning about so many pairs so many times."""
    longest = max(x.longest, y.longest)
    if longest > LONGEST_SERIES:
        raise ValueError(
            f"A series on a warping path may have up to {LONGEST_SERIES:,} steps, but one has {longest:,}."
        )
    rows, columns = x.lengths.mean(), y.lengths.mean()
    band = 2 * options.window.radius(longest) + 1 + abs(rows - columns)
    cells = pairs * passes * min(rows * columns, min(rows, columns) * band)
    backend = backends.choose(options, home, backends.Job.between(PATH_WORK * cells, pairs, x, y))
    with backend.session() as backend:
        home = Home.of(backend.xp.empty(1, x.dtype))
        yield Workplace(backend, options.replace(device="cpu" if home.gpu is None else "cuda"), home)


def matrix_sink(matrix: np.ndarray) -> engine.Sink:
    def store(_: Layout, rows: np.ndarray, columns: np.ndarray, block: Array) -> None:
        matrix[rows[:, None], columns] = to_host(block)

    return store


def by_channel(batch: Batch) -> Batch:
    """Each channel as a series of its own: all series' first, then all series' second, and so on."""
    steps, channels = batch.values.shape
    values = namespace(batch.values).ascontiguousarray(batch.values.T).reshape(-1, 1)
    starts = (np.arange(channels)[:, None] * steps + batch.starts).ravel()
    return Batch(values, starts, np.tile(batch.lengths, channels), np.tile(batch.radii, channels))
