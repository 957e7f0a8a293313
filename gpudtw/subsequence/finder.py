"""A checked query with its rules for matches, and the running of its scans over pieces of a recording."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from gpudtw import _backends
from gpudtw._backends.protocol import ProgressCallback
from gpudtw._core.arrays import FLOAT32, FLOAT64, Array
from gpudtw._core.hints import ResultArray
from gpudtw._core.location import ArrayLocation
from gpudtw._core.public import result_class
from gpudtw._distributed.executor import Executor
from gpudtw._distributed.tasks import TaskContext
from gpudtw._engine import workers
from gpudtw._engine.progress import Progress
from gpudtw._inputs.options import Options
from gpudtw._inputs.parameters import parse_exclusion, parse_flag, parse_match_limits
from gpudtw._inputs.recordings import read_query
from gpudtw._inputs.units import ACCURACY, overflow_message
from gpudtw.subsequence import search_tasks
from gpudtw.subsequence.candidates import Pool
from gpudtw.subsequence.scanning import Scanner


@result_class
class Matches(NamedTuple):
    """The matches of a search, best first and the earliest first on a tie.

    Attributes
    ----------
    distances : array
        The distance of each match from the query.
    starts : array
        The position of its first sample in the recording.

    Examples
    --------
    >>> gpudtw.search([1, 2], [9, 1, 3, 9], normalize=False)
    Matches(distances=array([1.]), starts=array([1]))
    """

    distances: ResultArray
    starts: ResultArray


class Finder:
    """It never changes. The candidates that it finds go into a `Pool`."""

    def __init__(self, query: Any, k: Any, normalize: Any, exclusion: Any, max_distance: Any, options: Options) -> None:
        self.options, self.normalize = options, parse_flag("normalize", normalize)
        self.query = read_query(query, options.layout)
        self.length = self.query.longest
        options.cost.require_band("search")
        if not self.normalize and self.query.peak > 1e300:
            raise ValueError(overflow_message(FLOAT64, self.query.peak))
        self.k, self.max_distance = parse_match_limits(k, max_distance)
        self.exclusion = parse_exclusion(exclusion, self.length // 2)

    def new_pool(self, samples_dtype: np.dtype) -> Pool:
        """An empty pool for matches among samples of this dtype, which helps to settle that of their distances."""
        natural = self.query.dtype if samples_dtype.char == "f" else FLOAT64
        dtype = natural if self.options.dtype is None else self.options.dtype
        cutoff = self.max_distance
        if dtype == FLOAT32:
            # The limit may come from `distance` in float32, which rounds its sums and any z-scores.
            terms, epsilon = self.length * self.query.channels, 2.0**-24
            cutoff += cutoff * min(ACCURACY, (self.length + self.query.channels + 8) * epsilon / 2)
            cutoff += 2 * self.normalize * terms**0.5 * epsilon
        return Pool(self.k, self.exclusion, self.max_distance, cutoff, dtype)

    def scan(self, samples: Array, offset: int, pool: Pool, location: ArrayLocation) -> None:
        """Give the pool the stretches that may be matches. `offset` is the position of the first sample."""
        count, channels = len(samples) - self.length + 1, self.query.channels
        with (
            _backends.choose(self.options, location, self._job(count)).session() as backend,
            Progress(count, self.options.progress, "Search") as progress,
        ):
            query = self.query.take(slice(0, 1), self.options.window)
            scanner = Scanner(backend, query, self.query.peak, self.options.independent, self.normalize)

            def work(span: slice, on_progress: ProgressCallback) -> None:
                piece = samples[span.start : span.stop + self.length - 1]
                with location.entered(), np.errstate(over="ignore", invalid="ignore"):
                    piece = piece.astype(FLOAT64) if piece.dtype.itemsize > 8 else piece
                    scanner.scan(piece, offset + span.start, pool, on_progress)
                on_progress(span.stop - span.start)

            def run(spans: Iterable[slice], threads: int) -> None:
                workers.run_within_memory(work, spans, threads, progress.advance, workers.halves)

            most = max(backend.search_limits(FLOAT64, channels).max_pairs // 8 // channels, 4 * self.length)
            first, size = 0, most // 64 + 1 if pool.cutoff == np.inf else most
            while size < most and first < count:  # Small pieces earn a cutoff early.
                run([slice(first, min(count, first + size))], 1)
                first, size = first + size, 4 * size
            spans = (slice(begin, min(count, begin + most)) for begin in range(first, count, most))
            run(spans, backend.threads(self.options.threads()) if count - first > most else 1)

    def scan_as_tasks(self, samples: Array, pool: Pool, executor: Executor) -> None:
        context = TaskContext(self.options, self._job(len(samples) - self.length + 1))
        search_tasks.scan(samples, self.length, pool, self._scan_piece, context, executor)

    def matches(self, pool: Pool, location: ArrayLocation) -> Matches:
        distances, starts = pool.matches()
        if len(distances) and distances[-1] == np.inf:
            raise ValueError(f"The distance of the match at {starts[-1]} overflows {pool.dtype}. Rescale the series.")
        return Matches(location.deliver(distances), location.deliver(starts))

    def _scan_piece(self, pool: Pool, offset: int, options: Options, samples: np.ndarray) -> tuple[Array, Array]:
        """Scan on a worker, with the options that it has settled."""
        own = copy(self)
        own.options = options
        own.scan(samples, offset, pool, ArrayLocation())
        return pool.candidates()

    def _job(self, count: int) -> _backends.Job:
        cells = 100 + self.length * (1 + self.options.window.radius(self.length) / 50)  # a guess, after pruning
        return _backends.Job(count * cells, count, FLOAT64, self.query.channels, count, self.length)
